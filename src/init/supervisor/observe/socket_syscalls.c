/*
 * Observes socket calls: what a workload connects to, which names it looks up, and where it
 * listens.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "init/supervisor/observe/state.h"
#include "init/supervisor/state.h"
#include "net/address.h"
#include "net/dns.h"

#define PORT_TIMEOUT (2 * SECOND)
#define LARGEST_TABLE (1U << 20)

union socket_address {
	sa_family_t family;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
	char room[sizeof(struct sockaddr_un) + 1];
};

struct socket_path {
	char text[48];
};

static struct socket_path socket_of(const struct task *task)
{
	struct socket_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%u/fd/%d", task->notification->pid,
		 (int)task_argument(task, 0));
	return path;
}

static uint64_t bit_of(const struct task *task)
{
	return UINT64_C(1) << (task_argument(task, 0) % 64);
}

static void describe_unix(struct task *task, char *name, size_t size, struct event *event)
{
	AUTO_FREE char *path = NULL;

	event->kind = CONTACT_UNIX;
	event->flags = EVENT_LOCAL;
	if (name[0]) {
		path = task_resolve_path(task, AT_FDCWD, name);
		event->text = path_clean("/", path ? path : name);
		event->flags |= path && path_exists(path) ? EVENT_EXISTS : 0;
		return;
	}
	while (size > 1 && !name[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		name[i] = (char)(name[i] ? name[i] : '@');
	event->text = strdup(name);
}

static void describe_ip(struct task *task, const union socket_address *to, struct event *event)
{
	struct address address = { .bytes = { [10] = 0xff, 0xff } };

	if (to->family == AF_INET6)
		memcpy(address.bytes, &to->v6.sin6_addr, sizeof(address.bytes));
	else
		memcpy(address.bytes + 12, &to->v4.sin_addr, sizeof(to->v4.sin_addr));
	event->kind = task_socket_protocol(task);
	event->port = ntohs(to->v4.sin_port);
	event->flags = address_scope(&address) == SCOPE_LOOPBACK ? EVENT_LOCAL : 0;
	event->text = strdup(address_format(&address).text);
}

/* The event's text is the caller's to free. It has none if the address names no peer. */
static struct event read_address(struct observer *observer, struct task *task, enum topic topic,
				 uint64_t where, uint32_t size)
{
	const size_t start = offsetof(struct sockaddr_un, sun_path);
	union socket_address to = { .room = "" };
	struct event event = { 0 };

	if (!where || size <= start)
		return event;
	size = (uint32_t)task_read(task, where, &to,
				   size < sizeof(to.local) ? size : sizeof(to.local));
	/* IPv4 sends a datagram to an address of no family, too. */
	if (to.family == AF_UNSPEC && to.v4.sin_port)
		to.family = AF_INET;
	if (size <= start ||
	    (to.family != AF_UNIX && to.family != AF_INET && to.family != AF_INET6))
		return event;
	event = task_event(task, topic);
	if (to.family == AF_UNIX)
		describe_unix(task, to.room + start, size - start, &event);
	else
		describe_ip(task, &to, &event);
	observer->queue.has_lost_one |= !event.text;
	return event;
}

/*
 * A name address says nothing to a reader. The proxy records what it is given, and where it records
 * nothing, the name takes the address's place.
 */
static void hide_redirection(const struct supervisor *sup, struct event *event)
{
	const struct allow_list *allowed = &sup->settings->allowed;
	struct endpoint target = { .port = (uint16_t)event->port };
	const struct endpoint *known;
	struct address address;

	if (!sup->settings->redirects || !event->text || !address_parse(event->text, &address))
		return;
	known = address_table_find(&sup->addresses, &address);
	snprintf(target.host, sizeof(target.host), "%s", known ? known->host : event->text);
	if (!known && (event->kind != CONTACT_TCP || (event->flags & EVENT_LOCAL) ||
		       !allow_list_has_name(allowed, &target)))
		return;
	free(event->text);
	event->text = allowed->is_outbound ? strdup(target.host) : NULL;
}

