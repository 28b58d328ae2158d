#include "init/pod/isolation_check.h"

#include <poll.h>

#include "base/clock.h"
#include "net/tcp.h"
#include "proto/launch.h"

/* TCP retransmits a lost SYN only after a second, so each round opens new connections. */
#define ROUNDS 3
#define ROUND_MS 100
#define MAX_ADDRESSES 2
#define LATE_POLICY_MS 3000

struct attempts {
	struct pollfd open[ROUNDS * MAX_ADDRESSES];
	nfds_t count;
};

static void end_attempts(struct attempts *attempts)
{
	for (nfds_t i = 0; i < attempts->count; i++)
		close_fd(&attempts->open[i].fd);
}

/*
 * Some network plugins reject packets rather than drop them. Any other failure says nothing about
 * isolation.
 */
static bool is_blocked(int cause)
{
	return cause == ECONNREFUSED || cause == EHOSTUNREACH || cause == ENETUNREACH ||
	       cause == EPERM || cause == EACCES;
}

static int dial(struct attempts *attempts, const char *text)
{
	AUTO_CLOSE int fd = -1;
	struct address address;

	errno = EINVAL;
	if (attempts->count == ARRAY_SIZE(attempts->open) || !address_parse(text, &address))
		return -1;
	TRY(fd = tcp_socket(&address));
	if (tcp_connect_start(fd, &address, LISTENER_PORT) < 0)
		return is_blocked(errno) ? 0 : -1;
	attempts->open[attempts->count++] = (struct pollfd){ take_fd(&fd), POLLOUT, 0 };
	return 0;
}

static int await_any(struct attempts *attempts, uint64_t deadline)
{
	struct timespec left = clock_until(deadline);
	int ready;

	while ((ready = ppoll(attempts->open, attempts->count, &left, NULL)) > 0) {
		for (nfds_t i = 0; i < attempts->count; i++) {
			int cause;

			if (!attempts->open[i].revents)
				continue;
			TRY(cause = tcp_connect_result(attempts->open[i].fd));
			errno = cause;
			/* A reset here follows a handshake. */
			if (cause == 0 || cause == ECONNRESET || cause == EPIPE)
				return 1;
			if (!is_blocked(cause))
				return -1;
			close_fd(&attempts->open[i].fd);
		}
		left = clock_until(deadline);
	}
	return ready;
}

int isolation_probe(const struct strlist *addresses)
{
	AUTO(end_attempts) struct attempts attempts = { 0 };
	int is_reached = 0;

	for (int round = 0; round < ROUNDS && is_reached == 0; round++) {
		for (size_t i = 0; i < addresses->count; i++)
			TRY(dial(&attempts, addresses->items[i]));
		is_reached = await_any(&attempts, clock_after_ms(ROUND_MS));
	}
	return is_reached;
}

int isolation_check(const struct strlist *addresses, struct vitro_error *err)
{
	const uint64_t deadline = clock_after_ms(LATE_POLICY_MS);
	int is_reached = 0;

	while (addresses->count > 0 && (is_reached = isolation_probe(addresses)) > 0 &&
	       clock_now() < deadline)
		clock_sleep(ROUND_MS * MILLISECOND);
	if (is_reached < 0)
		return error_from_errno(err, "cannot check the pod's network");
	if (!is_reached)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "the cluster does not enforce the NetworkPolicy that denies all "
				   "traffic: the pod reached another pod, at %s",
				   addresses->items[0]),
			 err,
			 "use a network plugin that enforces policies, such as Calico or Cilium, "
			 "or add --accept-open-network");
}
