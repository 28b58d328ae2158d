#include "engine/kubernetes/arrival.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "image/manifest.h"
#include "image/meter.h"

/* Long enough for a large image to be pulled. */
#define PATIENCE_S 600
/* For other pods to make room. */
#define CROWDED (8 * SECOND)
/* After this long, the caller is told of the wait, and the pod's events are read. */
#define SLOW (4 * SECOND)
#define LONGEST_LINE (4U << 20)

/*
 * Of a list, though it has one pod at most. Given a name, kubectl drops the watch's first event,
 * and with it any change since its own first look.
 */
int arrival_watch(struct arrival *arrival, const struct kubectl *kubectl, const char *name,
		  struct vitro_error *err)
{
	AUTO_FREE char *selector = format_text("--field-selector=metadata.name=%s", name);
	AUTO_FREE char *timeout = format_text("--request-timeout=%ds", PATIENCE_S);
	AUTO_STRLIST struct strlist line = { 0 };
	AUTO_CLOSE int far = -1;

	/* The timeout also ends one whose caller was killed. */
	if (!selector || !timeout ||
	    kubectl_line(kubectl,
			 WORDS("get", "pods", selector, "--watch", "--output-watch-events",
			       "--output=jsonpath={@}{\"\\n\"}", timeout),
			 &line) < 0)
		return error_no_memory(err);
	arrival->errors = memfd_create("errors", MFD_CLOEXEC);
	if (arrival->errors < 0 || make_pipe(&arrival->output, &far) < 0)
		return error_from_errno(err, "cannot start kubectl");
	return program_start(&arrival->watcher, (const char *const *)line.items,
			     (const int[]){ -1, far, arrival->errors }, false, err);
}

static void stop_watching(struct arrival *arrival)
{
	program_finish(&arrival->watcher);
	close_fd(&arrival->output);
	close_fd(&arrival->errors);
	buffer_release(&arrival->text);
}

void arrival_release(struct arrival *arrival)
{
	stop_watching(arrival);
	json_decref(take_pointer(&arrival->pod));
}

static int blame(int code, enum fault fault, struct vitro_error *err)
{
	if (err)
		err->fault = fault;
	return code;
}

static int report_deletion(struct vitro_error *err)
{
	return blame(error_set(err, VITRO_E_TRANSPORT, "the pod was deleted before it ran"),
		     FAULT_LOST, err);
}

static int explain_end_of_watch(const struct arrival *arrival, struct vitro_error *err)
{
	char errors[2048];
	ssize_t got = pread(arrival->errors, errors, sizeof(errors) - 1, 0);

	while (got > 0 && errors[got - 1] == '\n')
		got--;
	if (got <= 0)
		return blame(error_set(err, VITRO_E_TRANSPORT,
				       "the connection to the cluster was cut before the pod ran"),
			     FAULT_LOST, err);
	errors[got] = '\0';
	return kubectl_report(errors, err);
}

static int read_events(struct arrival *arrival, struct vitro_error *err)
{
	struct buffer *text = &arrival->text;
	char bytes[1 << 16];
	const ssize_t got = TEMP_FAILURE_RETRY(read(arrival->output, bytes, sizeof(bytes)));

	if (got <= 0)
		return explain_end_of_watch(arrival, err);
	if (text->size > LONGEST_LINE || buffer_append(text, bytes, (size_t)got) < 0)
		return error_no_memory(err);
	for (const char *end; (end = memchr(text->data, '\n', text->size));) {
		const size_t length = (size_t)(end - text->data);
		json_auto_t *event = json_loadb(text->data, length, JSON_ALLOW_NUL, NULL);

		if (!member(event, "object.metadata"))
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "kubectl's account of the pod makes no sense");
		json_decref(arrival->pod);
		arrival->pod = json_incref(member(event, "object"));
		arrival->is_deleted = strcmp(text_at(event, "type"), "DELETED") == 0;
		buffer_consume(text, length + 1);
	}
	return 0;
}

static int judge_scheduling(const json_t *pod, uint64_t waited, struct vitro_error *err)
{
	const json_t *conditions = member(pod, "status.conditions");

	for (size_t i = 0; i < json_array_size(conditions); i++) {
		const json_t *condition = json_array_get(conditions, i);
		const char *message = text_at(condition, "message");
		const bool is_crowded =
			strstr(message, "Insufficient") || strstr(message, "Too many pods");

		if (strcmp(text_at(condition, "reason"), "Unschedulable") != 0 ||
		    (is_crowded && waited < CROWDED))
			continue;
		error_describe(err, VITRO_E_ENGINE_UNAVAILABLE, 0,
			       "the pod cannot be scheduled%s: %s",
			       strstr(message, "selector")
				       ? " on a node of the architecture " THIS_ARCHITECTURE
				       : "",
			       message);
		error_hint(err, "%s",
			   is_crowded ? "lower --memory or --cpus, or wait for other pods to end"
				      : "check --node-selector and --runtime against `kubectl get "
					"nodes --show-labels`");
		/* A scheduler that could not make room by evicting says that it is not helpful. */
		return blame(VITRO_E_ENGINE_UNAVAILABLE,
			     is_crowded && strstr(message, "No preemption victims") ? FAULT_BUSY
										    : FAULT_PLAIN,
			     err);
	}
	return 0;
}

