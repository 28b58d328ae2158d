#include "init/supervisor/notify/connect.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "base/io.h"
#include "fs/path.h"
#include "init/supervisor/loopback.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/state.h"

#define MAX_SOCKET_TABLE (16U << 20)
#define LONGEST_WAIT_US 1000

union ip_socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

int connect_keep_memory(struct supervisor *sup, struct task *task)
{
	AUTO_CLOSE int memory = task_open_memory(task);
	struct kept_memory *place = NULL;

	for (size_t i = 0; i < KEPT_MEMORIES && memory >= 0; i++) {
		struct kept_memory *kept = &sup->kept_memories[i];

		if (kept->pid &&
		    (kept->pid == task->pid || (kill(kept->pid, 0) < 0 && errno == ESRCH))) {
			close_fd(&kept->fd);
			kept->pid = 0;
		}
		if (!kept->pid)
			place = kept;
	}
	if (place)
		*place = (struct kept_memory){ task->pid, take_fd(&memory) };
	return CALL_CONTINUES;
}

static int open_memory(const struct supervisor *sup, struct task *task)
{
	const int memory = task_open_memory(task);

	for (size_t i = 0; i < KEPT_MEMORIES && memory < 0; i++)
		if (sup->kept_memories[i].pid == task->pid)
			return fcntl(sup->kept_memories[i].fd, F_DUPFD_CLOEXEC, 0);
	return memory;
}

static bool has_listener(uint16_t port)
{
	AUTO_BUFFER struct buffer table = { 0 };
	char v4[32], v6[64];

	/* The local port, no peer, and the state TCP_LISTEN. */
	snprintf(v4, sizeof(v4), ":%04X %08d:0000 0A ", port, 0);
	snprintf(v6, sizeof(v6), ":%04X %032d:0000 0A ", port, 0);
	read_file(AT_FDCWD, "/proc/net/tcp", MAX_SOCKET_TABLE, &table);
	read_file(AT_FDCWD, "/proc/net/tcp6", MAX_SOCKET_TABLE, &table);
	return strstr(buffer_text(&table), v4) || strstr(buffer_text(&table), v6);
}

/* Only a rule that names it leads to the host's loopback, and the sandbox's own server comes first.
 */
static bool means_hosts_loopback(const struct allow_list *allowed, const struct address *address,
				 struct endpoint *target)
{
	if (host_is_localhost(target->host) && !allow_list_has_address(allowed, target, address))
		snprintf(target->host, sizeof(target->host), "localhost");
	return allow_list_has_address(allowed, target, address) && !has_listener(target->port);
}

/*
 * A caller may reuse a relay address, which getpeername() gave it or which was written over its
 * own. Returns whether it stands for a loopback address, which is then put in its place.
 */
static bool undo_redirection(const struct supervisor *sup, struct address *address, uint16_t *port)
{
	const struct endpoint *known = address_table_find(&sup->addresses, address);
	struct address meant = address_from_ipv4(INADDR_LOOPBACK);

	if (!known || !known->port)
		return false;
	if (*port == PROXY_PORT)
		*port = known->port;
	if (address_parse(known->host, &meant) ? address_scope(&meant) != SCOPE_LOOPBACK
					       : !host_is_localhost(known->host))
		return false;
	*address = meant;
	return true;
}

/* Returns 0 if the call is to be redirected to `target`. */
static int choose_target(struct supervisor *sup, const struct address *address,
			 struct endpoint *target)
{
	const struct allow_list *allowed = &sup->settings->allowed;
	const struct endpoint *known = address_table_find(&sup->addresses, address);
	const bool is_loopback = address_scope(address) == SCOPE_LOOPBACK;
	struct address literal;

	if (target->port == 0 || (is_loopback && target->port == PROXY_PORT))
		return CALL_CONTINUES;
	snprintf(target->host, sizeof(target->host), "%s",
		 known ? known->host : address_format(address).text);
	if (is_loopback && !known)
		return means_hosts_loopback(allowed, address, target) ? 0 : CALL_CONTINUES;
	if (allow_list_has_name(allowed, target) &&
	    (!address_parse(target->host, &literal) ||
	     allow_list_has_address(allowed, target, &literal)))
		return 0;
	/* If there is no room, the proxy refuses the connection and records it. */
	if (refusals_are_full(sup))
		return 0;
	refusals_add(sup, &(struct arrival){ ARRIVAL_REFUSED_CONNECTION, *target });
	return ENETUNREACH;
}