/* Returns the event, without its text. */
static struct event observe_contact(struct observer *observer, struct task *task, uint64_t where,
				    uint32_t size)
{
	struct event event = read_address(observer, task, TOPIC_CONTACTS, where, size);

	hide_redirection(observer->sockets.sup, &event);
	if (event.text)
		event_queue_add(&observer->queue, &event);
	free(take_pointer(&event.text));
	return event;
}

static bool observe_connect(struct observer *observer, struct task *task)
{
	const struct event event = observe_contact(observer, task, task_argument(task, 1),
						   (uint32_t)task_argument(task, 2));
	struct sockets *sockets = &observer->sockets;

	if (event.port != DNS_PORT)
		return false;
	sockets->to_name_servers |= bit_of(task);
	sockets->awaiting_query |= bit_of(task);
	/*
	 * A resolver that cannot connect never sends its query. Faking success makes it fail one
	 * call later.
	 */
	return sockets->has_no_route && event.kind == CONTACT_UDP && !(event.flags & EVENT_LOCAL);
}

static void observe_dns_query(struct observer *observer, struct task *task,
			      const struct iovec *pieces, size_t count)
{
	const struct supervisor *sup = observer->sockets.sup;
	char name[DNS_NAME_SIZE];
	uint8_t message[320];
	struct event event;
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		const size_t left = sizeof(message) - size;

		size += task_read(task, (uintptr_t)pieces[i].iov_base, message + size,
				  pieces[i].iov_len < left ? pieces[i].iov_len : left);
	}
	if (!dns_read_question(message, size, name))
		return;
	observer->sockets.awaiting_query &= ~bit_of(task);
	event = task_event(task, TOPIC_CONTACTS);
	event.kind = CONTACT_LOOKUP;
	if (sup->settings->redirects && name_server_knows(sup, name))
		event.flags = EVENT_LOCAL;
	event.text = name;
	event_queue_add(&observer->queue, &event);
}

/* Returns whether it may go to a name server. */
static bool observe_destination(struct observer *observer, struct task *task, uint64_t where,
				uint32_t size)
{
	return observe_contact(observer, task, where, size).port == DNS_PORT ||
	       (observer->sockets.to_name_servers & bit_of(task));
}

static void observe_sendto(struct observer *observer, struct task *task)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process
	const struct iovec data = { (void *)(uintptr_t)task_argument(task, 1),
				    task_argument(task, 2) };

	if (observe_destination(observer, task, task_argument(task, 4),
				(uint32_t)task_argument(task, 5)))
		observe_dns_query(observer, task, &data, 1);
}

static void observe_messages(struct observer *observer, struct task *task, uint32_t count)
{
	for (uint32_t i = 0; i < count && i < UIO_MAXIOV; i++) {
		struct iovec pieces[8];
		struct msghdr header;
		size_t size;

		if (task_read(task, task_argument(task, 1) + i * sizeof(struct mmsghdr), &header,
			      sizeof(header)) != sizeof(header))
			return;
		if (!observe_destination(observer, task, (uintptr_t)header.msg_name,
					 header.msg_namelen))
			continue;
		size = header.msg_iovlen < ARRAY_SIZE(pieces) ? header.msg_iovlen * sizeof(*pieces)
							      : sizeof(pieces);
		size = task_read(task, (uintptr_t)header.msg_iov, pieces, size);
		observe_dns_query(observer, task, pieces, size / sizeof(*pieces));
	}
}

/* Reports the socket if it is listening, whether or not its port is known. */
static void drop_binding(struct observer *observer, struct binding *binding)
{
	if (binding->give_up_at)
		event_queue_add(&observer->queue, &binding->event);
	free(binding->event.text);
	*binding = (struct binding){ 0 };
}

/* Finds the entry of the caller's socket, or makes an empty one in place of the oldest. */
static struct binding *binding_of(struct observer *observer, const struct task *task)
{
	struct sockets *sockets = &observer->sockets;
	struct binding *binding;
	struct stat st;

