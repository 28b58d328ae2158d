#include "init/pod/pod_failure.h"

#include <string.h>

#include "base/clock.h"
#include "init/container/client.h"

/* The kubelet looks at its containers once a second, and reports a little later. */
#define STATUS_TIMEOUT_MS 15000
#define POLL_INTERVAL (500 * MILLISECOND)

/* In the order of POD_STATUS_FORMAT. */
enum { NAME, DELETED_AT, DISRUPTION, POD_REASON, END_REASON, EXIT_CODE, MESSAGE, FIELD_COUNT };

#define set_failure(why, kind, ...) \
	(error_describe(why, VITRO_E_TRANSPORT, 0, __VA_ARGS__), (why)->fault = (kind), true)

static bool classify_status(const char *const field[FIELD_COUNT], struct vitro_error *why)
{
	const bool was_evicted = strcmp(field[POD_REASON], "Evicted") == 0;

	/* The reason alone is also given when only a child was killed, at any time before. */
	if (strcmp(field[END_REASON], "OOMKilled") == 0 && strcmp(field[EXIT_CODE], "137") == 0)
		return set_failure(why, FAULT_OOM,
				   "the pod's container was killed for its memory use");
	if (strcmp(field[POD_REASON], "DeadlineExceeded") == 0)
		return set_failure(why, FAULT_PLAIN, "the pod reached its activeDeadlineSeconds");
	/* The pod exceeded its own limits, so a retry would fail in the same way. */
	if (was_evicted && strstr(field[MESSAGE], "exceed") && strstr(field[MESSAGE], " limit"))
		return set_failure(why, FAULT_PLAIN, "the pod was evicted: %s", field[MESSAGE]);
	if (field[DISRUPTION][0] || field[POD_REASON][0])
		return set_failure(why, FAULT_LOST, "the pod was evicted: %s",
				   field[MESSAGE][0]	  ? field[MESSAGE]
				   : field[DISRUPTION][0] ? field[DISRUPTION]
							  : field[POD_REASON]);
	if (!field[NAME][0] || field[DELETED_AT][0])
		return set_failure(why, FAULT_LOST, "the pod was deleted");
	/* That is how the supervisor ends when its stream does. */
	if (strcmp(field[EXIT_CODE], "0") == 0)
		return set_failure(why, FAULT_LOST, "the connection to the pod was cut");
	if (field[EXIT_CODE][0])
		return set_failure(why, FAULT_PLAIN,
				   "the pod's supervisor ended with status %s (%s)",
				   field[EXIT_CODE], field[END_REASON]);
	return false;
}

bool pod_failure_check(const struct container_plan *plan, struct vitro_error *why)
{
	AUTO_BUFFER struct buffer answer = { 0 };
	const char *field[FIELD_COUNT];
	char *rest;

	if (!client_run(plan, &plan->status_query, &answer))
		return false;
	rest = answer.data;
	for (int i = 0; i < FIELD_COUNT; i++)
		field[i] = rest ? strsep(&rest, i == MESSAGE ? "" : "|") : "";
	return classify_status(field, why);
}

void pod_failure_await(const struct container_plan *plan, struct vitro_error *why)
{
	const uint64_t deadline = clock_after_ms(STATUS_TIMEOUT_MS);

	while (!pod_failure_check(plan, why)) {
		if (clock_now() >= deadline) {
			(void)set_failure(why, FAULT_LOST, "the connection to the pod was cut");
			return;
		}
		clock_sleep(POLL_INTERVAL);
	}
}
