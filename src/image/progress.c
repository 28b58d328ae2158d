#include "image/progress.h"

#include <stdio.h>

#include "base/call_scope.h"

static void report(struct progress_tracker *tracker)
{
	tracker->next_report = clock_now() + PROGRESS_INTERVAL;
	if (!call_progress(tracker->progress, tracker->context, tracker->activity,
			   tracker->work / tracker->passes, tracker->total))
		tracker->cancelled = true;
}

void progress_tracker_begin(struct progress_tracker *tracker, const char *verb, const char *name,
			    uint64_t total, unsigned passes)
{
	snprintf(tracker->activity, sizeof(tracker->activity), "%s %s", verb, name);
	tracker->total = total;
	tracker->passes = passes;
	tracker->work = 0;
	if (tracker->progress)
		report(tracker);
}

static bool reports_here(const struct progress_tracker *tracker)
{
	return tracker->progress && pthread_equal(pthread_self(), tracker->owner) &&
	       tracker->passes > 0;
}

int progress_tracker_add(struct progress_tracker *tracker, uint64_t bytes, struct vitro_error *err)
{
	tracker->work += bytes;
	TRY(call_check_cancel(err));
	if (reports_here(tracker) && clock_now() >= tracker->next_report)
		report(tracker);
	return tracker->cancelled ? error_set(err, VITRO_E_CANCELLED, "the operation was cancelled")
				  : 0;
}

void progress_tracker_finish(struct progress_tracker *tracker)
{
	if (reports_here(tracker))
		call_progress(tracker->progress, tracker->context, NULL,
			      tracker->work / tracker->passes, tracker->total);
}