	if (stat(socket_of(task).text, &st) < 0 || !S_ISSOCK(st.st_mode))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(sockets->bindings); i++)
		if (sockets->bindings[i].inode == st.st_ino)
			return &sockets->bindings[i];
	binding = &sockets->bindings[sockets->next_binding++ % ARRAY_SIZE(sockets->bindings)];
	drop_binding(observer, binding);
	binding->inode = st.st_ino;
	return binding;
}

static void observe_bind(struct observer *observer, struct task *task)
{
	struct event event = read_address(observer, task, TOPIC_LISTENERS, task_argument(task, 1),
					  (uint32_t)task_argument(task, 2));
	struct binding *binding;

	if (event.text && event.kind == CONTACT_UDP && event.port)
		event_queue_add(&observer->queue, &event);
	if (event.text && event.kind != CONTACT_UDP && (binding = binding_of(observer, task))) {
		free(binding->event.text);
		binding->event = event;
	} else {
		free(event.text);
	}
}

static void observe_listen(struct observer *observer, struct task *task)
{
	const struct event listening = task_event(task, TOPIC_LISTENERS);
	struct binding *binding = binding_of(observer, task);

	task->was_unreadable = task->memory < 0;
	if (!binding)
		return;
	if (!binding->event.text) {
		binding->event = listening;
		binding->event.kind = task_socket_protocol(task);
		binding->event.flags = EVENT_LOCAL;
		binding->event.text = strdup("0.0.0.0");
	}
	binding->give_up_at = clock_now() + PORT_TIMEOUT;
	if (binding->event.kind != CONTACT_TCP || binding->event.port)
		drop_binding(observer, binding);
}

bool observe_socket_call(struct observer *observer, struct task *task, enum call_kind kind)
{
	if (kind == CALL_CONNECT)
		return observe_connect(observer, task);
	if (kind == CALL_BIND)
		observe_bind(observer, task);
	else if (kind == CALL_LISTEN)
		observe_listen(observer, task);
	else if (kind == CALL_SENDTO)
		observe_sendto(observer, task);
	else
		observe_messages(observer, task,
				 kind == CALL_SENDMSG ? 1 : (uint32_t)task_argument(task, 2));
	return false;
}

bool sockets_await_a_port(const struct sockets *sockets)
{
	for (size_t i = 0; i < ARRAY_SIZE(sockets->bindings); i++)
		if (sockets->bindings[i].give_up_at)
			return true;
	return false;
}

/* In the format of /proc/net/tcp, whose second field ends in the port and tenth is the inode. */
static uint32_t port_in_table(const char *table, uint64_t inode)
{
	for (const char *line = table; *line; line += strcspn(line, "\n"), line += *line != '\0') {
		const char *fields[10];
		const char *at = line;

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			fields[i] = at += strspn(at, " ");
			at += strcspn(at, " \n");
		}
		if (strtoull(fields[9], NULL, 10) == inode && (at = strchr(fields[1], ':')))
			return (uint32_t)strtoul(at + 1, NULL, 16);
	}
	return 0;
}

void sockets_find_ports(struct observer *observer, bool is_last_chance)
{
	AUTO_BUFFER struct buffer table = { 0 };
	struct sockets *sockets = &observer->sockets;

	if (!sockets_await_a_port(sockets))
		return;
	read_file(AT_FDCWD, "/proc/net/tcp", LARGEST_TABLE, &table);
	read_file(AT_FDCWD, "/proc/net/tcp6", LARGEST_TABLE, &table);
	for (size_t i = 0; i < ARRAY_SIZE(sockets->bindings); i++) {
		struct binding *binding = &sockets->bindings[i];

		if (!binding->give_up_at)
			continue;
		binding->event.port = port_in_table(buffer_text(&table), binding->inode);
		if (binding->event.port || is_last_chance || clock_now() >= binding->give_up_at)
			drop_binding(observer, binding);
	}
}

void sockets_release(struct sockets *sockets)
{
	for (size_t i = 0; i < ARRAY_SIZE(sockets->bindings); i++)
		free(sockets->bindings[i].event.text);
}
