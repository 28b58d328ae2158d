#include "workflow/repro/minimize/minimize.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/fnv.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "workflow/repro/minimize/attempts.h"
#include "workflow/repro/minimize/cuts.h"
#include "workflow/repro/minimize/output.h"

/* How often an input is run to measure its crash rate, and how often if one of those differs. */
#define RELIABLE_RUNS 5
#define FLAKY_RUNS 20
/* A cut can make a program hang. It is given this many times as long as the crash took. */
#define TIMEOUT_FACTOR 20
#define MIN_TIMEOUT_MS 5000

enum outcome { FINISHED, OUT_OF_TIME, INTERRUPTED, NOT_REPRODUCED, NO_TOKEN };

struct crash_rate {
	unsigned crashes;
	unsigned runs;
	uint64_t longest_ns;
};

struct minimizer {
	const struct minimize_request *request;
	struct vitro_repro options; /* borrows from the caller's */
	struct vitro_command *command;
	struct repro_target target;
	uint64_t token;
	size_t parallel;
	uint64_t deadline;

	struct attempt *attempts; /* there is room for `parallel` */
	size_t attempt_count;
	struct cut_cursor *cursors; /* where the list of cuts goes on after each attempt */
	json_t *rejected;	    /* a set of digests */
	unsigned runs_allowed;

	struct buffer best;
	struct minimized_file file;
	struct crash_rate before, after;
	uint64_t runs;
	enum outcome outcome;
};

static void clear_attempts(struct minimizer *minimizer)
{
	for (; minimizer->attempt_count > 0; minimizer->attempt_count--)
		buffer_release(&minimizer->attempts[minimizer->attempt_count - 1].input);
}

static void minimizer_release(struct minimizer *minimizer)
{
	clear_attempts(minimizer);
	free(minimizer->attempts);
	free(minimizer->cursors);
	json_decref(minimizer->rejected);
	buffer_release(&minimizer->best);
	free(minimizer->file.path);
	vitro_command_free(minimizer->command);
}

static int add_attempt(struct minimizer *minimizer, struct cut cut, unsigned crashes, unsigned runs)
{
	struct attempt *attempt = &minimizer->attempts[minimizer->attempt_count++];
	const char *best = buffer_text(&minimizer->best);

	*attempt = (struct attempt){ .crashes_wanted = crashes, .runs_allowed = runs };
	TRY(buffer_append(&attempt->input, best, cut.start));
	return buffer_append(&attempt->input, best + cut.end, minimizer->best.size - cut.end);
}

static bool is_interrupted(struct minimizer *minimizer)
{
	const struct minimize_request *request = minimizer->request;
	const struct vitro_schedule *schedule = request->schedule;
	char activity[64];

	snprintf(activity, sizeof(activity), "minimizing, at %zu bytes", minimizer->best.size);
	if (cancel_has_fired(request->cancel) ||
	    (schedule && schedule->progress &&
	     !call_progress(schedule->progress, schedule->progress_context, activity,
			    minimizer->runs, 0)))
		minimizer->outcome = INTERRUPTED;
	return minimizer->outcome == INTERRUPTED;
}

/* Ctrl-C also kills an engine's client, so an error after it is no failure. */
static int run_attempts(struct minimizer *minimizer, struct vitro_error *err)
{
	const int status = attempts_run(&minimizer->target, minimizer->token, minimizer->attempts,
					minimizer->attempt_count, minimizer->parallel, err);

	for (size_t i = 0; i < minimizer->attempt_count; i++)
		minimizer->runs += minimizer->attempts[i].runs;
	return is_interrupted(minimizer) ? 0 : status;
}

static int add_runs(struct minimizer *minimizer, unsigned total, struct crash_rate *rate,
		    struct vitro_error *err)
{
	while (rate->runs < total && minimizer->outcome != INTERRUPTED) {
		clear_attempts(minimizer);
		while (minimizer->attempt_count < minimizer->parallel &&
		       rate->runs + minimizer->attempt_count < total)
			if (add_attempt(minimizer, (struct cut){ 0 }, 1, 1) < 0)
				return error_no_memory(err);
		TRY(run_attempts(minimizer, err));
		for (size_t i = 0; i < minimizer->attempt_count; i++) {
			const struct attempt *attempt = &minimizer->attempts[i];

			rate->runs++;
			rate->crashes += attempt->crashes;
			if (attempt->longest_ns > rate->longest_ns)
				rate->longest_ns = attempt->longest_ns;
		}
	}
	return 0;
}

