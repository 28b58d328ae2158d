#include "engine/kubernetes/pod_wait.h"

#include <string.h>

#include "image/oci/manifest.h"
#include "image/progress.h"

/* Long enough for a large image to be pulled. */
#define START_TIMEOUT_S 600
/* How long to wait for other pods to free resources. */
#define SCHEDULING_GRACE (8 * SECOND)
/* After this long, progress is reported, and the pod and its events are polled. */
#define FIRST_POLL (4 * SECOND)

static int check_scheduling(const json_t *pod, uint64_t waited, struct vitro_error *err)
{
	FOR_EACH (condition, member(pod, "status.conditions")) {
		const char *message = text_at(condition, "message");
		const bool is_full =
			strstr(message, "Insufficient") || strstr(message, "Too many pods");

		if (strcmp(text_at(condition, "reason"), "Unschedulable") != 0 ||
		    (is_full && waited < SCHEDULING_GRACE))
			continue;
		error_describe(err, VITRO_E_ENGINE_UNAVAILABLE, 0,
			       "the pod cannot be scheduled%s: %s",
			       strstr(message, "selector")
				       ? " on a node of the architecture " THIS_ARCHITECTURE
				       : "",
			       message);
		error_hint(err, "%s",
			   is_full ? "lower --memory or --cpus, or wait for other pods to end"
				   : "check --node-selector and --runtime against `kubectl get "
				     "nodes --show-labels`");
		/* If eviction could never make room, the scheduler says "not helpful" instead. */
		return error_set_fault(VITRO_E_ENGINE_UNAVAILABLE,
				       is_full && strstr(message, "No preemption victims")
					       ? FAULT_BUSY
					       : FAULT_PLAIN,
				       err);
	}
	return 0;
}

static int check_container(const json_t *container, struct vitro_error *err)
{
	const char *reason = text_at(container, "state.waiting.reason");
	const json_t *end = member(container, "state.terminated");

	if (end)
		return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					   "the pod's container exited immediately, with status %d "
					   "(%s) %s",
					   (int)integer_at(end, "exitCode"), text_at(end, "reason"),
					   text_at(end, "message")),
				 err, "the node must be of the architecture %s", THIS_ARCHITECTURE);
	if (strstr(reason, "Image") || strcmp(reason, "RegistryUnavailable") == 0)
		return with_hint(error_set(err, VITRO_E_NO_SUCH_IMAGE,
					   "the cluster cannot pull the image %s (%s): %s",
					   text_at(container, "image"), reason,
					   text_at(container, "state.waiting.message")),
				 err,
				 "the nodes pull it, with the imagePullSecrets of the namespace's "
				 "default service account");
	if (strstr(reason, "Error"))
		return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				 "the pod's container cannot start (%s): %s", reason,
				 text_at(container, "state.waiting.message"));
	return member(container, "state.running") != NULL;
}

/* Returns 1 if the pod is running, and 0 if it may still start. */
static int check_pod(const struct pod_watch *watch, uint64_t waited, struct vitro_error *err)
{
	const json_t *pod = watch->pod;
	int is_running = 0;

	if (watch->is_deleted || member(pod, "metadata.deletionTimestamp"))
		return error_set_fault(
			error_set(err, VITRO_E_TRANSPORT, "the pod was deleted before it ran"),
			FAULT_LOST, err);
	if (text_at(pod, "status.reason")[0])
		return error_set_fault(error_set(err, VITRO_E_TRANSPORT,
						 "the node rejected or evicted the pod (%s): %s",
						 text_at(pod, "status.reason"),
						 text_at(pod, "status.message")),
				       FAULT_LOST, err);
	TRY(check_scheduling(pod, waited, err));
	FOR_EACH (container, member(pod, "status.containerStatuses"))
		if (member_equals(container, "name", CONTAINER_NAME))
			TRY(is_running = check_container(container, err));
	return is_running && member(pod, "status.podIP");
}

/*
 * Only events show that the node cannot create a pod sandbox or a volume. A single failure may be
 * transient.
 */
static int check_events(const struct kubectl *kubectl, const json_t *pod, struct vitro_error *err)
{
	AUTO_FREE char *selector =
		format_text("--field-selector=type=Warning,involvedObject.uid=%s",
			    text_at(pod, "metadata.uid"));
	json_auto_t *events = NULL;
	json_int_t failures = 0;

	if (!selector ||
	    kubectl_call(kubectl, WORDS("get", "events", selector, "--output=json"), &events, NULL))
		return 0;
	FOR_EACH (event, member(events, "items")) {
		const char *reason = text_at(event, "reason");
		const char *message = text_at(event, "message");

		if (strcmp(reason, "FailedCreatePodSandBox") == 0 ||
		    (strcmp(reason, "FailedMount") == 0 && strstr(message, "not found")))
			failures += integer_at(event, "count") +
				    (strstr(message, "no runtime for") != NULL);
		if (failures > 1)
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "the node cannot create the pod (%s): %s", reason,
					 message);
	}
	return 0;
}

/* Like check_pod(), but does not rely on the watch. */
static int poll_pod(struct pod_watch *watch, uint64_t waited, struct vitro_error *err)
{
	int status;

	pod_watch_refresh(watch);
	status = check_pod(watch, waited, err);
	return status == 0 && watch->pod ? check_events(watch->kubectl, watch->pod, err) : status;
}

int pod_wait_until_running(struct pod_watch *watch, const struct fetch_options *fetch,
			   struct vitro_error *err)
{
	AUTO_PROGRESS_TRACKER struct progress_tracker tracker =
		PROGRESS_TRACKER_INIT(fetch->progress, fetch->context);
	const uint64_t began = clock_now();
	uint64_t next_poll = FIRST_POLL;
	int status = 0;

	for (uint64_t waited = 0; status == 0; waited = clock_now() - began) {
		if (waited >= START_TIMEOUT_S * SECOND)
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "the pod did not start in %d s", START_TIMEOUT_S);
		TRY(pod_watch_wait(watch, clock_now() + PROGRESS_INTERVAL, err));
		TRY(status = check_pod(watch, waited, err));
		TRY(progress_tracker_add(&tracker, 0, err));
		if (status == 0 && waited >= next_poll) {
			if (next_poll == FIRST_POLL)
				progress_tracker_begin(&tracker, "waiting for", "the pod", 0, 1);
			next_poll = waited + waited / 2;
			TRY(status = poll_pod(watch, waited, err));
		}
	}
	pod_watch_stop(watch);
	return 0;
}
