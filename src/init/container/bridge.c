/*
 * The bridge stands on the host where a native sandbox's supervisor would: it has the doors. It
 * runs the engine's client, and sends each request down that client's stdin. It is a process of
 * its own, so that the container is taken down even when the keeper is killed.
 *
 *	keeper ─owner's door─ bridge ─stdio─ client ┄┄ engine ┄┄ supervisor (PID 1)
 */
#include "init/container/bridge.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/relay.h"
#include "init/doorway.h"
#include "init/tunnel.h"
#include "protocol/request.h"

/* For the engine to start the container, and then to remove it. */
#define START_MS 300000
#define CLIENT_EXIT_MS 20000
#define DRAIN_MS 2000
#define COMPLAINT_SIZE 600

struct bridge {
	const struct plan *plan;
	int owner;
	struct doorway doorway;
	struct tunnel tunnel;
	pid_t client;
	struct relay stderr_relay;
	struct buffer complaint; /* the end of the client's stderr */
	uint64_t start_deadline; /* NEVER once the keeper has its answer */
	bool has_farewell;
	struct farewell farewell;
};

static pid_t run_client(const struct strlist *argv, const struct strlist *env, const int streams[3])
{
	static char *const no_env[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	pid_t pid = -1;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3 && streams; i++)
		posix_spawn_file_actions_adddup2(&actions, streams[i], i);
	posix_spawn_file_actions_addclosefrom_np(&actions, FD_TETHER);
	errno = posix_spawn(&pid, argv->items[0], &actions, &attributes, argv->items,
			    env->items ? env->items : no_env);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return errno ? -1 : pid;
}

/* Returns whether it ended by itself, and well. `output` is read, or it might never end. */
static bool finish_client(pid_t pid, int output)
{
	const uint64_t deadline = clock_after_ms(CLIENT_EXIT_MS);
	AUTO_CLOSE int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	char bytes[1 << 16];
	int status = -1;

	while (output >= 0 && clock_now() < deadline &&
	       wait_for_fd(output, POLLIN, deadline) == 0 && read(output, bytes, sizeof(bytes)) > 0)
		continue;
	if (pidfd < 0 || wait_for_fd(pidfd, POLLIN, deadline) < 0)
		kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	return status == 0;
}

static void keep_complaint(void *context, const char *bytes, size_t size)
{
	struct buffer *complaint = context;

	if (buffer_append(complaint, bytes, size) == 0 && complaint->size > COMPLAINT_SIZE)
		buffer_consume(complaint, complaint->size - COMPLAINT_SIZE);
}

/* Decoded and encoded again, so that the keeper hears only what makes sense. */
static void hear_supervisor(void *context, const struct frame *frame)
{
	struct bridge *bridge = context;
	struct limit limits[LIMIT_COUNT] = { 0 };
	struct vitro_error err;

	if (bridge->start_deadline != NEVER) {
		bridge->start_deadline = NEVER;
		close(FD_TETHER);
		answer_send(bridge->owner, answer_decode(frame, limits_codec, limits, &err),
			    limits_codec, limits, &err);
	} else if (frame->type == FRAME_FAREWELL) {
		bridge->has_farewell = frame_decode(frame, farewell_codec, &bridge->farewell) == 0;
	}
}

static void forward(void *context, int fds[MAX_PASSED_FDS])
{
	struct bridge *bridge = context;

	if (tunnel_forward(&bridge->tunnel, fds) < 0)
		close_fd(&bridge->tunnel.in);
}

static int open_bridge(struct bridge *bridge, struct vitro_error *err)
{
	const struct plan *plan = bridge->plan;
	const struct greeting greeting = { plan->settings, plan->container.lodging };
	struct tunnel *tunnel = &bridge->tunnel;
	int far[3] = { -1, -1, -1 };
	int errors = -1;

	if (make_pipe(&far[0], &tunnel->out) == 0 && make_pipe(&tunnel->in, &far[1]) == 0 &&
	    make_pipe(&errors, &far[2]) == 0 && set_nonblocking(tunnel->out) == 0 &&
	    set_nonblocking(tunnel->in) == 0 && set_nonblocking(errors) == 0 &&
	    doorway_open(&bridge->doorway, bridge->owner, FD_DOOR, plan->settings.long_lived) ==
		    0 &&
	    tunnel_post(tunnel, FRAME_LAUNCH, greeting_codec, &greeting) == 0)
		bridge->client = run_client(&plan->container.attach, &plan->container.env, far);
	close_fds(far, 3);
	if (bridge->client <= 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot run %s",
					plan->container.attach.items[0]);
	relay_start(&bridge->stderr_relay, errors, -1, keep_complaint, &bridge->complaint);
	return 0;
}

