/*
 * The bridge stands on the host where a native sandbox's supervisor would: it serves the control
 * sockets. It runs the engine's client, and sends each request down that client's stdin. It is a
 * process of its own, so that the container is taken down even when the keeper is killed.
 *
 *     keeper ─control socket─ bridge ─stdio─ client ┄┄ engine ┄┄ supervisor (PID 1)
 *
 * A pod is made by the library, but only once the bridge is there to remove it.
 */
#include "init/container/bridge.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/relay.h"
#include "fs/path.h"
#include "init/container/client.h"
#include "init/control_server.h"
#include "init/pod/pod_failure.h"
#include "init/tunnel.h"
#include "proto/client_error.h"
#include "proto/request.h"

/* How long the engine may take to start the container. */
#define START_MS 300000
/*
 * How long a pod creation request may still be in flight after the library that sent it has died.
 */
#define LATE_CREATE_WAIT (5 * SECOND)
#define DRAIN_MS 2000
#define STDERR_TAIL_SIZE 600

struct bridge {
	const struct plan *plan;
	int owner;
	struct control_server server;
	struct tunnel tunnel;
	pid_t client;
	struct relay stderr_relay;
	struct buffer stderr_tail; /* the end of the client's stderr */
	uint64_t start_deadline;   /* NEVER once the keeper has its answer */
	bool has_exit_reason;
	struct exit_reason exit_reason;
	struct inbox keeper_conn;
	uint32_t stage; /* of a pod */
};

static void keep_stderr_tail(void *context, const char *bytes, size_t size)
{
	struct buffer *tail = context;

	if (buffer_append(tail, bytes, size) == 0 && tail->size > STDERR_TAIL_SIZE)
		buffer_consume(tail, tail->size - STDERR_TAIL_SIZE);
}

/* Frames are decoded and encoded again, so that the keeper receives only valid ones. */
static void on_supervisor_frame(void *context, const struct frame *frame)
{
	struct bridge *bridge = context;
	struct launched launched = { 0 };
	struct exit_reason exit_reason = { 0 };
	struct vitro_error err;

	if (bridge->start_deadline != NEVER) {
		bridge->start_deadline = NEVER;
		close(FD_KEEPER_CONN);
		answer_send(bridge->owner, answer_decode(frame, readiness_codec, &launched, &err),
			    readiness_codec, &launched, &err);
	} else if (frame->type == FRAME_STOPPING) {
		if (!bridge->server.is_stopping &&
		    frame_decode(frame, exit_reason_codec, &exit_reason) == 0)
			control_server_announce_stop(&bridge->server, &exit_reason);
	} else if (frame->type == FRAME_EXIT_REASON) {
		bridge->has_exit_reason =
			frame_decode(frame, exit_reason_codec, &bridge->exit_reason) == 0;
	}
}

static void forward(void *context, int fds[MAX_PASSED_FDS])
{
	struct bridge *bridge = context;

	if (tunnel_forward(&bridge->tunnel, fds) < 0)
		close_fd(&bridge->tunnel.in);
}

static int send_launch(struct bridge *bridge, const struct container_mounts *mounts)
{
	const struct tunnel_hello hello = { PROTOCOL_VERSION, bridge->plan->settings, *mounts };

	TRY(tunnel_post(&bridge->tunnel, FRAME_HELLO, tunnel_hello_codec, &hello));
	bridge->tunnel.ignores_silence = !bridge->plan->container.is_pod;
	tunnel_start_keepalive(&bridge->tunnel);
	return 0;
}

/* Returns whether the pod runs. */
static bool await_pod(struct bridge *bridge)
{
	struct frame frame;

	frame_send(FD_KEEPER_CONN, FRAME_DONE, NULL, NULL);
	while (bridge->stage != POD_RUNNING &&
	       inbox_wait(&bridge->keeper_conn, FD_KEEPER_CONN, NEVER, &frame) == 0)
		frame_decode(&frame, number_codec, &bridge->stage);
	return bridge->stage == POD_RUNNING;
}

static void remove_pod(const struct bridge *bridge)
{
	const struct container_plan *plan = &bridge->plan->container;

	if (bridge->stage == POD_REFUSED)
		return;
	if (!client_run(plan, &plan->kill, NULL) || bridge->stage == POD_UNCONFIRMED) {
		/* Those who wait for the keeper need not wait for this. */
		if (fork() != 0)
			return;
		close_other_fds((const int[]){ STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO }, 3);
		clock_sleep(LATE_CREATE_WAIT);
		client_run(plan, &plan->kill, NULL);
		_exit(EXIT_SUCCESS);
	}
}

/* Until the supervisor is ready, the keeper is not listening. Fails if the library has gone. */
static int read_from_library(struct bridge *bridge, const struct loop *loop)
{
	struct container_mounts mounts = { 0 };
	struct frame frame;
	int status;

	if (loop_events(loop, FD_KEEPER_CONN) &&
	    inbox_fill(&bridge->keeper_conn, FD_KEEPER_CONN) <= 0)
		return -1;
	if (inbox_next(&bridge->keeper_conn, &frame) <= 0)
		return 0;
	TRY(frame_decode(&frame, container_mounts_codec, &mounts));
	status = send_launch(bridge, &mounts);
	wire_free(container_mounts_codec, &mounts);
	return status;
}

