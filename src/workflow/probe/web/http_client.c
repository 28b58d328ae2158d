#include "workflow/probe/web/http_client.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/clock.h"
#include "base/dlopen.h"
#include "base/duplex.h"
#include "base/sigpipe.h"
#include "base/text/affix.h"
#include "sandbox/process/dial.h"

#undef curl_easy_setopt
#undef curl_easy_getinfo

#define FUNCTIONS(X)                \
	X(curl_multi_init)          \
	X(curl_multi_add_handle)    \
	X(curl_multi_perform)       \
	X(curl_multi_info_read)     \
	X(curl_multi_remove_handle) \
	X(curl_multi_cleanup)       \
	X(curl_easy_init)           \
	X(curl_easy_setopt)         \
	X(curl_easy_getinfo)        \
	X(curl_easy_strerror)       \
	X(curl_easy_cleanup)        \
	X(curl_easy_unescape)       \
	X(curl_slist_append)        \
	X(curl_slist_free_all)      \
	X(curl_url)                 \
	X(curl_url_get)             \
	X(curl_url_set)             \
	X(curl_url_cleanup)         \
	X(curl_free)

#define MAX_HEAD (256U << 10)
#define MAX_COOKIES 50
#define ORIGIN "http://127.0.0.1:%u"

struct http_client {
	FUNCTIONS(DYNAMIC_POINTER)
};

struct transfer {
	const struct http_client *lib;
	CURLM *multi;
	CURL *easy;
	struct curl_slist *headers;
	int listener; /* until libcurl has connected */
	struct sockaddr_un address;
	int watched;
	struct duplex relay;
	struct response *response;
};

int http_client_new(struct http_client **client, struct vitro_error *err)
{
	*client = calloc(1, sizeof(**client));
	return *client ? dynamic_load("libcurl.so.4", FUNCTIONS(DYNAMIC_NAME), *client, err)
		       : error_no_memory(err);
}

void http_client_free(struct http_client **client)
{
	free(*client);
}

void response_release(struct response *response)
{
	buffer_release(&response->head);
	buffer_release(&response->body);
	free(response->location);
	free(response->type);
	*response = (struct response){ 0 };
}

struct slice response_header(const struct response *response, const char *name)
{
	struct slice head = { buffer_text(&response->head), response->head.size };

	while (head.size > 0) {
		struct slice value = slice_split(&head, '\n');
		const struct slice own = slice_split(&value, ':');

		if (own.size == strlen(name) && strncasecmp(own.at, name, own.size) == 0)
			return slice_trim(value);
	}
	return slice_of(NULL);
}

/* The name and the value are the last two of a cookie's fields. */
struct slice cookie_name(const char *cookie)
{
	const char *tab = strrchr(cookie, '\t');
	const char *before = tab ? memrchr(cookie, '\t', (size_t)(tab - cookie)) : NULL;

	return before ? slice_between(before + 1, tab) : slice_of("");
}

const char *cookie_value(const char *cookie)
{
	const char *tab = strrchr(cookie, '\t');

	return tab ? tab + 1 : "";
}

static void transfer_release(struct transfer *transfer)
{
	if (transfer->multi && transfer->easy)
		transfer->lib->curl_multi_remove_handle(transfer->multi, transfer->easy);
	transfer->lib->curl_easy_cleanup(transfer->easy);
	if (transfer->multi)
		transfer->lib->curl_multi_cleanup(transfer->multi);
	transfer->lib->curl_slist_free_all(transfer->headers);
	close_fd(&transfer->listener);
	duplex_close(&transfer->relay);
}

static curl_socket_t make_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	struct transfer *transfer = context;

	(void)purpose, (void)address;
	transfer->watched = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return transfer->watched;
}

