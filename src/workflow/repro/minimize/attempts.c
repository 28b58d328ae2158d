#include "workflow/repro/minimize/attempts.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread_pool.h"
#include "sandbox/accessors/command.h"
#include "workflow/repro/parse/dedup_token.h"
#include "workflow/repro/series.h"
#include "workflow/repro/service.h"

struct attempt_list {
	const struct repro_target *target;
	uint64_t token;
	struct attempt *attempts;
	atomic_size_t next;
};

/* Returns 1 if it crashed with the token. */
static int run_once(const struct attempt_list *list, struct attempt *attempt)
{
	const struct slice input = { buffer_text(&attempt->input), attempt->input.size };
	struct repro_target target = *list->target;
	AUTO_SERIES struct series series = { 0 };
	const int status = series_run(&target, input, &series, &attempt->failure);
	const struct judged_trial *run = &series.worst;
	int64_t wall;

	service_stop(&target);
	/* The input may be what ended the sandbox, and that is not the same crash. */
	if (status < 0)
		return attempt->failure.fault == FAULT_LOST ? 0 : status;
	if (run->verdict.status != STATUS_CRASH || dedup_token(&run->verdict.report) != list->token)
		return 0;
	wall = run->trial.result ? vitro_result_usage(run->trial.result, VITRO_WALL_NS) : 0;
	if (wall > (int64_t)attempt->longest_ns)
		attempt->longest_ns = (uint64_t)wall;
	return 1;
}

static void run_next(void *context)
{
	struct attempt_list *list = context;
	struct attempt *attempt = &list->attempts[atomic_fetch_add(&list->next, 1)];
	unsigned misses = 0;

	while (!attempt_has_succeeded(attempt) && misses < attempt->runs_allowed &&
	       !cancel_has_fired(command_cancel(list->target->command))) {
		attempt->status = run_once(list, attempt);
		if (attempt->status < 0)
			return;
		attempt->runs++;
		attempt->crashes += attempt->status;
		misses = attempt->status ? 0 : misses + 1;
	}
}

int attempts_run(const struct repro_target *target, uint64_t token, struct attempt *attempts,
		 size_t count, size_t parallel, struct vitro_error *err)
{
	struct attempt_list list = { .target = target, .token = token, .attempts = attempts };
	struct thread_pool threads;
	int status = 0;

	thread_pool_init(&threads, parallel, run_next, &list);
	for (size_t i = 0; i < count && status == 0; i++)
		if (thread_pool_submit(&threads) < 0)
			status = error_from_errno(err, "cannot start a thread");
	thread_pool_release(&threads);
	for (size_t i = 0; i < count && status == 0; i++)
		if (attempts[i].status < 0)
			status = error_copy(err, &attempts[i].failure);
	return status;
}
