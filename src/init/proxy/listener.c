#include "init/proxy/listener.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/text/ascii.h"
#include "init/proxy/attempt_log.h"
#include "init/proxy/connection.h"
#include "init/proxy/secret_proxy.h"
#include "init/proxy/value_watch.h"

#define LONGEST_WAIT_MS 10000

static void cancel_accept(struct proxy_listener *proxy)
{
	request_close(&proxy->waiting);
	close_fds(proxy->pipes, 2);
}

static void request_accept(struct proxy_listener *proxy)
{
	if (request_open_connection(&proxy->waiting, proxy->control_fd, FRAME_ACCEPT, NULL,
				    &proxy->pipes[1], &proxy->pipes[0], NULL) < 0) {
		cancel_accept(proxy);
		proxy->resume_at = clock_after_ms(100);
	}
}

int proxy_listener_open(struct proxy_listener *proxy, const struct plan *plan, int control_fd,
			struct vitro_error *err)
{
	if (!has_proxy(&plan->settings))
		return 0;
	if (attempt_log_create() < 0)
		return error_from_errno(err, "cannot make the record of connections");
	*proxy = (struct proxy_listener){ &plan->network, control_fd, REQUEST_INIT,
					  .pipes = { -1, -1 } };
	if (plan->network.bound_hosts.count > 0 && (proxy->secret_proxy = secret_proxy_start()) < 0)
		return error_from_errno(err, "cannot start " SECRET_PROXY_NAME);
	request_accept(proxy);
	return 0;
}

static void end_connection(struct proxy_listener *proxy, size_t index)
{
	/* Kill its children too. The process group ID cannot be reused until it is reaped. */
	kill(-proxy->connections[index].pid, SIGKILL);
	kill(proxy->connections[index].pid, SIGKILL);
	waitpid(proxy->connections[index].pid, NULL, 0);
	close_fd(&proxy->connections[index].pidfd);
	if (proxy->count == PROXY_MAX_CONNECTIONS)
		proxy->resume_at = 0;
	proxy->connections[index] = proxy->connections[--proxy->count];
}

static void fork_connection(struct proxy_listener *proxy, const struct endpoint *target)
{
	const int keep[] = { STDIN_FILENO,
			     STDOUT_FILENO,
			     STDERR_FILENO,
			     FD_STATE,
			     proxy->waiting.request_fd,
			     proxy->pipes[0],
			     proxy->pipes[1],
			     FD_SECRET_PROXY };
	const pid_t pid = proxy->count < PROXY_MAX_CONNECTIONS ? fork() : -1;

	if (pid == 0) {
		if (setpgid(0, 0) == 0 && close_other_fds(keep, ARRAY_SIZE(keep)) == 0)
			proxy_connection_serve(proxy->plan, target, proxy->pipes[0],
					       proxy->pipes[1], proxy->waiting.request_fd);
		_exit(EXIT_SUCCESS);
	}
	if (pid < 0) {
		frame_send(proxy->waiting.request_fd, FRAME_RESET, size_codec, &(uint64_t){ 0 });
		return;
	}
	proxy->connections[proxy->count].pid = pid;
	proxy->connections[proxy->count].pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (proxy->connections[proxy->count++].pidfd < 0)
		end_connection(proxy, proxy->count - 1);
	/* A crawler soon frees a place. A pool never does, and must not wait for ever. */
	if (proxy->count == PROXY_MAX_CONNECTIONS)
		proxy->resume_at = clock_after_ms(LONGEST_WAIT_MS);
}

/* The supervisor's word is not trusted: the connection's process checks the target again. */
static void serve_arrival(struct proxy_listener *proxy, struct arrival *arrival)
{
	struct endpoint target;
	struct attempt refusal;

	value_watch_load();
	if (arrival->kind == ARRIVAL_PROXY_CLIENT) {
		fork_connection(proxy, NULL);
		return;
	}
	if (arrival->kind == ARRIVAL_CONNECTION && arrival->target.port &&
	    endpoint_parse(arrival->target.host, strlen(arrival->target.host), false, &target)) {
		target.port = arrival->target.port;
		fork_connection(proxy, &target);
		return;
	}
	/* A DNS name may have any byte. */
	for (char *at = arrival->target.host; *at; at++)
		if (!strchr(LOWER_CASE DIGITS "-_.:", *at))
			*at = '?';
	refusal = attempt_of(arrival->kind == ARRIVAL_REFUSED_LOOKUP ? "dns" : "tcp",
			     &arrival->target);
	attempt_log_add(&refusal);
}

void proxy_listener_watch(const struct proxy_listener *proxy, struct loop *loop)
{
	if (!proxy->plan)
		return;
	loop_watch(loop, proxy->waiting.request_fd, POLLIN);
	if (proxy->resume_at)
		loop_wake_at(loop, proxy->resume_at);
	for (size_t i = 0; i < proxy->count; i++)
		loop_watch(loop, proxy->connections[i].pidfd, POLLIN);
}

void proxy_listener_step(struct proxy_listener *proxy, const struct loop *loop)
{
	if (!proxy->plan)
		return;
	for (size_t i = proxy->count; i-- > 0;)
		if (loop_events(loop, proxy->connections[i].pidfd))
			end_connection(proxy, i);
	if (loop_events(loop, proxy->waiting.request_fd)) {
		struct arrival arrival = { 0 };

		if (request_answer(&proxy->waiting, arrival_codec, &arrival, clock_after_ms(100),
				   NULL) == 0)
			serve_arrival(proxy, &arrival);
		else
			proxy->resume_at = clock_after_ms(100);
		cancel_accept(proxy);
	}
	if (proxy->resume_at && clock_now() >= proxy->resume_at)
		proxy->resume_at = 0;
	if (proxy->waiting.request_fd < 0 && !proxy->resume_at)
		request_accept(proxy);
}

void proxy_listener_close(struct proxy_listener *proxy)
{
	if (!proxy->plan)
		return;
	cancel_accept(proxy);
	while (proxy->count > 0)
		end_connection(proxy, 0);
	if (proxy->secret_proxy > 0 && kill(proxy->secret_proxy, SIGKILL) == 0)
		waitpid(proxy->secret_proxy, NULL, 0);
}
