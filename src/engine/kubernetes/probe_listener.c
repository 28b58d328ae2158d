#include "engine/kubernetes/probe_listener.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"

#define ANSWER_MS 30000

static int start_keeper(struct listener *listener, struct vitro_error *err)
{
	const struct scratch *state = &listener->state;
	AUTO_CLOSE int keeper_end = -1;
	int fds[FD_FIRST_PORT];

	TRY(scratch_create(&listener->state, err));
	if (make_socket_pair(SOCK_SEQPACKET, &listener->control_fd, &keeper_end) < 0)
		return error_from_errno(err, "cannot make a socket");
	memset(fds, -1, sizeof(fds));
	fds[FD_CONTROL] = keeper_end;
	fds[FD_STATE] = state->dir;
	fds[FD_LEASE] = state->lease;
	fds[FD_SCRATCH] = state->parent;
	return helper_start(&listener->keeper, "container", fds + FD_CONTROL,
			    FD_FIRST_PORT - FD_CONTROL, err);
}

static void release_commands(struct plan *plan)
{
	plan->id = NULL;
	wire_free(plan_codec, plan);
}

static int create_pod(struct listener *listener, const struct kubectl *kubectl, const char *owner,
		      const struct sandbox_config *config, enum pull_policy pull,
		      struct vitro_error *err)
{
	AUTO(release_commands) struct plan plan = { .id = listener->state.id };
	struct pod *pod = &listener->pod;
	const struct pod_params params = { pod->name, plan.id, owner, pod->program, pull, false };

	TRY(start_keeper(listener, err));
	pod_init(pod, kubectl, &listener->keeper.keeper_conn, "listener-", plan.id);
	TRY(pod_create(pod, &plan, manifest_of_listener(config, &params), err));
	listener->phase = LISTENER_MADE;
	return 0;
}

/* A listener that has failed is never reused. */
static int stop_on_failure(struct listener *listener, int status)
{
	if (status < 0)
		listener_stop(listener);
	return status;
}

int listener_create(struct listener *listener, const struct kubectl *kubectl, const char *owner,
		    const struct sandbox_config *config, enum pull_policy pull,
		    struct vitro_error *err)
{
	if (listener->control_fd >= 0 && wait_for_fd(listener->control_fd, POLLRDHUP, 0) < 0)
		return 0;
	listener_stop(listener);
	return stop_on_failure(listener, create_pod(listener, kubectl, owner, config, pull, err));
}

int listener_attach(struct listener *listener, const struct fetch_options *fetch,
		    struct vitro_error *err)
{
	if (listener->phase != LISTENER_MADE)
		return 0;
	listener->phase = LISTENER_ATTACHED;
	return stop_on_failure(listener, pod_attach(&listener->pod, fetch, err));
}

static int start_listening(struct listener *listener, struct vitro_error *err)
{
	struct launched launched = { 0 };

	FOR_EACH (address, member(listener->pod.watch.pod, "status.podIPs"))
		if (strlist_add(&listener->addresses, text_at(address, "ip")) < 0)
			return error_no_memory(err);
	if (listener->addresses.count == 0)
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "vitro's listener has no address");
	listener->phase = LISTENER_READY;
	return pod_start_supervisor(&listener->pod,
				    &(struct container_mounts){ .listener = listener->addresses },
				    &launched, err);
}

static int check_alive(struct listener *listener, struct vitro_error *err)
{
	AUTO_REQUEST struct request request = REQUEST_INIT;
	struct vitro_error why;

	if (listener->phase == LISTENER_ATTACHED)
		TRY(start_listening(listener, err));
	if (request_open(&request, listener->control_fd, FRAME_STATS, NULL, NULL, NULL, 0, &why) ==
		    0 &&
	    request_answer(&request, NULL, NULL, clock_after_ms(ANSWER_MS), &why) == 0)
		return 0;
	error_describe(
		&why, VITRO_E_TRANSPORT, 0,
		"the network cannot be checked, because vitro's listener pod is not running: %s",
		why.message);
	why.fault = FAULT_LOST;
	return error_copy(err, &why);
}

int listener_check(struct listener *listener, struct vitro_error *err)
{
	return stop_on_failure(listener, check_alive(listener, err));
}

void listener_request_stop(struct listener *listener)
{
	if (listener->keeper.keeper_conn.request_fd >= 0)
		shutdown(listener->keeper.keeper_conn.request_fd, SHUT_WR);
	close_fd(&listener->control_fd);
}

void listener_stop(struct listener *listener)
{
	const bool had_directory = listener->state.dir >= 0;

	pod_release(&listener->pod);
	helper_finish(&listener->keeper);
	close_fd(&listener->control_fd);
	scratch_release(&listener->state);
	strlist_release(&listener->addresses);
	*listener = (struct listener)LISTENER_INIT;
	/* A keeper whose pod never became ready leaves its directory behind. */
	if (had_directory)
		scratch_sweep(NULL);
}