static int open_bridge(struct bridge *bridge, struct vitro_error *err)
{
	const struct plan *plan = bridge->plan;
	struct tunnel *tunnel = &bridge->tunnel;
	int far[3] = { -1, -1, -1 };
	int errors = -1;

	if (make_pipe(&far[0], &tunnel->out) == 0 && make_pipe(&tunnel->in, &far[1]) == 0 &&
	    make_pipe(&errors, &far[2]) == 0 && set_nonblocking(tunnel->out) == 0 &&
	    set_nonblocking(tunnel->in) == 0 && set_nonblocking(errors) == 0 &&
	    control_server_open(&bridge->server, bridge->owner, FD_CONTROL,
				plan->settings.persistent) == 0 &&
	    (plan->container.is_pod || send_launch(bridge, &plan->container.mounts) == 0))
		bridge->client = client_start(&plan->container, &plan->container.attach, far);
	close_fds(far, 3);
	if (bridge->client <= 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot run %s",
					plan->container.attach.items[0]);
	relay_start(&bridge->stderr_relay, errors, -1, keep_stderr_tail, &bridge->stderr_tail);
	return 0;
}

static void run_bridge(struct bridge *bridge)
{
	AUTO_LOOP struct loop loop = { 0 };

	/*
	 * The first iteration does not wait, since the library's frame may have been read already.
	 */
	for (uint64_t until = 0; !bridge->has_exit_reason && clock_now() < bridge->start_deadline;
	     until = bridge->start_deadline) {
		loop_begin(&loop);
		loop_wake_at(&loop, until);
		control_server_watch(&bridge->server, &loop);
		tunnel_watch(&bridge->tunnel, &loop);
		relay_watch(&bridge->stderr_relay, &loop);
		if (bridge->start_deadline != NEVER)
			loop_watch(&loop, FD_KEEPER_CONN, POLLIN);
		if (loop_wait(&loop) < 0 ||
		    (bridge->start_deadline != NEVER && read_from_library(bridge, &loop) < 0))
			return;
		relay_step(&bridge->stderr_relay, &loop);
		if (tunnel_step(&bridge->tunnel, &loop) < 0 ||
		    control_server_step(&bridge->server, &loop, forward, bridge) < 0)
			return;
	}
}

static enum client_error classify(const struct plan *plan, const char *errors)
{
	AUTO_STRLIST struct strlist given = { 0 };
	enum client_error kind;
	char program[64];

	if (strlist_extend(&given, &plan->container.attach) < 0 ||
	    strlist_extend(&given, &plan->container.mounts.foreign) < 0 ||
	    strlist_extend(&given, &plan->container.mounts.tmpfs) < 0)
		return CLIENT_ERROR_OTHER;
	kind = client_error_classify(errors, &given, false);
	/* Every runtime names the program that it could not start. No user can foresee its path. */
	snprintf(program, sizeof(program), SUPERVISOR_DIRECTORY_FORMAT "/" INIT_NAME, plan->id);
	return kind == CLIENT_ERROR_OTHER && strstr(errors, program) ? CLIENT_ERROR_NO_SUPERVISOR
								     : kind;
}

/*
 * The engines print only an errno when a security module refuses to execute the supervisor. Older
 * versions of runc do not even name the program.
 */
static void hint_at_security_module(const char *errors, struct vitro_error *err)
{
	const bool is_exec =
		strstr(errors, "exec user process caused") ||
		(err->client_error == CLIENT_ERROR_NO_SUPERVISOR && strcasestr(errors, "exec"));

	if (is_exec && strcasestr(errors, "operation not permitted"))
		error_hint(err, "Docker from snap fails this way: its AppArmor profile refuses "
				"no-new-privileges, which vitro requires. Install Docker from a "
				"package, or use Podman or the native engine");
	else if (is_exec && strcasestr(errors, "permission denied"))
		error_hint(err,
			   "SELinux may deny the volume that holds vitro's supervisor, or the "
			   "engine's storage is mounted noexec. Check `sudo ausearch -m avc`, and "
			   "run `sudo restorecon -R` on that storage");
}

static void explain_start_failure(struct bridge *bridge, struct vitro_error *err)
{
	const char *client = path_last_name(bridge->plan->container.attach.items[0]);
	struct buffer *tail = &bridge->stderr_tail;
	char bytes[STDERR_TAIL_SIZE];
	ssize_t got;

	while ((got = read(bridge->stderr_relay.source, bytes, sizeof(bytes))) > 0)
		keep_stderr_tail(tail, bytes, (size_t)got);
	while (tail->size > 0 && strchr("\r\n ", tail->data[tail->size - 1]))
		buffer_resize(tail, tail->size - 1);
	error_describe(err, VITRO_E_ENGINE_UNAVAILABLE, 0, "%s could not start the container: %s",
		       client, tail->size > 0 ? tail->data : "it gave no reason");
	err->client_error = classify(bridge->plan, buffer_text(tail));
	hint_at_security_module(buffer_text(tail), err);
}