/* Runs the best input so far. The rate stays empty after an interruption. */
static int measure(struct minimizer *minimizer, struct crash_rate *rate, struct vitro_error *err)
{
	TRY(add_runs(minimizer, RELIABLE_RUNS, rate, err));
	if (rate->crashes < rate->runs)
		TRY(add_runs(minimizer, FLAKY_RUNS, rate, err));
	if (minimizer->outcome == INTERRUPTED)
		*rate = (struct crash_rate){ 0 };
	return 0;
}

/* Most cuts do not crash a server, and need no watching if the crash comes at once. */
static int skip_linger_if_possible(struct minimizer *minimizer, struct vitro_error *err)
{
	struct crash_rate rate = { 0 };

	minimizer->target.linger_ms = 0;
	TRY(add_runs(minimizer, RELIABLE_RUNS, &rate, err));
	if (rate.crashes < rate.runs)
		minimizer->target.linger_ms = minimizer->options.linger_ms;
	return 0;
}

static int adapt_to_crash(struct minimizer *minimizer, struct vitro_error *err)
{
	const struct crash_rate *rate = &minimizer->before;
	const uint64_t timeout = MIN_TIMEOUT_MS + TIMEOUT_FACTOR * rate->longest_ns / MILLISECOND;
	/* After three times the mean wait, a crash has been missed with a chance of 5%. */
	const unsigned tries = 3 * rate->runs / rate->crashes;

	minimizer->runs_allowed = rate->crashes == rate->runs ? 1 : tries;
	if (minimizer->options.port)
		TRY(skip_linger_if_possible(minimizer, err));
	if (minimizer->target.timeout_ms && minimizer->target.timeout_ms < timeout)
		return 0;
	minimizer->target.timeout_ms = timeout;
	return minimizer->options.port
		       ? 0
		       : vitro_command_set_timeout(minimizer->command, timeout, err);
}

struct digest_key {
	char text[17];
};

static struct digest_key key_of(const struct buffer *input)
{
	struct digest_key key;

	snprintf(key.text, sizeof(key.text), "%016" PRIx64,
		 digest_add(DIGEST_START, input->data, input->size));
	return key;
}

/* A cut must crash twice, so that luck does not replace the input with one that seldom does. */
static int list_attempts(struct minimizer *minimizer, struct cut_cursor cursor)
{
	const struct slice best = { buffer_text(&minimizer->best), minimizer->best.size };
	struct cut cut;

	clear_attempts(minimizer);
	while (minimizer->attempt_count < minimizer->parallel && cut_next(&cursor, best, &cut)) {
		struct buffer *input = &minimizer->attempts[minimizer->attempt_count].input;

		minimizer->cursors[minimizer->attempt_count] = cursor;
		TRY(add_attempt(minimizer, cut, 2, minimizer->runs_allowed));
		if (!json_object_get(minimizer->rejected, key_of(input).text))
			continue;
		buffer_release(input);
		minimizer->attempt_count--;
		/* A long run of one byte has very many cuts that give the same input. */
		if (clock_now() >= minimizer->deadline ||
		    cancel_has_fired(minimizer->request->cancel))
			return 1;
	}
	return 0;
}

static int keep_first_success(struct minimizer *minimizer, struct cut_cursor *cursor,
			      struct vitro_error *err)
{
	for (size_t i = 0; i < minimizer->attempt_count; i++) {
		struct attempt *attempt = &minimizer->attempts[i];
		const struct buffer larger = minimizer->best;

		*cursor = minimizer->cursors[i];
		if (attempt_has_succeeded(attempt)) {
			cursor->has_shrunk = true;
			minimizer->best = attempt->input;
			attempt->input = larger;
			return minimized_file_write(&minimizer->file, &minimizer->best, err);
		}
		if (json_object_set_new(minimizer->rejected, key_of(&attempt->input).text,
					json_true()) < 0)
			return error_no_memory(err);
	}
	return 0;
}

static int shrink(struct minimizer *minimizer, struct vitro_error *err)
{
	struct cut_cursor cursor = { 0 };

	while (!is_interrupted(minimizer)) {
		const int was_stopped = list_attempts(minimizer, cursor);

		if (was_stopped < 0)
			return error_no_memory(err);
		if (minimizer->attempt_count == 0 && !was_stopped)
			return 0;
		if (clock_now() >= minimizer->deadline) {
			minimizer->outcome = OUT_OF_TIME;
			return 0;
		}
		TRY(run_attempts(minimizer, err));
		TRY(keep_first_success(minimizer, &cursor, err));
	}
	return 0;
}