/* Returns the size of the part that has the port and the address, or 0 if it has none. */
static size_t read_address(int memory, off_t where, size_t size, union ip_socket_address *to)
{
	const size_t v4_size = offsetof(struct sockaddr_in, sin_zero);
	const size_t v6_size = offsetof(struct sockaddr_in6, sin6_scope_id);
	const ssize_t got = pread(memory, to, size < sizeof(*to) ? size : sizeof(*to), where);

	if (got >= (ssize_t)sizeof(to->v4) && to->v4.sin_family == AF_INET)
		return v4_size;
	/* An address with a scope is on the sandbox's own interface. */
	return got >= (ssize_t)v6_size && to->v6.sin6_family == AF_INET6 &&
			       !(IN6_IS_ADDR_LINKLOCAL(&to->v6.sin6_addr) && to->v6.sin6_scope_id)
		       ? v6_size
		       : 0;
}

static void end_wait(int number)
{
	(void)number;
}

/*
 * Connects the caller's own socket, or returns -1 if that cannot be had. The workload can make both
 * connect() and close() block, so a timer interrupts them, and the caller's call then does the
 * rest.
 */
static int connect_for_caller(struct task *task, const union ip_socket_address *to)
{
	static const struct itimerval on = { { 0, LONGEST_WAIT_US }, { 0, LONGEST_WAIT_US } }, off;
	const int fd = (int)task_argument(task, 0);
	AUTO_CLOSE int path = task_open_fd(task, fd);
	struct stat wanted, copied;
	int socket, result = -1;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = end_wait }, NULL);
	setitimer(ITIMER_REAL, &on, NULL);
	socket = task_copy_fd(task, fd);
	/* The copy is from the process's first thread, which may have other descriptors. */
	if (fstat(socket, &copied) == 0 && fstat(path, &wanted) == 0 &&
	    is_same_file(&copied, &wanted) &&
	    notification_is_waiting(task->listener, task->notification))
		result = connect(socket, &to->any, sizeof(*to)) == 0 ? 0 : errno;
	close_fd(&socket);
	setitimer(ITIMER_REAL, &off, NULL);
	signal(SIGALRM, SIG_DFL);
	return result == EINTR ? CALL_CONTINUES : result;
}

int connect_decide(struct supervisor *sup, struct task *task)
{
	const off_t where = task_memory_offset(task_argument(task, 1));
	AUTO_CLOSE int memory = open_memory(sup, task);
	union ip_socket_address to = { .v6 = { 0 } };
	const size_t size = read_address(memory, where, (uint32_t)task_argument(task, 2), &to);
	struct endpoint target = { .port = ntohs(to.v4.sin_port) };
	struct address address = address_from_ipv4(ntohl(to.v4.sin_addr.s_addr));
	bool was_loopback;
	int result;

	/* The sockets of a process that is not dumpable cannot be examined, and count as TCP. */
	if (size == 0 || (task->memory >= 0 && task_socket_protocol(task) != CONTACT_TCP))
		return CALL_CONTINUES;
	if (to.v6.sin6_family == AF_INET6)
		memcpy(address.bytes, &to.v6.sin6_addr, sizeof(address.bytes));
	was_loopback = undo_redirection(sup, &address, &target.port);
	if ((result = choose_target(sup, &address, &target)) != 0 && !was_loopback)
		return result;
	if (result == 0 &&
	    address_table_assign(&sup->addresses, &target, RELAY_BLOCK, &address) < 0)
		return ENOMEM;
	to.v4.sin_port = htons(result == 0 ? PROXY_PORT : target.port);
	if (to.v6.sin6_family == AF_INET6)
		memcpy(&to.v6.sin6_addr, address.bytes, sizeof(address.bytes));
	else
		to.v4.sin_addr.s_addr = htonl(address_to_ipv4(&address));
	if ((result = connect_for_caller(task, &to)) >= 0)
		return result;
	/* A thread that has left the call may be using that memory for something else. */
	return notification_is_waiting(task->listener, task->notification) &&
			       pwrite(memory, &to, size, where) == (ssize_t)size
		       ? CALL_CONTINUES
		       : ENETUNREACH;
}