static void carry(struct bridge *bridge)
{
	AUTO_LOOP struct loop loop = { 0 };

	do {
		loop_begin(&loop);
		loop_wake_at(&loop, bridge->start_deadline);
		doorway_watch(&bridge->doorway, &loop);
		tunnel_watch(&bridge->tunnel, &loop);
		relay_watch(&bridge->stderr_relay, &loop);
		/* The keeper is not listening to the library yet, and that may have gone. */
		if (bridge->start_deadline != NEVER)
			loop_watch(&loop, FD_TETHER, POLLRDHUP);
		if (loop_wait(&loop) < 0 ||
		    (bridge->start_deadline != NEVER && loop_events(&loop, FD_TETHER)))
			return;
		relay_step(&bridge->stderr_relay, &loop);
	} while (tunnel_step(&bridge->tunnel, &loop) == 0 &&
		 doorway_step(&bridge->doorway, &loop, forward, bridge) == 0 &&
		 !bridge->has_farewell && clock_now() < bridge->start_deadline);
}

static int explain_no_start(struct bridge *bridge, struct vitro_error *err)
{
	const char *client = path_last_name(bridge->plan->container.attach.items[0]);
	struct buffer *complaint = &bridge->complaint;
	char bytes[COMPLAINT_SIZE];
	ssize_t got;

	while ((got = read(bridge->stderr_relay.source, bytes, sizeof(bytes))) > 0)
		keep_complaint(complaint, bytes, (size_t)got);
	while (complaint->size > 0 && strchr("\r\n ", complaint->data[complaint->size - 1]))
		buffer_resize(complaint, complaint->size - 1);
	return error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "%s could not start the container: %s",
			 client, complaint->size > 0 ? complaint->data : "it gave no reason");
}

static void be_bridge(const struct plan *plan, int owner)
{
	const int keep[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, FD_TETHER,
			     FD_DOOR,	   FD_LEASE,	  owner };
	struct bridge bridge = { .plan = plan,
				 .owner = owner,
				 .start_deadline = clock_after_ms(START_MS) };
	struct vitro_error err;
	pid_t killer;
	int output;

	bridge.tunnel = (struct tunnel){ -1, -1, .on_frame = hear_supervisor, .context = &bridge };
	close_other_fds(keep, ARRAY_SIZE(keep));
	if (open_bridge(&bridge, &err) < 0) {
		answer_send(owner, -1, NULL, NULL, &err);
		return;
	}
	carry(&bridge);
	if (bridge.has_farewell || bridge.tunnel.in < 0)
		tunnel_drain(&bridge.tunnel, clock_after_ms(DRAIN_MS));
	if (bridge.has_farewell)
		frame_send(owner, FRAME_FAREWELL, farewell_codec, &bridge.farewell);
	/* The end of its stdin ends the supervisor, and tells it that its last words have arrived.
	 */
	doorway_close(&bridge.doorway);
	output = take_fd(&bridge.tunnel.in);
	tunnel_close(&bridge.tunnel);
	if (!finish_client(bridge.client, output) && plan->container.kill.count > 0 &&
	    (killer = run_client(&plan->container.kill, &plan->container.env, NULL)) > 0)
		finish_client(killer, -1);
	if (bridge.start_deadline != NEVER)
		answer_send(owner, explain_no_start(&bridge, &err), NULL, NULL, &err);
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
		be_bridge(plan, far);
		_exit(EXIT_SUCCESS);
	}
	sandbox->owner = *owner;
	close_fd(&far);
	close(FD_DOOR);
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