static int judge_container(const json_t *container, struct vitro_error *err)
{
	const char *reason = text_at(container, "state.waiting.reason");
	const json_t *end = member(container, "state.terminated");

	if (end)
		return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					   "the pod's container ended as it began, with status %d "
					   "(%s) %s",
					   (int)json_integer_value(member(end, "exitCode")),
					   text_at(end, "reason"), text_at(end, "message")),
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

/* Returns 1 if it runs, and 0 if it still may. */
static int judge(const struct arrival *arrival, uint64_t waited, struct vitro_error *err)
{
	const json_t *pod = arrival->pod;
	const json_t *containers = member(pod, "status.containerStatuses");
	int is_running = 0;

	if (arrival->is_deleted || member(pod, "metadata.deletionTimestamp"))
		return report_deletion(err);
	if (text_at(pod, "status.reason")[0])
		return blame(error_set(err, VITRO_E_TRANSPORT, "the node gave the pod up (%s): %s",
				       text_at(pod, "status.reason"),
				       text_at(pod, "status.message")),
			     FAULT_LOST, err);
	TRY(judge_scheduling(pod, waited, err));
	for (size_t i = 0; i < json_array_size(containers); i++)
		if (strcmp(text_at(json_array_get(containers, i), "name"), CONTAINER_NAME) == 0)
			TRY(is_running = judge_container(json_array_get(containers, i), err));
	return is_running && member(pod, "status.podIP");
}

/* A sandbox or a volume that the node cannot make shows nowhere else. One failure may pass. */
static int judge_events(const struct kubectl *kubectl, const json_t *pod, struct vitro_error *err)
{
	AUTO_FREE char *selector =
		format_text("--field-selector=type=Warning,involvedObject.uid=%s",
			    text_at(pod, "metadata.uid"));
	json_auto_t *events = NULL;
	json_int_t failures = 0;

	if (!selector ||
	    kubectl_call(kubectl, WORDS("get", "events", selector, "--output=json"), &events, NULL))
		return 0;
	for (size_t i = 0; i < json_array_size(member(events, "items")); i++) {
		const json_t *event = json_array_get(member(events, "items"), i);
		const char *reason = text_at(event, "reason");
		const char *message = text_at(event, "message");

		if (strcmp(reason, "FailedCreatePodSandBox") == 0 ||
		    (strcmp(reason, "FailedMount") == 0 && strstr(message, "not found")))
			failures += json_integer_value(member(event, "count")) +
				    (strstr(message, "no runtime for") != NULL);
		if (failures > 1)
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "the node cannot make the pod (%s): %s", reason, message);
	}
	return 0;
}

/* A watch says nothing of a pod that had gone before it began. */
static int judge_silence(const struct kubectl *kubectl, const char *name, struct vitro_error *err)
{
	json_auto_t *pod = NULL;
	const int status = kubectl_call(
		kubectl, WORDS("get", "pod", name, "--ignore-not-found", "--output=json"), &pod,
		NULL);

	return status == 0 && !pod ? report_deletion(err) : 0;
}

int arrival_await(struct arrival *arrival, const struct kubectl *kubectl, const char *name,
		  const struct fetching *fetching, struct vitro_error *err)
{
	AUTO_METER struct meter meter = METER_INIT(fetching->progress, fetching->context);
	const uint64_t began = clock_now();
	uint64_t next_look = SLOW;
	int status = 0;

	for (uint64_t waited = 0; status == 0; waited = clock_now() - began) {
		if (waited >= PATIENCE_S * SECOND)
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "the pod did not start in %d s", PATIENCE_S);
		if (wait_for_fd(arrival->output, POLLIN, clock_now() + METER_INTERVAL) == 0)
			TRY(read_events(arrival, err));
		TRY(status = judge(arrival, waited, err));
		TRY(meter_add(&meter, 0, err));
		if (status == 0 && waited >= next_look) {
			if (next_look == SLOW)
				meter_begin(&meter, "waiting for", "the pod", 0, 1);
			next_look = waited + waited / 2;
			TRY(arrival->pod ? judge_events(kubectl, arrival->pod, err)
					 : judge_silence(kubectl, name, err));
		}
	}
	stop_watching(arrival);
	return 0;
}
