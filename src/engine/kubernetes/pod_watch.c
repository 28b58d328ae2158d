#include "engine/kubernetes/pod_watch.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "json/io.h"

/*
 * The watch is restarted after this long. Outside a pod, this also ends one whose caller was
 * killed.
 */
#define LIFETIME_S 60
#define RESTART_INTERVAL SECOND
#define EXIT_MS 10000
#define MAX_LINE (4U << 20)

/*
 * Watches a list of at most one pod. Given a name instead, kubectl drops the watch's first event,
 * and with it any change since its initial GET.
 */
static int start_kubectl(struct pod_watch *watch, struct vitro_error *err)
{
	AUTO_FREE char *selector = format_text("--field-selector=metadata.name=%s", watch->name);
	AUTO_STRLIST struct strlist line = { 0 };
	AUTO_CLOSE int write_end = -1;

	if (!selector ||
	    kubectl_line(watch->kubectl,
			 WORDS("get", "pods", selector, "--watch", "--output-watch-events",
			       "--output=jsonpath={@}{\"\\n\"}",
			       kubectl_timeout(watch->kubectl, LIFETIME_S).text),
			 &line) < 0)
		return error_no_memory(err);
	watch->began_at = clock_now();
	watch->errors = memfd_create("errors", MFD_CLOEXEC);
	if (watch->errors < 0 || make_pipe(&watch->output, &write_end) < 0)
		return error_from_errno(err, "cannot start kubectl");
	watch->events = (struct line_reader){ watch->output, -1, MAX_LINE, .is_protocol = true };
	return subprocess_start(&watch->watcher, (const char *const *)line.items,
				(const int[]){ -1, write_end, watch->errors }, false, err);
}

int pod_watch_start(struct pod_watch *watch, const struct kubectl *kubectl, const char *name,
		    struct vitro_error *err)
{
	watch->kubectl = kubectl;
	watch->name = name;
	return start_kubectl(watch, err);
}

void pod_watch_stop(struct pod_watch *watch)
{
	subprocess_finish(&watch->watcher);
	close_fd(&watch->output);
	close_fd(&watch->errors);
	line_reader_release(&watch->events);
}

void pod_watch_release(struct pod_watch *watch)
{
	pod_watch_stop(watch);
	json_decref(take_pointer(&watch->pod));
}

static void set_state(struct pod_watch *watch, json_t *pod, bool is_deleted)
{
	json_decref(watch->pod);
	watch->pod = json_incref(pod);
	watch->is_deleted = is_deleted;
}

/* kubectl exits with 0 when the server, a proxy or its own timeout ends the watch. */
static int handle_exit(struct pod_watch *watch, struct vitro_error *err)
{
	const int status = subprocess_wait(&watch->watcher, clock_after_ms(EXIT_MS), err);
	char errors[2048];
	ssize_t got = pread(watch->errors, errors, sizeof(errors) - 1, 0);

	pod_watch_stop(watch);
	if (status <= 0)
		return status;
	while (got > 0 && errors[got - 1] == '\n')
		got--;
	if (got > 0 && status < 128) {
		errors[got] = '\0';
		return kubectl_report(errors, err);
	}
	return error_set_fault(
		error_set(err, VITRO_E_TRANSPORT,
			  "the connection to the cluster was cut before the pod ran"),
		FAULT_LOST, err);
}

static int read_events(struct pod_watch *watch, struct vitro_error *err)
{
	struct line line;

	if (line_reader_fill(&watch->events) < 0)
		return error_from_errno(err, "cannot read the pod's status from kubectl");
	if (watch->events.has_ended)
		return handle_exit(watch, err);
	while (line_reader_take(&watch->events, &line)) {
		json_auto_t *event = json_read(line.text, line.size, JSON_ALLOW_NUL, NULL);
		const char *type = text_at(event, "type");

		if (!member(event, "object.metadata"))
			return error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					 "cannot parse the pod's status from kubectl");
		/* An ERROR event concerns the watch, not the pod, and the watch ends after it. */
		if (strcmp(type, "ERROR") != 0)
			set_state(watch, member(event, "object"), strcmp(type, "DELETED") == 0);
	}
	return 0;
}

int pod_watch_wait(struct pod_watch *watch, uint64_t deadline, struct vitro_error *err)
{
	if (watch->output < 0 && clock_now() >= watch->began_at + RESTART_INTERVAL)
		TRY(start_kubectl(watch, err));
	return wait_for_fd(watch->output, POLLIN, deadline) == 0 ? read_events(watch, err) : 0;
}

void pod_watch_refresh(struct pod_watch *watch)
{
	json_auto_t *pod = NULL;

	if (kubectl_call(watch->kubectl,
			 WORDS("get", "pod", watch->name, "--ignore-not-found", "--output=json"),
			 &pod, NULL) == 0)
		set_state(watch, pod, !pod);
}
