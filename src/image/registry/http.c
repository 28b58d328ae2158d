#include "image/registry/http.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/dlopen.h"
#include "base/sigpipe.h"

/* libcurl wraps these in macros, which would catch the table's members of the same names. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

#define FUNCTIONS(X)           \
	X(curl_easy_init)      \
	X(curl_easy_cleanup)   \
	X(curl_easy_reset)     \
	X(curl_easy_setopt)    \
	X(curl_easy_perform)   \
	X(curl_easy_getinfo)   \
	X(curl_easy_strerror)  \
	X(curl_slist_append)   \
	X(curl_slist_free_all) \
	X(curl_url)            \
	X(curl_url_set)        \
	X(curl_url_get)        \
	X(curl_url_cleanup)    \
	X(curl_free)

#define RETRIES 3
#define FIRST_RETRY_DELAY (500 * MILLISECOND)
#define MAX_RETRY_AFTER_SECONDS 120
#define TIMEOUT_SECONDS 30L
#define MAX_REDIRECTS 10
#define MAX_ERROR_BODY 4096
#define MAX_CHALLENGES 16

struct http {
	struct {
		FUNCTIONS(DYNAMIC_POINTER)
	} lib;
	CURL *handle;
	bool allows_plain;
	struct progress_tracker *tracker;
	char reason[CURL_ERROR_SIZE]; /* the handle points to it for as long as it lives */
};

struct origin {
	bool is_plain;
	char host[300]; /* with the port, if the URL has one */
};

/* One request to one server. */
struct exchange {
	struct http *http;
	struct http_request *request;
	struct http_response *response;
	struct origin origin;
	bool is_first_origin;
	uint64_t position; /* in the answer's body */
	uint64_t resumed_at;
	unsigned redirect_chunks; /* chunks of redirect bodies, which must be read to the end */
	int code;		  /* the error code of a local failure */
	struct vitro_error *err;
};

