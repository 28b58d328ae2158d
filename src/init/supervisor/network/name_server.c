#include "init/supervisor/network/name_server.h"

#include <arpa/inet.h>
#include <string.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "init/supervisor/loopback.h"
#include "init/supervisor/state.h"
#include "proto/launch.h"

/* Over TCP, each message follows its size in two bytes. */
#define PREFIX 2
#define MAX_QUERY 4096

static int open_socket(int type)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(DNS_PORT),
					     .sin_addr.s_addr = inet_addr(NAME_SERVER_ADDRESS) };
	AUTO_CLOSE int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int on = 1;

	TRY(fd);
	/* A workload can then bind UDP port 53 on 0.0.0.0. */
	TRY(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	TRY(bind(fd, (const struct sockaddr *)&address, sizeof(address)));
	if (type == SOCK_STREAM)
		TRY(listen(fd, SOMAXCONN));
	return take_fd(&fd);
}

int name_server_open(struct supervisor *sup, struct vitro_error *err)
{
	struct name_server *server = &sup->name_server;

	server->udp = -1;
	if (!sup->settings->redirects)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(server->clients); i++)
		server->clients[i].socket = -1;
	if ((server->udp = open_socket(SOCK_DGRAM)) < 0 ||
	    (server->tcp = open_socket(SOCK_STREAM)) < 0)
		return error_from_errno(err, "cannot start the sandbox's name server");
	return 0;
}

static bool is_in_domain(const char *name, const char *domain)
{
	const char *last_dot = strrchr(name, '.');

	return strcasecmp(last_dot ? last_dot + 1 : name, domain) == 0;
}

static bool is_own(const char *name)
{
	return is_in_domain(name, "localhost") || strcasecmp(name, HOSTNAME) == 0;
}

static bool is_allowed(const struct supervisor *sup, const char *name, struct endpoint *host)
{
	return !strpbrk(name, ":[") && endpoint_parse(name, strlen(name), false, host) &&
	       allow_list_has_host(&sup->settings->allowed, host->host);
}

bool name_server_knows(const struct supervisor *sup, const char *name)
{
	struct endpoint host;

	/* Clients ask for services such as _http._tcp.HOST before they try HOST itself. */
	while (name[0] == '_' && !is_allowed(sup, name, &host) && strchr(name, '.'))
		name = strchr(name, '.') + 1;
	return is_own(name) || is_allowed(sup, name, &host);
}

/* A resolver asks for both kinds of address, which counts as one attempt. */
static void record_refusal(struct supervisor *sup, const struct dns_question *question)
{
	struct dns_question *last = &sup->name_server.last_refused;
	struct arrival refusal = { .kind = ARRIVAL_REFUSED_LOOKUP };

	if (last->type != question->type && strcmp(last->name, question->name) == 0) {
		last->name[0] = '\0';
		return;
	}
	*last = *question;
	for (size_t i = 0; i < MAX_HOST_LENGTH && question->name[i]; i++)
		refusal.target.host[i] = ascii_lower(question->name[i]);
	refusals_add(sup, &refusal);
}

/* Returns the size of the reply, or 0 if the query gets none. */
static size_t answer(struct supervisor *sup, const uint8_t *query, size_t size,
		     uint8_t reply[DNS_MAX_REPLY])
{
	struct address address = address_from_ipv4(INADDR_LOOPBACK);
	struct dns_question question;
	struct endpoint host;

	if (!dns_parse_query(query, size, &question))
		return 0;
	if (is_own(question.name))
		return dns_format_reply(query, &question, &address, reply);
	if (is_allowed(sup, question.name, &host))
		return address_table_assign(&sup->addresses, &host, NAME_BLOCK, &address) < 0
			       ? 0
			       : dns_format_reply(query, &question, &address, reply);
	/* A reverse look-up names no host that could be allowed. */
	if (!name_server_knows(sup, question.name) && !is_in_domain(question.name, "arpa"))
		record_refusal(sup, &question);
	return dns_format_reply(query, &question, NULL, reply);
}

static void serve_datagram(struct supervisor *sup)
{
	const int fd = sup->name_server.udp;
	uint8_t query[MAX_QUERY], reply[DNS_MAX_REPLY];
	struct sockaddr_in client;
	socklen_t client_size = sizeof(client);
	const ssize_t got =
		recvfrom(fd, query, sizeof(query), 0, (struct sockaddr *)&client, &client_size);
	const size_t size = got > 0 ? answer(sup, query, (size_t)got, reply) : 0;

	if (size > 0)
		sendto(fd, reply, size, 0, (struct sockaddr *)&client, client_size);
}

/* Reads no further than one query, so that each step answers at most one. */
static int serve_client(struct supervisor *sup, struct name_client *client)
{
	struct buffer *input = &client->input;
	uint8_t reply[PREFIX + DNS_MAX_REPLY];
	size_t size = 0;

	if (input->size >= PREFIX)
		size = (size_t)((uint8_t)input->data[0] << 8 | (uint8_t)input->data[1]);
	if (size > MAX_QUERY ||
	    read_append(client->socket, PREFIX + size - input->size, input) <= 0)
		return -1;
	if (size == 0 || input->size < PREFIX + size)
		return 0;
	size = answer(sup, (uint8_t *)input->data + PREFIX, size, reply + PREFIX);
	buffer_resize(input, 0);
	reply[0] = (uint8_t)(size >> 8);
	reply[1] = (uint8_t)size;
	return size > 0 && write(client->socket, reply, PREFIX + size) == (ssize_t)(PREFIX + size)
		       ? 0
		       : -1;
}

static void close_client(struct name_client *client)
{
	close_fd(&client->socket);
	buffer_release(&client->input);
}

void name_server_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct name_server *server = &sup->name_server;

	if (server->udp < 0 || refusals_are_full(sup))
		return;
	loop_watch(loop, server->udp, POLLIN);
	loop_watch(loop, server->tcp, POLLIN);
	for (size_t i = 0; i < ARRAY_SIZE(server->clients); i++)
		loop_watch(loop, server->clients[i].socket, POLLIN);
}

void name_server_step(struct supervisor *sup, const struct loop *loop)
{
	struct name_server *server = &sup->name_server;
	struct name_client *client;

	if (server->udp < 0)
		return;
	if (loop_events(loop, server->udp) && !refusals_are_full(sup))
		serve_datagram(sup);
	for (size_t i = 0; i < ARRAY_SIZE(server->clients) && !refusals_are_full(sup); i++) {
		client = &server->clients[i];
		if (loop_events(loop, client->socket) && serve_client(sup, client) < 0)
			close_client(client);
	}
	if (loop_events(loop, server->tcp)) {
		client = &server->clients[server->next_client++ % ARRAY_SIZE(server->clients)];
		close_client(client);
		client->socket = accept4(server->tcp, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	}
}