/* A socket pair would be simpler, but libcurl 7.88 cannot take one that is already connected. */
static int open_listener(struct transfer *transfer)
{
	struct sockaddr *address = (struct sockaddr *)&transfer->address;
	socklen_t size = sizeof(transfer->address);

	address->sa_family = AF_UNIX;
	TRY(transfer->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	/* With no name, the kernel picks an abstract one. */
	TRY(bind(transfer->listener, address, sizeof(sa_family_t)));
	TRY(getsockname(transfer->listener, address, &size));
	return listen(transfer->listener, SOMAXCONN);
}

/* Any process can connect to an abstract socket, so only this process is accepted. */
static void accept_own_connection(struct transfer *transfer)
{
	AUTO_CLOSE int fd = accept4(transfer->listener, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
	    peer.pid != getpid())
		return;
	close_fd(&transfer->listener);
	transfer->relay.socket = take_fd(&fd);
	duplex_start(&transfer->relay);
}

static size_t append_limited(struct buffer *buffer, size_t most, const char *bytes, size_t size)
{
	if (size > most - buffer->size)
		size = most - buffer->size;
	return buffer_append(buffer, bytes, size) < 0 ? 0 : size;
}

static size_t on_header(char *bytes, size_t one, size_t size, void *response)
{
	return append_limited(&((struct response *)response)->head, MAX_HEAD, bytes, one * size);
}

static size_t on_body(char *bytes, size_t one, size_t size, void *response)
{
	return append_limited(&((struct response *)response)->body, HTTP_CLIENT_MAX_BODY, bytes,
			      one * size);
}

#define SET(option, value) (lib->curl_easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

static bool add_header(struct transfer *transfer, const char *header)
{
	struct curl_slist *longer = transfer->lib->curl_slist_append(transfer->headers, header);

	if (longer)
		transfer->headers = longer;
	return longer;
}

static bool set_content(struct transfer *transfer, const struct http_request *request)
{
	const struct http_client *lib = transfer->lib;
	CURL *easy = transfer->easy;
	/* An empty name reads no file, and turns cookies on. */
	bool is_set = SET(COOKIEFILE, "") && SET(CUSTOMREQUEST, request->method) &&
		      (!request->body || SET(POSTFIELDS, request->body)) &&
		      add_header(transfer, "Expect:");

	for (size_t i = 0; is_set && i < request->cookies->count; i++)
		is_set = SET(COOKIELIST, request->cookies->items[i]);
	for (size_t i = 0; is_set && i < request->headers->count; i++)
		is_set = add_header(transfer, request->headers->items[i]);
	return is_set && SET(HTTPHEADER, transfer->headers);
}

static bool prepare(struct transfer *transfer, const char *url, const struct http_request *request)
{
	const struct http_client *lib = transfer->lib;
	CURL *easy = transfer->easy = lib->curl_easy_init();

	transfer->multi = lib->curl_multi_init();
	return easy && transfer->multi && SET(OPENSOCKETFUNCTION, make_socket) &&
	       SET(OPENSOCKETDATA, transfer) &&
	       SET(ABSTRACT_UNIX_SOCKET, transfer->address.sun_path + 1) && SET(PROXY, "") &&
	       SET(URL, url) && SET(PATH_AS_IS, 1L) && SET(NOSIGNAL, 1L) &&
	       SET(USERAGENT, "vitro") && SET(HEADERFUNCTION, on_header) &&
	       SET(HEADERDATA, transfer->response) && SET(WRITEFUNCTION, on_body) &&
	       SET(WRITEDATA, transfer->response) && set_content(transfer, request) &&
	       lib->curl_multi_add_handle(transfer->multi, easy) == CURLM_OK;
}

static void end_response(struct response *response, enum response_end end, const char *failure)
{
	response->end = end;
	snprintf(response->failure, sizeof(response->failure), "%s", failure);
}

/* Returns whether the transfer has ended. */
static bool step_transfer(struct transfer *transfer)
{
	const struct http_client *lib = transfer->lib;
	const CURLMsg *message;
	int count;

	lib->curl_multi_perform(transfer->multi, &count);
	message = lib->curl_multi_info_read(transfer->multi, &count);
	if (message && message->data.result == CURLE_WRITE_ERROR)
		end_response(transfer->response, RESPONSE_TOO_LARGE, "the answer is too large");
	else if (message && message->data.result != CURLE_OK)
		end_response(transfer->response, RESPONSE_BROKEN,
			     message->data.result == CURLE_UNSUPPORTED_PROTOCOL
				     ? "the answer is not HTTP"
				     : lib->curl_easy_strerror(message->data.result));
	return message != NULL;
}

static int run_transfer(struct transfer *transfer, const struct loop_hooks *hooks,
			uint64_t deadline, struct vitro_error *err)
{
	AUTO_LOOP struct loop loop = { 0 };

	while (!step_transfer(transfer)) {
		if (clock_now() >= deadline) {
			end_response(transfer->response, RESPONSE_TIMEOUT, "timed out");
			break;
		}
		loop_begin(&loop);
		/* libcurl has steps that wait for no descriptor. */
		loop_wake_at(&loop, clock_after_ms(20));
		loop_watch(&loop, transfer->watched, POLLIN);
		loop_watch(&loop, transfer->listener, POLLIN);
		duplex_watch(&transfer->relay, &loop);
		hooks->watch(hooks->context, &loop);
		if (loop_wait(&loop) < 0)
			return error_from_errno(err, "cannot wait for the server");
		if (transfer->listener >= 0)
			accept_own_connection(transfer);
		else
			duplex_step(&transfer->relay, &loop);
		if (!hooks->step(hooks->context, &loop)) {
			end_response(transfer->response, RESPONSE_ABANDONED, "cancelled");
			break;
		}
	}
	return 0;
}

static int read_response_info(const struct transfer *transfer, struct vitro_error *err)
{
	struct response *response = transfer->response;
	const char *location = NULL, *type = NULL;

	transfer->lib->curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &response->status);
	transfer->lib->curl_easy_getinfo(transfer->easy, CURLINFO_REDIRECT_URL, &location);
	transfer->lib->curl_easy_getinfo(transfer->easy, CURLINFO_CONTENT_TYPE, &type);
	if ((location && !(response->location = strdup(location))) ||
	    (type && !(response->type = strdup(type))))
		return error_no_memory(err);
	return 0;
}

