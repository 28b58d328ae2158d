#include "init/supervisor/dispatch.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "init/supervisor/exec/command.h"
#include "init/supervisor/exec/user_directories.h"
#include "init/supervisor/loopback.h"
#include "init/supervisor/state.h"
#include "init/supervisor/worker.h"
#include "proto/request.h"
#include "proto/stop_reason.h"

static int serve_seal(struct supervisor *sup, struct incoming_request *call,
		      const struct frame *frame, struct vitro_error *err)
{
	(void)frame;
	TRY(seal(sup, err));
	answer_send(call->request_fd, 0, NULL, NULL, err);
	return 0;
}

static int serve_stop(struct supervisor *sup, struct incoming_request *call,
		      const struct frame *frame, struct vitro_error *err)
{
	struct stop_request request = { 0 };

	if (frame_decode(frame, stop_request_codec, &request) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the request");
	if (!sup->stopping)
		sup->exit_reason.purpose = request.purpose;
	supervisor_stop(sup, ENDED_STOPPED, request.grace_ms);
	/*
	 * The socket closes when this process exits, which tells the caller that the sandbox has
	 * stopped.
	 */
	take_fd(&call->request_fd);
	return 0;
}

static int serve_disk_watch(struct supervisor *sup, struct incoming_request *call,
			    const struct frame *frame, struct vitro_error *err)
{
	(void)frame;
	(void)err;
	disk_watch_subscribe(sup, take_fd(&call->request_fd));
	return 0;
}

static int serve_state(struct supervisor *sup, struct incoming_request *call,
		       const struct frame *frame, struct vitro_error *err)
{
	const uint64_t now = clock_now();
	struct state_change change = { 0 };
	struct run_state state = { 0 };

	if (frame_decode(frame, state_change_codec, &change) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the request");
	if (change.what == STATE_PAUSE || change.what == STATE_RESUME)
		freeze_set_paused(sup, change.what == STATE_PAUSE);
	if (change.what == STATE_SET_TTL) {
		sup->exit_reason.ttl_ms = change.ttl_ms;
		sup->expires_at = change.ttl_ms ? clock_after_ms(change.ttl_ms) : NEVER;
	}
	state.is_paused = sup->freeze.is_paused;
	state.expires = sup->expires_at != NEVER;
	state.ms_left = sup->expires_at > now ? (sup->expires_at - now) / MILLISECOND : 0;
	answer_send(call->request_fd, 0, run_state_codec, &state, err);
	return 0;
}

/* clang-format off */
static const struct service {
	enum frame_type type;
	int pipes;
	int (*serve)(struct supervisor *, struct incoming_request *, const struct frame *,
		     struct vitro_error *);
	bool waits_for_thaw;
} services[] = {
	{ FRAME_SPAWN, 3, command_start, true },
	{ FRAME_CONNECT, 2, connection_start, false },
	{ FRAME_ACCEPT, 2, connection_await, false },
	{ FRAME_SEAL, 0, serve_seal, false },
	{ FRAME_STOP, 0, serve_stop, false },
	{ FRAME_STATE, 0, serve_state, false },
	{ FRAME_SECRETS, 0, worker_start, false },
	{ FRAME_TOP, 0, worker_start, false },
	{ FRAME_STATS, 0, worker_start, false },
	{ FRAME_FAULT, 0, worker_start, false },
	{ FRAME_PUT, 1, worker_start, true },
	{ FRAME_GET, 1, worker_start, false },
	{ FRAME_DIFF, 1, worker_start, false },
	{ FRAME_STAGE, 1, worker_start, true },
	{ FRAME_WATCH_DISK, 0, serve_disk_watch, false },
	{ FRAME_FREEZE, 0, freeze_start, false },
	{ FRAME_DETACH, 2, detached_start, true },
	{ FRAME_FOLLOW, 2, detached_serve, false },
	{ FRAME_SIGNAL, 0, detached_serve, false },
	{ FRAME_RESIZE, 0, detached_serve, false },
	{ FRAME_DETACHED_INPUT, 0, detached_serve, true },
	{ FRAME_DETACHED_LIST, 0, worker_start, false },
	{ FRAME_DETACHED_OUTPUT, 0, worker_start, false },
};
/* clang-format on */

static int dispatch(struct supervisor *sup, struct incoming_request *call,
		    const struct frame *frame, struct vitro_error *err)
{
	if (sup->stopping && frame->type != FRAME_STOP)
		return error_stopped(&sup->exit_reason, err);
	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		if (services[i].type != frame->type)
			continue;
		if (services[i].pipes > 0 && call->pipes[services[i].pipes - 1] < 0)
			return error_set(err, VITRO_E_TRANSPORT, "the request lacks its pipes");
		if (services[i].waits_for_thaw && sup->freeze.is_paused)
			return with_hint(error_set(err, VITRO_E_REFUSED, "the sandbox is paused"),
					 err, "`vitro resume` continues it");
		return services[i].serve(sup, call, frame, err);
	}
	return error_set(err, VITRO_E_TRANSPORT, "the request has the unknown type %u",
			 frame->type);
}

static void read_call(struct supervisor *sup, struct incoming_request *call)
{
	ssize_t got = inbox_fill(&call->inbox, call->request_fd);
	int found = got > 0 ? 0 : -(got == 0 || errno != EAGAIN);
	struct vitro_error err;
	struct frame frame;

	if (got > 0)
		found = inbox_next(&call->inbox, &frame);
	if (found == 0)
		return;
	if (found > 0 && dispatch(sup, call, &frame, &err) < 0)
		answer_send(call->request_fd, -1, NULL, NULL, &err);
	LIST_REMOVE(call, link);
	close_fd(&call->request_fd);
	close_fds(call->pipes, ARRAY_SIZE(call->pipes));
	inbox_release(&call->inbox);
	free(call);
}

static void accept_call(void *context, int fds[MAX_PASSED_FDS])
{
	struct supervisor *sup = context;
	struct incoming_request *call = calloc(1, sizeof(*call));

	if (!call) {
		close_fds(fds, MAX_PASSED_FDS);
		return;
	}
	call->request_fd = fds[0];
	for (size_t i = 0; i < ARRAY_SIZE(call->pipes); i++)
		call->pipes[i] = fds[i + 1];
	set_nonblocking(call->request_fd);
	LIST_INSERT_HEAD(&sup->dispatcher.calls, call, link);
	read_call(sup, call);
}

int dispatcher_open(struct supervisor *sup, struct vitro_error *err)
{
	const struct supervisor_options *options = &sup->options;

	if (options->tunnel) {
		options->tunnel->on_request = accept_call;
		options->tunnel->context = sup;
	}
	if (control_server_open(&sup->dispatcher.server, options->owner, options->control_fd,
				sup->settings->persistent) < 0)
		return error_from_errno(err, "cannot open the sandbox's control socket");
	return 0;
}

void dispatcher_announce_stop(struct supervisor *sup)
{
	if (sup->options.tunnel)
		tunnel_post(sup->options.tunnel, FRAME_STOPPING, exit_reason_codec,
			    &sup->exit_reason);
	else
		control_server_announce_stop(&sup->dispatcher.server, &sup->exit_reason);
}

void dispatcher_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct incoming_request *call;

	control_server_watch(&sup->dispatcher.server, loop);
	if (sup->options.tunnel)
		tunnel_watch(sup->options.tunnel, loop);
	LIST_FOREACH (call, &sup->dispatcher.calls, link)
		loop_watch(loop, call->request_fd, POLLIN);
}

int dispatcher_step(struct supervisor *sup, const struct loop *loop)
{
	for (struct incoming_request *call = LIST_FIRST(&sup->dispatcher.calls), *next; call;
	     call = next) {
		next = LIST_NEXT(call, link);
		if (loop_events(loop, call->request_fd))
			read_call(sup, call);
	}
	if (sup->options.tunnel)
		return tunnel_step(sup->options.tunnel, loop);
	return control_server_step(&sup->dispatcher.server, loop, accept_call, sup);
}
