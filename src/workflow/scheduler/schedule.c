#include "workflow/scheduler/schedule.h"

#include <sched.h>

#include "base/text/set_text.h"

#define MAX_PARALLEL 1024

struct vitro_schedule schedule_defaults(void)
{
	cpu_set_t cpus;

	return (struct vitro_schedule){
		.parallel = sched_getaffinity(0, sizeof(cpus), &cpus) == 0
				    ? (size_t)CPU_COUNT(&cpus)
				    : 1,
	};
}

struct vitro_schedule *vitro_schedule_new(void)
{
	struct vitro_schedule *schedule = malloc(sizeof(*schedule));

	if (schedule)
		*schedule = schedule_defaults();
	return schedule;
}

void vitro_schedule_free(struct vitro_schedule *schedule)
{
	if (!schedule)
		return;
	free(schedule->results);
	strlist_release(&schedule->ignored);
	free(schedule);
}

int vitro_schedule_set_parallel(struct vitro_schedule *schedule, uint64_t jobs,
				struct vitro_error *err)
{
	if (jobs < 1 || jobs > MAX_PARALLEL)
		return error_set(err, VITRO_E_USAGE, "from 1 to %d jobs can run at a time",
				 MAX_PARALLEL);
	schedule->parallel = jobs;
	return 0;
}

int vitro_schedule_set_results(struct vitro_schedule *schedule, const char *path, bool resume,
			       struct vitro_error *err)
{
	if (!path[0])
		return error_set(err, VITRO_E_USAGE, "the name of the results file is empty");
	schedule->resume = resume;
	return set_text(&schedule->results, path, err);
}

int vitro_schedule_ignore_path(struct vitro_schedule *schedule, const char *path,
			       struct vitro_error *err)
{
	return strlist_add(&schedule->ignored, path) < 0 ? error_no_memory(err) : 0;
}

void vitro_schedule_set_receiver(struct vitro_schedule *schedule, vitro_receiver *receiver,
				 void *context)
{
	schedule->receiver = receiver;
	schedule->receiver_context = context;
}

void vitro_schedule_set_progress(struct vitro_schedule *schedule, vitro_progress *progress,
				 void *context)
{
	schedule->progress = progress;
	schedule->progress_context = context;
}