static int read_cookies(const struct transfer *transfer, struct strlist *cookies)
{
	struct curl_slist *list = NULL;
	int status = 0;

	transfer->lib->curl_easy_getinfo(transfer->easy, CURLINFO_COOKIELIST, &list);
	strlist_release(cookies);
	for (const struct curl_slist *at = list; at && cookies->count < MAX_COOKIES && status == 0;
	     at = at->next)
		status = strlist_add(cookies, at->data);
	transfer->lib->curl_slist_free_all(list);
	return status;
}

int http_client_send(struct http_client *client, const struct http_request *request,
		     const struct loop_hooks *hooks, struct response *response,
		     struct vitro_error *err)
{
	HOLD_SIGPIPE;
	const uint64_t deadline = clock_after_ms(request->timeout_ms);
	AUTO_FREE char *url = format_text(ORIGIN "%s", request->port, request->path);
	AUTO(transfer_release)
	struct transfer transfer = {
		.lib = client,
		.listener = -1,
		.watched = -1,
		.relay = { .socket = -1, .from_pipe = -1, .to_pipe = -1 },
		.response = response,
	};
	struct duplex *relay = &transfer.relay;

	if (control_dial(request->control_fd, request->port, deadline, &relay->to_pipe,
			 &relay->from_pipe, NULL) < 0) {
		end_response(response, RESPONSE_REFUSED, "nothing accepts on the port");
		return 0;
	}
	if (open_listener(&transfer) < 0)
		return error_from_errno(err, "cannot make a socket");
	if (!url || !prepare(&transfer, url, request))
		return error_set(err, VITRO_E_IO, "cannot set libcurl up");
	TRY(run_transfer(&transfer, hooks, deadline, err));
	if (read_cookies(&transfer, request->cookies) < 0)
		return error_no_memory(err);
	return read_response_info(&transfer, err);
}

char *http_client_encode(const char *text)
{
	AUTO_BUFFER struct buffer encoded = { 0 };

	if (buffer_printf(&encoded, "%s", "") < 0)
		return NULL;
	for (const unsigned char *at = (const unsigned char *)text; *at && *at != '#'; at++)
		if (buffer_printf(&encoded, *at > ' ' && *at < 0x7f ? "%c" : "%%%02X", *at) < 0)
			return NULL;
	return take_pointer(&encoded.data);
}

char *http_client_decode(const struct http_client *client, struct slice text)
{
	char *decoded =
		text.size ? client->curl_easy_unescape(NULL, text.at, (int)text.size, NULL) : NULL;
	char *copy = decoded || !text.size ? strdup(decoded ? decoded : "") : NULL;

	client->curl_free(decoded);
	return copy;
}

/* A part that is missing is "". */
static char *get_part(const struct http_client *lib, CURLU *url, CURLUPart part)
{
	char *found = NULL, *copy;

	lib->curl_url_get(url, part, &found, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
	copy = strdup(found ? found : "");
	lib->curl_free(found);
	return copy;
}

static bool is_local_host(const char *host)
{
	return strcmp(host, "127.0.0.1") == 0 || strcasecmp(host, "localhost") == 0 ||
	       strcmp(host, "[::1]") == 0 || strcmp(host, "0.0.0.0") == 0;
}

static enum link_kind classify(const struct http_client *lib, CURLU *url, uint16_t own_port,
			       char **resolved)
{
	AUTO_FREE char *scheme = get_part(lib, url, CURLUPART_SCHEME);
	AUTO_FREE char *host = get_part(lib, url, CURLUPART_HOST);
	AUTO_FREE char *port = get_part(lib, url, CURLUPART_PORT);
	AUTO_FREE char *path = get_part(lib, url, CURLUPART_PATH);
	AUTO_FREE char *query = get_part(lib, url, CURLUPART_QUERY);
	bool is_own;

	if (!scheme || !host || !port || !path || !query || !starts_with(scheme, "http"))
		return LINK_IGNORED;
	is_own = !scheme[4] && is_local_host(host) && strtoul(port, NULL, 10) == own_port;
	*resolved = is_own ? format_text("%s%s%s", path, query[0] ? "?" : "", query)
			   : get_part(lib, url, CURLUPART_URL);
	return !*resolved ? LINK_IGNORED : is_own ? LINK_OWN : LINK_EXTERNAL;
}

enum link_kind http_client_resolve(const struct http_client *client, uint16_t port,
				   const char *page, const char *link, char **resolved)
{
	AUTO_FREE char *base = format_text(ORIGIN "%s", port, page);
	AUTO_FREE char *encoded = http_client_encode(link);
	const char *colon = link + strcspn(link, ":/?#");
	/* Some versions of libcurl take mailto: and its like for the start of a path. */
	const bool is_for_web = *colon != ':' || colon[1] == '/';
	CURLU *url = client->curl_url();
	enum link_kind kind = LINK_IGNORED;

	if (url && base && encoded && encoded[0] && is_for_web &&
	    client->curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
	    client->curl_url_set(url, CURLUPART_URL, encoded, 0) == CURLUE_OK)
		kind = classify(client, url, port, resolved);
	client->curl_url_cleanup(url);
	return kind;
}
