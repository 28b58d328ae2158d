#include "init/pod/probe_listener.h"

#include <netinet/in.h>

#include "base/clock.h"
#include "init/pod/isolation_check.h"
#include "proto/launch.h"
#include "proto/request.h"

#define IDLE_MS 30000

struct probe_listener {
	const struct strlist *addresses;
	int listener;
	int last_request; /* kept until the next, so that it can finish what it is sending */
	uint64_t idle_at;
};

static int listen_on(int family)
{
	const struct sockaddr_in6 any = { .sin6_family = (sa_family_t)family,
					  .sin6_port = htons(LISTENER_PORT) };
	AUTO_CLOSE int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	const int off = 0;

	TRY(fd);
	if (family == AF_INET6)
		TRY(setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off)));
	TRY(bind(fd, (const struct sockaddr *)&any, sizeof(any)));
	TRY(listen(fd, SOMAXCONN));
	return take_fd(&fd);
}

static void answer_request(void *context, int fds[MAX_PASSED_FDS])
{
	struct probe_listener *probe = context;
	struct vitro_error err;
	int status = 0;

	for (size_t i = 0; i < probe->addresses->count && status == 0; i++) {
		const struct strlist one = { .items = &probe->addresses->items[i], .count = 1 };

		if (isolation_probe(&one) != 1)
			status = error_set(&err, VITRO_E_ENGINE_UNAVAILABLE,
					   "vitro's listener does not accept at %s", one.items[0]);
	}
	answer_send(fds[0], status, NULL, NULL, &err);
	close_fd(&probe->last_request);
	probe->last_request = take_fd(&fds[0]);
	close_fds(fds, MAX_PASSED_FDS);
	probe->idle_at = clock_after_ms(IDLE_MS);
}

int probe_listener_serve(struct tunnel *tunnel, const struct strlist *addresses)
{
	struct probe_listener probe = { addresses, listen_on(AF_INET6), -1,
					clock_after_ms(IDLE_MS) };
	AUTO_LOOP struct loop loop = { 0 };

	if (probe.listener < 0)
		probe.listener = listen_on(AF_INET);
	if (probe.listener < 0 ||
	    tunnel_post(tunnel, FRAME_DONE, readiness_codec, &(struct launched){ 0 }) < 0)
		return EXIT_FAILURE;
	tunnel->on_request = answer_request;
	tunnel->context = &probe;
	tunnel_start_keepalive(tunnel);
	do {
		loop_begin(&loop);
		loop_wake_at(&loop, probe.idle_at);
		loop_watch(&loop, probe.listener, POLLIN);
		tunnel_watch(tunnel, &loop);
		if (loop_wait(&loop) < 0)
			return EXIT_FAILURE;
		for (int fd; (fd = accept4(probe.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
			close(fd);
	} while (tunnel_step(tunnel, &loop) == 0 && clock_now() < probe.idle_at);
	return EXIT_SUCCESS;
}