/* The result is measured as the user would run it, with the whole timeout. */
static int verify(struct minimizer *minimizer, struct vitro_error *err)
{
	const struct repro_target *given = minimizer->request->target;

	minimizer->target.linger_ms = minimizer->options.linger_ms;
	minimizer->target.timeout_ms = given->timeout_ms;
	TRY(vitro_command_set_timeout(minimizer->command, command_timeout_ms(given->command), err));
	TRY(measure(minimizer, &minimizer->after, err));
	if (minimizer->after.runs == 0 || minimizer->after.crashes > 0)
		return 0;
	minimizer->outcome = NOT_REPRODUCED;
	if (minimizer->file.path)
		unlink(minimizer->file.path);
	free(take_pointer(&minimizer->file.path));
	return 0;
}

static int run_steps(struct minimizer *minimizer, struct vitro_error *err)
{
	TRY(measure(minimizer, &minimizer->before, err));
	if (minimizer->outcome == INTERRUPTED)
		return 0;
	if (minimizer->before.crashes == 0) {
		minimizer->outcome = NOT_REPRODUCED;
		return 0;
	}
	TRY(minimized_file_write(&minimizer->file, &minimizer->best, err));
	TRY(adapt_to_crash(minimizer, err));
	TRY(shrink(minimizer, err));
	return verify(minimizer, err);
}

/* Servers can run side by side only if each has a network of its own. */
static int choose_parallel(struct minimizer *minimizer, struct vitro_error *err)
{
	const struct minimize_request *request = minimizer->request;
	const struct engine *engine;

	TRY(engine_find(spec_config(request->spec)->engine, &engine, err));
	minimizer->parallel =
		request->schedule ? request->schedule->parallel : schedule_defaults().parallel;
	if (spec_fixed_port(request->spec) ||
	    (minimizer->options.port && engine && !engine->is_isolated))
		minimizer->parallel = 1;
	return 0;
}

static int prepare(struct minimizer *minimizer, struct vitro_error *err)
{
	const struct minimize_request *request = minimizer->request;
	struct vitro_repro *options = &minimizer->options;

	*options = *request->target->repro;
	options->runs = 1;
	TRY(choose_parallel(minimizer, err));
	minimizer->command = vitro_command_copy(request->target->command);
	minimizer->attempts = calloc(minimizer->parallel, sizeof(*minimizer->attempts));
	minimizer->cursors = calloc(minimizer->parallel, sizeof(*minimizer->cursors));
	minimizer->rejected = json_object();
	if (!minimizer->command || !minimizer->attempts || !minimizer->cursors ||
	    !minimizer->rejected ||
	    buffer_append(&minimizer->best, request->input.at, request->input.size) < 0)
		return error_no_memory(err);
	vitro_command_set_cancel(minimizer->command, request->cancel);
	minimizer->target = *request->target;
	minimizer->target.repro = options;
	minimizer->target.command = minimizer->command;
	minimizer->target.linger_ms = options->linger_ms;
	minimizer->token = strtoull(request->token, NULL, 16);
	minimizer->deadline = options->minimize_ms ? clock_after_ms(options->minimize_ms) : NEVER;
	minimizer->file =
		(struct minimized_file){ options->minimize_directory, request->name, NULL };
	return 0;
}

static json_t *rate_to_json(const struct crash_rate *rate)
{
	return rate->runs
		       ? json_pack("{si si}", "total", (int)rate->runs, "crash", (int)rate->crashes)
		       : json_null();
}

static json_t *minimizer_to_json(const struct minimizer *minimizer)
{
	static const char *const outcomes[] = { "finished", "timeout", "interrupted",
						"not_reproduced", "no_token" };
	const char *path = minimizer->file.path;

	return json_pack("{ss so so sI so so}", "outcome", outcomes[minimizer->outcome], "path",
			 json_text_or_null(path), "bytes",
			 json_integer_or_null(path ? (int64_t)minimizer->best.size : -1), "runs",
			 (json_int_t)minimizer->runs, "before", rate_to_json(&minimizer->before),
			 "after", rate_to_json(&minimizer->after));
}

int minimize(const struct minimize_request *request, json_t **minimized, struct vitro_error *err)
{
	AUTO(minimizer_release) struct minimizer minimizer = { .request = request };
	const struct vitro_schedule *schedule = request->schedule;
	int status = prepare(&minimizer, err);

	/* Without a token, any other crash would pass for this one. */
	if (!request->token[0])
		minimizer.outcome = NO_TOKEN;
	else if (status == 0)
		status = run_steps(&minimizer, err);
	if (schedule && schedule->progress)
		call_progress(schedule->progress, schedule->progress_context, NULL, minimizer.runs,
			      0);
	if (status < 0 && minimizer.file.path)
		return with_hint(status, err, "the smallest input so far is in %s",
				 minimizer.file.path);
	TRY(status);
	*minimized = minimizer_to_json(&minimizer);
	return *minimized ? minimizer.outcome == INTERRUPTED : error_no_memory(err);
}
