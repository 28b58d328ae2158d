#include "init/supervisor/doors.h"

#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "init/supervisor/command.h"
#include "init/supervisor/connection.h"
#include "init/supervisor/furnish.h"
#include "init/supervisor/state.h"
#include "init/supervisor/worker.h"
#include "protocol/request.h"

static int serve_seal(struct supervisor *sup, struct call *call, const struct frame *frame,
		      struct vitro_error *err)
{
	(void)frame;
	TRY(seal(sup, err));
	answer_send(call->control, 0, NULL, NULL, err);
	return 0;
}

static int serve_stop(struct supervisor *sup, struct call *call, const struct frame *frame,
		      struct vitro_error *err)
{
	uint32_t grace_ms = 0;

	if (frame_decode(frame, number_codec, &grace_ms) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot read the request");
	supervisor_stop(sup, ENDED_STOPPED, grace_ms);
	/* It closes when this process ends, and that is the answer. */
	take_fd(&call->control);
	return 0;
}

static const struct service {
	enum frame_type type;
	int pipes;
	int (*serve)(struct supervisor *, struct call *, const struct frame *,
		     struct vitro_error *);
} services[] = {
	{ FRAME_SPAWN, 3, command_start },  { FRAME_CONNECT, 2, connection_start },
	{ FRAME_SEAL, 0, serve_seal },	    { FRAME_STOP, 0, serve_stop },
	{ FRAME_SECRETS, 0, worker_start }, { FRAME_TOP, 0, worker_start },
	{ FRAME_STATS, 0, worker_start },   { FRAME_PUT, 1, worker_start },
	{ FRAME_GET, 1, worker_start },	    { FRAME_DIFF, 1, worker_start },
};

static int dispatch(struct supervisor *sup, struct call *call, const struct frame *frame,
		    struct vitro_error *err)
{
	if (sup->stopping && frame->type != FRAME_STOP)
		return error_set(err, VITRO_E_NOT_RUNNING, "the sandbox is stopping");
	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		if (services[i].type != frame->type)
			continue;
		if (services[i].pipes > 0 && call->pipes[services[i].pipes - 1] < 0)
			return error_set(err, VITRO_E_TRANSPORT, "the request lacks its pipes");
		return services[i].serve(sup, call, frame, err);
	}
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "an older vitro started this sandbox, and cannot do that"),
			 err, "restart the sandbox");
}

static void hear_call(struct supervisor *sup, struct call *call)
{
	ssize_t got = inbox_fill(&call->inbox, call->control);
	int found = got > 0 ? 0 : -(got == 0 || errno != EAGAIN);
	struct vitro_error err;
	struct frame frame;

	if (got > 0)
		found = inbox_next(&call->inbox, &frame);
	if (found == 0)
		return;
	if (found > 0 && dispatch(sup, call, &frame, &err) < 0)
		answer_send(call->control, -1, NULL, NULL, &err);
	LIST_REMOVE(call, link);
	close_fd(&call->control);
	close_fds(call->pipes, ARRAY_SIZE(call->pipes));
	inbox_release(&call->inbox);
	free(call);
}

/* Fails when the door has closed. A knock that cannot be served is dropped, which the asker sees.
 */
static int hear_knock(struct supervisor *sup, int door)
{
	int fds[MAX_PASSED_FDS];
	uint8_t version;
	ssize_t got = receive_with_fds(door, &version, sizeof(version), fds, MSG_DONTWAIT);
	struct call *call = fds[0] >= 0 ? calloc(1, sizeof(*call)) : NULL;

	if (!call) {
		close_fds(fds, MAX_PASSED_FDS);
		return got == 0 || (got < 0 && errno != EAGAIN && errno != EMFILE) ? -1 : 0;
	}
	call->control = fds[0];
	for (size_t i = 0; i < ARRAY_SIZE(call->pipes); i++)
		call->pipes[i] = fds[i + 1];
	set_nonblocking(call->control);
	LIST_INSERT_HEAD(&sup->doors.calls, call, link);
	hear_call(sup, call);
	return 0;
}

static int add_door(struct doors *doors, int door)
{
	int *slot = ARRAY_ADD(doors->open, doors->count);

	if (!slot) {
		close_fd(&door);
		return -1;
	}
	*slot = door;
	return 0;
}

int doors_open(struct supervisor *sup, struct vitro_error *err)
{
	int door = sup->premises.door;

	sup->doors.listener = sup->settings->long_lived ? door : -1;
	if (door >= 0 &&
	    (sup->settings->long_lived ? set_nonblocking(door) : add_door(&sup->doors, door)) < 0)
		return error_from_errno(err, "cannot open the sandbox's door");
	return 0;
}

void doors_watch(const struct supervisor *sup, struct loop *loop)
{
	const struct doors *doors = &sup->doors;
	const struct call *call;

	loop_watch(loop, sup->premises.owner, POLLIN);
	if (doors->resume_at)
		loop_wake_at(loop, doors->resume_at);
	else
		loop_watch(loop, doors->listener, POLLIN);
	for (size_t i = 0; i < doors->count; i++)
		loop_watch(loop, doors->open[i], POLLIN);
	LIST_FOREACH(call, &doors->calls, link)
	loop_watch(loop, call->control, POLLIN);
}

int doors_step(struct supervisor *sup, const struct loop *loop)
{
	struct doors *doors = &sup->doors;

	for (struct call *call = LIST_FIRST(&doors->calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		if (loop_events(loop, call->control))
			hear_call(sup, call);
	}
	for (size_t i = doors->count; i-- > 0;) {
		if (loop_events(loop, doors->open[i]) && hear_knock(sup, doors->open[i]) < 0) {
			close_fd(&doors->open[i]);
			doors->open[i] = doors->open[--doors->count];
		}
	}
	if (doors->resume_at && clock_now() >= doors->resume_at)
		doors->resume_at = 0;
	if (loop_events(loop, doors->listener)) {
		int door = accept4(doors->listener, NULL, NULL, SOCK_CLOEXEC);

		if (door < 0 ? errno != EAGAIN : add_door(doors, door) < 0)
			doors->resume_at = clock_after_ms(100);
	}
	return loop_events(loop, sup->premises.owner) ? hear_knock(sup, sup->premises.owner) : 0;
}
