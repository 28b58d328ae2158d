#include "engine/kubernetes/pod.h"

#include <stdio.h>

#include "base/clock.h"
#include "engine/docker/launch.h"
#include "engine/docker/supervisor_volume.h"
#include "engine/kubernetes/admission.h"
#include "engine/kubernetes/pod_wait.h"
#include "host/helper.h"

void pod_init(struct pod *pod, const struct kubectl *kubectl, struct request *keeper_conn,
	      const char *kind, const char *id)
{
	pod->kubectl = kubectl;
	pod->keeper_conn = keeper_conn;
	snprintf(pod->name, sizeof(pod->name), "vitro-%s%.20s", kind, id);
	snprintf(pod->program, sizeof(pod->program), "%s/" INIT_NAME,
		 supervisor_directory(id).text);
}

bool pod_init_sandbox(struct pod *pod, const struct kubectl *kubectl, struct request *keeper_conn,
		      const struct scratch *state)
{
	const bool is_second = marker_exists(state->dir, WORKDIR_FILE);

	/* The first pod may still exist on the node under its name. */
	pod_init(pod, kubectl, keeper_conn, is_second ? "2-" : "", state->id);
	return is_second;
}

static int plan_commands(const struct pod *pod, struct container_plan *plan)
{
	plan->is_pod = true;
	TRY(kubectl_line(pod->kubectl,
			 WORDS("exec", "--stdin", "--container", CONTAINER_NAME, pod->name, "--",
			       pod->program, "stdio-handoff"),
			 &plan->attach));
	TRY(kubectl_line(
		pod->kubectl,
		WORDS("get", "pod", pod->name, "--ignore-not-found", "--output", POD_STATUS_FORMAT),
		&plan->status_query));
	return kubectl_line(pod->kubectl, WORDS(DELETE_POD, pod->name), &plan->kill);
}

/* Errors are ignored here, because reading the keeper's answer detects that it has exited. */
static void send_stage(const struct pod *pod, uint32_t stage)
{
	frame_send(pod->keeper_conn->request_fd, FRAME_POD_STAGE, number_codec, &stage);
}

static int send_plan(struct pod *pod, struct plan *plan, struct vitro_error *err)
{
	if (plan_commands(pod, &plan->container) < 0)
		return error_no_memory(err);
	TRY(container_pass_environment(&plan->container, err));
	TRY(helper_send_plan(pod->keeper_conn, plan, err));
	return request_answer(pod->keeper_conn, NULL, NULL, NEVER, err);
}

int pod_create(struct pod *pod, struct plan *plan, json_t *manifest, struct vitro_error *err)
{
	json_auto_t *owned = manifest;
	json_auto_t *created = NULL;
	struct vitro_error why;

	TRY(send_plan(pod, plan, err));
	if (kubectl_create(pod->kubectl, json_incref(owned), &created, &why) < 0) {
		/* Unless the server itself refused, the request may still have created the pod. */
		if (why.client_error == CLIENT_ERROR_FORBIDDEN || why.code == VITRO_E_BAD_INPUT)
			send_stage(pod, POD_REFUSED);
		return error_copy(err, &why);
	}
	send_stage(pod, POD_CREATED);
	TRY(admission_check(owned, created, err));
	pod->labels = json_incref(member(created, "metadata.labels"));
	return pod_watch_start(&pod->watch, pod->kubectl, pod->name, err);
}

int pod_attach(struct pod *pod, const struct fetch_options *fetch, struct vitro_error *err)
{
	TRY(pod_wait_until_running(&pod->watch, fetch, err));
	send_stage(pod, POD_RUNNING);
	return 0;
}

int pod_start_supervisor(struct pod *pod, const struct container_mounts *mounts,
			 struct launched *launched, struct vitro_error *err)
{
	frame_send(pod->keeper_conn->request_fd, FRAME_LAUNCH, container_mounts_codec, mounts);
	return request_answer(pod->keeper_conn, launched_codec, launched, NEVER, err);
}

void pod_release(struct pod *pod)
{
	json_decref(take_pointer(&pod->labels));
	pod_watch_release(&pod->watch);
}