static void refuse_request(void *why, int fds[MAX_PASSED_FDS])
{
	answer_send(fds[0], -1, NULL, NULL, why);
	close_fds(fds, MAX_PASSED_FDS);
}

/* The stream has ended without an exit reason. Every pending request is answered with the cause. */
static void report_lost_pod(struct bridge *bridge)
{
	AUTO_LOOP struct loop loop = { 0 };
	struct vitro_error why;

	pod_failure_await(&bridge->plan->container, &why);
	if (why.fault == FAULT_OOM) {
		bridge->has_exit_reason = true;
		bridge->exit_reason = (struct exit_reason){ .reason = ENDED_OOM,
							    .exit_code = -1,
							    .signal = SIGKILL };
	}
	tunnel_answer_all(&bridge->tunnel, FRAME_ERROR, error_codec, &why);
	do {
		loop_begin(&loop);
		loop_wake_at(&loop, 0);
		control_server_watch(&bridge->server, &loop);
	} while (loop_wait(&loop) == 0 && loop_had_events(&loop) &&
		 control_server_step(&bridge->server, &loop, refuse_request, &why) == 0);
}

static void shut_down(struct bridge *bridge)
{
	const struct container_plan *plan = &bridge->plan->container;
	const bool has_started = bridge->start_deadline == NEVER;
	const bool is_disconnected = bridge->tunnel.in < 0 && !bridge->has_exit_reason;
	struct vitro_error err;
	bool has_ended;
	int output;

	if (is_disconnected && has_started && plan->status_query.count > 0)
		report_lost_pod(bridge);
	if (bridge->has_exit_reason || is_disconnected)
		tunnel_drain(&bridge->tunnel, clock_after_ms(DRAIN_MS));
	if (bridge->has_exit_reason)
		frame_send(bridge->owner, FRAME_EXIT_REASON, exit_reason_codec,
			   &bridge->exit_reason);
	/* Closing its stdin ends the supervisor, and acknowledges its last frame. */
	control_server_close(&bridge->server);
	output = take_fd(&bridge->tunnel.in);
	tunnel_close(&bridge->tunnel);
	/* The client would wait forever on a dead connection. */
	if (plan->is_pod && is_disconnected && has_started)
		kill(bridge->client, SIGKILL);
	has_ended = client_finish(bridge->client, output);
	if (!has_started) {
		explain_start_failure(bridge, &err);
		if (is_disconnected && plan->status_query.count > 0)
			pod_failure_check(plan, &err);
	}
	if (plan->is_pod)
		remove_pod(bridge);
	else if (!has_ended && plan->kill.count > 0)
		client_run(plan, &plan->kill, NULL);
	if (!has_started)
		answer_send(bridge->owner, -1, NULL, NULL, &err);
}

static void bridge_main(const struct plan *plan, int owner)
{
	const int keep[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, FD_KEEPER_CONN,
			     FD_CONTROL,   FD_LEASE,	  owner };
	struct bridge bridge = { .plan = plan, .owner = owner };
	struct vitro_error err;

	bridge.tunnel =
		(struct tunnel){ -1, -1, .on_frame = on_supervisor_frame, .context = &bridge };
	bridge.tunnel.awaits_answers = plan->container.status_query.count > 0;
	close_other_fds(keep, ARRAY_SIZE(keep));
	if (plan->container.is_pod && !await_pod(&bridge)) {
		remove_pod(&bridge);
		return;
	}
	bridge.start_deadline = clock_after_ms(START_MS);
	if (open_bridge(&bridge, &err) < 0) {
		if (plan->container.is_pod)
			remove_pod(&bridge);
		answer_send(owner, -1, NULL, NULL, &err);
		return;
	}
	run_bridge(&bridge);
	shut_down(&bridge);
}

struct sandbox {
	pid_t bridge;
	int owner;
};

static int create(struct plan *plan, void **created, int *owner, struct launched *launched,
		  struct vitro_error *err)
{
	struct sandbox *sandbox = *created = calloc(1, sizeof(*sandbox));
	AUTO_CLOSE int far = -1;

	if (!sandbox || make_socket_pair(SOCK_SEQPACKET, owner, &far) < 0 ||
	    (sandbox->bridge = fork()) < 0)
		return error_from_errno(err, "cannot start the sandbox");
	if (sandbox->bridge == 0) {
		bridge_main(plan, far);
		_exit(EXIT_SUCCESS);
	}
	sandbox->owner = *owner;
	close_fd(&far);
	close(FD_CONTROL);
	return keeper_await(*owner, launched, err);
}

static void destroy(const struct plan *plan, void *created)
{
	AUTO_FREE struct sandbox *sandbox = created;

	(void)plan;
	if (sandbox && sandbox->bridge > 0) {
		shutdown(sandbox->owner, SHUT_RDWR);
		waitpid(sandbox->bridge, NULL, 0);
	}
}

const struct launcher container_launcher = { .create = create, .destroy = destroy };
