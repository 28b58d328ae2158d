/* The scheduler's answer to each kind of fault, with a workflow that needs no sandbox. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/clock.h"
#include "workflow/scheduler/scheduler.h"

enum { JOBS = 40, PARALLEL = 4 };

struct trial {
	/* Every job from `first_faulty` to `last_faulty` fails so, this many times. */
	enum fault fault;
	int first_faulty;
	int last_faulty;
	int failures;
	int quota; /* 0 for none */

	int read;
	int runs[JOBS + 1];
	atomic_int running;
	atomic_int refusals;

	pthread_t caller;
	int stop_after;
	int received;
	int records[JOBS + 1];
	int attempts[JOBS + 1];
	bool is_error[JOBS + 1];
	struct vitro_error err;
};

static int next(void *context, struct job *job, struct vitro_error *err)
{
	struct trial *trial = context;

	(void)err;
	if (trial->read == JOBS)
		return 0;
	job->data = &trial->runs[++trial->read];
	return 1;
}

static int fail_with(enum fault fault, struct vitro_error *err)
{
	error_describe(err, VITRO_E_TRANSPORT, 0, "it went wrong");
	err->fault = fault;
	return VITRO_E_TRANSPORT;
}

/* The first to get room keeps it until another has been refused. */
static bool use_quota(struct trial *trial)
{
	const bool has_room = ++trial->running <= trial->quota;

	trial->refusals += !has_room;
	while (!trial->refusals)
		clock_sleep(MILLISECOND);
	trial->running--;
	return has_room;
}

static int run(void *context, void *job, json_t **record, struct vitro_error *err)
{
	struct trial *trial = context;
	int *runs = job;
	const int number = (int)(runs - trial->runs);

	if (trial->quota && !use_quota(trial))
		return fail_with(FAULT_BUSY, err);
	if (++*runs <= trial->failures && number >= trial->first_faulty &&
	    number <= trial->last_faulty)
		return fail_with(trial->fault, err);
	*record = json_pack("{ss}", "schema", "vitro.trial/1");
	return 0;
}

static json_t *identify(void *context, void *job)
{
	(void)context, (void)job;
	return json_object();
}

static void free_job(void *job)
{
	(void)job;
}

static bool receive(void *context, const char *json, bool is_earlier)
{
	AUTO_JSON json_t *record = json_loads(json, 0, NULL);
	struct trial *trial = context;
	int number, attempts;

	assert_false(is_earlier);
	assert_true(pthread_equal(pthread_self(), trial->caller));
	assert_int_equal(
		json_unpack(record, "{s{si si}}", "job", "number", &number, "attempts", &attempts),
		0);
	trial->records[number]++;
	trial->attempts[number] = attempts;
	trial->is_error[number] = json_object_get(record, "error") != NULL;
	return ++trial->received != trial->stop_after;
}

static int hold(struct trial *trial)
{
	const struct workflow workflow = {
		.schema = "vitro.trial/1",
		.context = trial,
		.next = next,
		.run = run,
		.identify = identify,
		.free_job = free_job,
	};
	struct vitro_schedule *schedule = vitro_schedule_new();
	struct scheduler *scheduler;
	int status;

	trial->caller = pthread_self();
	assert_int_equal(vitro_schedule_set_parallel(schedule, PARALLEL, NULL), 0);
	vitro_schedule_set_receiver(schedule, receive, trial);
	assert_int_equal(scheduler_new(schedule, NULL, &scheduler, NULL), 0);
	status = scheduler_run(scheduler, &workflow, &trial->err);
	scheduler_free(&scheduler);
	vitro_schedule_free(schedule);
	return status;
}

/* Job 7 is the one to look at. All the others must have gone well at the first attempt. */
static void check_seventh(struct trial *trial, int attempts, bool is_error)
{
	trial->first_faulty = trial->last_faulty = 7;
	assert_int_equal(hold(trial), 0);
	for (int i = 1; i <= JOBS; i++) {
		assert_int_equal(trial->records[i], 1);
		assert_int_equal(trial->attempts[i], i == 7 ? attempts : 1);
		assert_int_equal(trial->is_error[i], i == 7 && is_error);
	}
}

static void a_plain_failure_is_recorded_and_not_repeated(void **state)
{
	struct trial trial = { .fault = FAULT_PLAIN, .failures = 1 };

	(void)state;
	check_seventh(&trial, 1, true);
	assert_int_equal(trial.runs[7], 1);
}

static void a_job_whose_sandbox_was_lost_is_run_again_and_says_so(void **state)
{
	(void)state;
	check_seventh(&(struct trial){ .fault = FAULT_LOST, .failures = 1 }, 2, false);
}

static void a_job_that_always_loses_its_sandbox_ends_as_an_error(void **state)
{
	struct trial trial = { .fault = FAULT_LOST, .failures = 1000 };

	(void)state;
	check_seventh(&trial, 3, true);
	assert_int_equal(trial.runs[7], 3);
}

static void a_refusal_for_want_of_room_is_no_attempt(void **state)
{
	(void)state;
	check_seventh(&(struct trial){ .fault = FAULT_BUSY, .failures = 3 }, 1, false);
}

static void a_quota_below_the_number_of_workers_only_slows_the_run(void **state)
{
	struct trial trial = { .quota = 1 };

	(void)state;
	check_seventh(&trial, 1, false);
	assert_true(trial.refusals > 0);
}

static void a_shared_failure_ends_the_run_at_once(void **state)
{
	struct trial trial = { .fault = FAULT_SHARED, .last_faulty = JOBS, .failures = 1 };

	(void)state;
	assert_int_equal(hold(&trial), VITRO_E_TRANSPORT);
	assert_string_equal(trial.err.message, "it went wrong");
	assert_int_equal(trial.received, 0);
	assert_in_range(trial.read, 1, 2 * PARALLEL + 1);
}

static void jobs_are_read_only_a_little_ahead_of_a_receiver_that_stops(void **state)
{
	struct trial trial = { .stop_after = 2 };

	(void)state;
	assert_int_equal(hold(&trial), 1);
	assert_int_equal(trial.received, 2);
	assert_in_range(trial.read, 2, 2 + 3 * PARALLEL + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_plain_failure_is_recorded_and_not_repeated),
		cmocka_unit_test(a_job_whose_sandbox_was_lost_is_run_again_and_says_so),
		cmocka_unit_test(a_job_that_always_loses_its_sandbox_ends_as_an_error),
		cmocka_unit_test(a_refusal_for_want_of_room_is_no_attempt),
		cmocka_unit_test(a_quota_below_the_number_of_workers_only_slows_the_run),
		cmocka_unit_test(a_shared_failure_ends_the_run_at_once),
		cmocka_unit_test(jobs_are_read_only_a_little_ahead_of_a_receiver_that_stops),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
