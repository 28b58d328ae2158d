#include "engine/kubernetes/pod.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "engine/docker/launch.h"
#include "engine/docker/supervisor_volume.h"
#include "engine/kubernetes/admission.h"
#include "engine/kubernetes/pod_wait.h"
#include "host/helper.h"

void pod_begin(struct pod *pod, const struct kubectl *kubectl, struct request *tether,
	       const char *kind, const char *id)
{
	pod->kubectl = kubectl;
	pod->tether = tether;
	snprintf(pod->name, sizeof(pod->name), "vitro-%s%.20s", kind, id);
	snprintf(pod->program, sizeof(pod->program), "%s/" INIT_NAME,
		 supervisor_directory(id).text);
}

bool pod_begin_sandbox(struct pod *pod, const struct kubectl *kubectl, struct request *tether,
		       const struct scratch *site)
{
	const bool is_second = has_mark(site->dir, WORKDIR_FILE);

	/* The first pod may still exist on the node under its name. */
	pod_begin(pod, kubectl, tether, is_second ? "2-" : "", site->id);
	return is_second;
}

static int plan_commands(const struct pod *pod, struct container_plan *plan)
{
	plan->is_pod = true;
	TRY(kubectl_line(pod->kubectl,
			 WORDS("exec", "--stdin", "--container", CONTAINER_NAME, pod->name, "--",
			       pod->program, "porter"),
			 &plan->attach));
	TRY(kubectl_line(
		pod->kubectl,
		WORDS("get", "pod", pod->name, "--ignore-not-found", "--output", INQUEST_FORMAT),
		&plan->inquest));
	return kubectl_line(pod->kubectl, WORDS(DELETE_POD, pod->name), &plan->kill);
}

/* Errors are ignored here, because reading the keeper's answer detects that it has exited. */
static void send_stage(const struct pod *pod, uint32_t stage)
{
	frame_send(pod->tether->control, FRAME_POD_STAGE, number_codec, &stage);
}

static int send_plan(struct pod *pod, struct plan *plan, struct vitro_error *err)
{
	if (plan_commands(pod, &plan->container) < 0)
		return error_no_memory(err);
	TRY(container_pass_environment(&plan->container, err));
	TRY(helper_send_plan(pod->tether, plan, err));
	return request_answer(pod->tether, NULL, NULL, NEVER, err);
}

int pod_create(struct pod *pod, struct plan *plan, json_t *manifest, struct vitro_error *err)
{
	json_auto_t *owned = manifest;
	json_auto_t *created = NULL;
	struct vitro_error why;

	TRY(send_plan(pod, plan, err));
	if (kubectl_create(pod->kubectl, json_incref(owned), &created, &why) < 0) {
		/* Unless the server itself refused, the request may still have created the pod. */
		if (why.complaint == COMPLAINT_FORBIDDEN || why.code == VITRO_E_BAD_INPUT)
			send_stage(pod, POD_REFUSED);
		error_copy(err, &why);
		return why.code;
	}
	send_stage(pod, POD_MADE);
	TRY(admission_check(owned, created, err));
	pod->labels = json_incref(member(created, "metadata.labels"));
	return watch_start(&pod->watch, pod->kubectl, pod->name, err);
}

int pod_attach(struct pod *pod, const struct fetching *fetching, struct vitro_error *err)
{
	TRY(arrival_await(&pod->watch, fetching, err));
	send_stage(pod, POD_RUNNING);
	return 0;
}

int pod_greet(struct pod *pod, const struct lodging *lodging, struct launched *launched,
	      struct vitro_error *err)
{
	frame_send(pod->tether->control, FRAME_LAUNCH, lodging_codec, lodging);
	return request_answer(pod->tether, launched_codec, launched, NEVER, err);
}

void pod_release(struct pod *pod)
{
	json_decref(take_pointer(&pod->labels));
	watch_release(&pod->watch);
}