bool host_is_loopback(const char *host)
{
	struct in_addr address;
	char name[32];

	if (strncmp(host, "[::1]", strlen("[::1]")) == 0)
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(host, ":"), host);
	return strcasecmp(name, "localhost") == 0 ||
	       (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

int http_add_field(struct buffer *fields, const char *name, const char *value)
{
	TRY(buffer_printf(fields, "%s%s=", fields->size ? "&" : "", name));
	for (const unsigned char *at = (const unsigned char *)value; *at; at++)
		TRY(buffer_printf(fields,
				  (isascii(*at) && isalnum(*at)) || strchr("-._", *at) ? "%c"
										       : "%%%02X",
				  *at));
	return 0;
}

int http_new(struct http **http, bool allows_plain, struct progress_tracker *tracker,
	     struct vitro_error *err)
{
	AUTO_FREE struct http *made = calloc(1, sizeof(*made));

	if (!made)
		return error_no_memory(err);
	TRY(dynamic_load("libcurl.so.4", FUNCTIONS(DYNAMIC_NAME), &made->lib, err));
	made->allows_plain = allows_plain;
	made->tracker = tracker;
	made->handle = made->lib.curl_easy_init();
	if (!made->handle)
		return error_set(err, VITRO_E_IO, "cannot set libcurl up");
	*http = take_pointer(&made);
	return 0;
}

void http_free(struct http *http)
{
	HOLD_SIGPIPE;

	if (http)
		http->lib.curl_easy_cleanup(http->handle);
	free(http);
}

void http_response_release(struct http_response *response)
{
	strlist_release(&response->challenges);
	buffer_release(&response->error_body);
	*response = (struct http_response){ 0 };
}

/* Uses libcurl's own parser, so that the host that is checked is the host that is contacted. */
static int find_origin(const struct http *http, const char *text, struct origin *origin,
		       struct vitro_error *err)
{
	char *scheme = NULL, *host = NULL, *port = NULL;
	CURLU *url = http->lib.curl_url();
	bool is_web = url && http->lib.curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
		      http->lib.curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
		      http->lib.curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
		      strlen(host) <= 255 &&
		      (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);

	if (is_web) {
		http->lib.curl_url_get(url, CURLUPART_PORT, &port, CURLU_NO_DEFAULT_PORT);
		origin->is_plain = strcmp(scheme, "http") == 0;
		snprintf(origin->host, sizeof(origin->host), "%s%s%s", host, port ? ":" : "",
			 port ? port : "");
	}
	http->lib.curl_free(scheme);
	http->lib.curl_free(host);
	http->lib.curl_free(port);
	http->lib.curl_url_cleanup(url);
	if (!is_web)
		return error_set(err, VITRO_E_REFUSED,
				 "the registry points to '%.*s', which is not an HTTPS URL",
				 (int)strcspn(text, "?"), text);
	if (origin->is_plain && !(http->allows_plain && host_is_loopback(origin->host)))
		return error_set(err, VITRO_E_REFUSED,
				 "the registry points to http://%s, and plain HTTP is only for a "
				 "registry on loopback",
				 origin->host);
	return 0;
}

static size_t on_header(char *line, size_t one, size_t size, void *context)
{
	static const char name[] = "www-authenticate:";
	struct exchange *exchange = context;
	struct strlist *challenges = &exchange->response->challenges;
	size_t skip = strlen(name);

	if (exchange->is_first_origin && challenges->count < MAX_CHALLENGES && size > skip &&
	    strncasecmp(line, name, skip) == 0 &&
	    strlist_take(challenges, strndup(line + skip, size - skip)) < 0)
		exchange->code = error_no_memory(exchange->err);
	return exchange->code < 0 ? 0 : one * size;
}

static int deliver(struct exchange *exchange, bool is_partial, const char *bytes, size_t size)
{
	struct http_request *request = exchange->request;
	/* A server that ignores Range starts again, with what the sink already has. */
	uint64_t at = exchange->position + (is_partial ? exchange->resumed_at : 0);
	uint64_t seen = request->delivered > at ? request->delivered - at : 0;

	exchange->position += size;
	if (request->body && size > request->body_limit - request->body->size)
		return error_set(exchange->err, VITRO_E_TOO_LARGE,
				 "%s sent a document of more than %zu MiB", exchange->origin.host,
				 request->body_limit >> 20);
	if (request->body)
		return buffer_append(request->body, bytes, size) < 0
			       ? error_no_memory(exchange->err)
			       : 0;
	if (seen >= size)
		return 0;
	request->delivered += size - seen;
	return request->sink(request->context, bytes + seen, size - seen, exchange->err);
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
	struct exchange *exchange = context;
	struct buffer *error_body = &exchange->response->error_body;
	long status = 0;

	exchange->http->lib.curl_easy_getinfo(exchange->http->handle, CURLINFO_RESPONSE_CODE,
					      &status);
	if (status == 200 || status == 206)
		exchange->code = deliver(exchange, status == 206, bytes, size);
	else if (status / 100 == 3)
		return exchange->redirect_chunks++ < MAX_ERROR_BODY ? one * size : 0;
	else if (error_body->size > MAX_ERROR_BODY || buffer_append(error_body, bytes, size) < 0)
		return 0;
	return exchange->code < 0 ? 0 : one * size;
}

static int on_progress(void *context, curl_off_t expected, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	struct exchange *exchange = context;

	(void)expected, (void)got, (void)to_send, (void)sent;
	if (exchange->code == 0)
		exchange->code = progress_tracker_add(exchange->http->tracker, 0, exchange->err);
	return exchange->code < 0;
}

#define SET(http, option, value) \
	(http)->lib.curl_easy_setopt((http)->handle, CURLOPT_##option, value)

/*
 * Uses the CA that Docker trusts for this host, or else SSL_CERT_FILE and SSL_CERT_DIR, as Go
 * programs do.
 */
static void set_ca_certificates(struct http *http, const char *host)
{
	AUTO_FREE char *own = format_text("/etc/docker/certs.d/%s/ca.crt", host);
	const char *file = own && access(own, R_OK) == 0 ? own : secure_getenv("SSL_CERT_FILE");
	const char *directory = secure_getenv("SSL_CERT_DIR");

	if (file && *file)
		SET(http, CAINFO, file);
	if (directory && *directory)
		SET(http, CAPATH, directory);
}

static void set_options(struct exchange *exchange, const char *url)
{
	struct http *http = exchange->http;
	char range[32];

	http->lib.curl_easy_reset(http->handle);
	http->reason[0] = '\0';
	SET(http, URL, url);
	SET(http, ERRORBUFFER, http->reason);
	SET(http, USERAGENT, "vitro");
	SET(http, NOSIGNAL, 1L);
	SET(http, CONNECTTIMEOUT, TIMEOUT_SECONDS);
	SET(http, LOW_SPEED_LIMIT, 1L);
	SET(http, LOW_SPEED_TIME, TIMEOUT_SECONDS);
	SET(http, BUFFERSIZE, 256L << 10);
	SET(http, HEADERFUNCTION, on_header);
	SET(http, HEADERDATA, exchange);
	SET(http, WRITEFUNCTION, on_body);
	SET(http, WRITEDATA, exchange);
	SET(http, XFERINFOFUNCTION, on_progress);
	SET(http, XFERINFODATA, exchange);
	SET(http, NOPROGRESS, 0L);
	set_ca_certificates(http, exchange->origin.host);
	/* A proxy's loopback is not this machine's. */
	if (host_is_loopback(exchange->origin.host))
		SET(http, PROXY, "");
	if (exchange->request->form)
		SET(http, POSTFIELDS, exchange->request->form);
	if (exchange->resumed_at > 0) {
		snprintf(range, sizeof(range), "%ju-", (uintmax_t)exchange->resumed_at);
		SET(http, RANGE, range);
	}
}

static bool add_header(struct http *http, struct curl_slist **headers, const char *name,
		       const char *value)
{
	AUTO_FREE char *line = value ? format_text("%s: %s", name, value) : NULL;
	struct curl_slist *longer = line ? http->lib.curl_slist_append(*headers, line) : NULL;

	if (longer)
		*headers = longer;
	return longer || !value;
}

static CURLcode perform(struct exchange *exchange, const char *url)
{
	const struct http_request *request = exchange->request;
	struct http_response *response = exchange->response;
	struct http *http = exchange->http;
	struct curl_slist *headers = NULL;
	CURLcode result = CURLE_OUT_OF_MEMORY;
	curl_off_t retry_after = 0;

	http_response_release(response);
	if (request->body)
		buffer_resize(request->body, 0);
	exchange->position = 0;
	exchange->resumed_at = request->delivered;
	set_options(exchange, url);
	if (add_header(http, &headers, "Accept", request->accept) &&
	    add_header(http, &headers, "Authorization",
		       exchange->is_first_origin ? request->authorization : NULL)) {
		SET(http, HTTPHEADER, headers);
		result = http->lib.curl_easy_perform(http->handle);
		SET(http, HTTPHEADER, NULL);
	}
	http->lib.curl_slist_free_all(headers);
	http->lib.curl_easy_getinfo(http->handle, CURLINFO_RESPONSE_CODE, &response->status);
	http->lib.curl_easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &retry_after);
	response->retry_after = retry_after > 0 ? (long)retry_after : 0;
	/* Without a local failure, a write error only means that a long error body was cut off. */
	return result == CURLE_WRITE_ERROR && exchange->code == 0 ? CURLE_OK : result;
}

/* libcurl could follow redirects itself, but could not apply the plain HTTP rule to each one. */
static int follow_redirects(struct exchange *exchange, CURLcode *result)
{
	struct http *http = exchange->http;
	AUTO_FREE char *url = strdup(exchange->request->url);
	struct origin first = { 0 };

	for (int hops = 0; url && hops <= MAX_REDIRECTS; hops++) {
		const char *next = NULL;

		TRY(find_origin(http, url, &exchange->origin, exchange->err));
		if (hops == 0)
			first = exchange->origin;
		exchange->is_first_origin = first.is_plain == exchange->origin.is_plain &&
					    strcasecmp(first.host, exchange->origin.host) == 0;
		*result = perform(exchange, url);
		http->lib.curl_easy_getinfo(http->handle, CURLINFO_REDIRECT_URL, &next);
		if (*result != CURLE_OK || !next || exchange->request->form)
			return exchange->code;
		free(url);
		url = strdup(next);
	}
	return url ? error_set(exchange->err, VITRO_E_TRANSPORT, "%s redirects too many times",
			       first.host)
		   : error_no_memory(exchange->err);
}

bool http_status_is_transient(long status)
{
	return status == 408 || status == 429 || status >= 500;
}

static bool is_transient(CURLcode result, long status)
{
	switch (result) {
	case CURLE_OK:
		return http_status_is_transient(status);
	case CURLE_COULDNT_CONNECT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_GOT_NOTHING:
	case CURLE_PARTIAL_FILE:
	case CURLE_SEND_ERROR:
	case CURLE_RECV_ERROR:
	case CURLE_HTTP2:
	case CURLE_HTTP2_STREAM:
		return true;
	default:
		return false;
	}
}

static int wait_before_retry(unsigned retry, long asked, struct progress_tracker *tracker,
			     struct vitro_error *err)
{
	uint64_t pause = FIRST_RETRY_DELAY << (retry - 1);
	uint64_t end =
		clock_now() + ((uint64_t)asked * SECOND > pause ? (uint64_t)asked * SECOND : pause);

	while (clock_now() < end) {
		TRY(progress_tracker_add(tracker, 0, err));
		clock_sleep(PROGRESS_INTERVAL / 2);
	}
	return 0;
}

static int describe_fault(const struct exchange *exchange, CURLcode result)
{
	const struct http *http = exchange->http;
	const char *host = exchange->origin.host;
	int code = error_set(exchange->err, VITRO_E_TRANSPORT, "cannot get an answer from %s%s: %s",
			     host, exchange->response->tries > RETRIES ? " in four tries" : "",
			     *http->reason ? http->reason : http->lib.curl_easy_strerror(result));

	if (result == CURLE_PEER_FAILED_VERIFICATION)
		error_hint(exchange->err,
			   "set SSL_CERT_FILE to its CA certificate, or save that certificate as "
			   "/etc/docker/certs.d/%s/ca.crt",
			   host);
	else if (result == CURLE_SSL_CONNECT_ERROR)
		error_hint(exchange->err, "plain HTTP is only for a registry on loopback");
	return is_transient(result, 0)
		       ? error_classify(code, CLIENT_ERROR_REGISTRY_FAULT, exchange->err)
		       : code;
}

int http_fetch(struct http *http, struct http_request *request, struct http_response *response,
	       struct vitro_error *err)
{
	struct exchange exchange = {
		.http = http, .request = request, .response = response, .err = err
	};
	CURLcode result = CURLE_OK;
	HOLD_SIGPIPE;

	for (unsigned tries = 1;; tries++) {
		TRY(follow_redirects(&exchange, &result));
		response->tries = tries;
		if (result == CURLE_SSL_CONNECT_ERROR && request->probes_tls) {
			response->status = 0;
			return 0;
		}
		if (!is_transient(result, response->status) || tries > RETRIES ||
		    response->retry_after > MAX_RETRY_AFTER_SECONDS)
			return result == CURLE_OK ? 0 : describe_fault(&exchange, result);
		TRY(wait_before_retry(tries, response->retry_after, http->tracker, err));
	}
}
