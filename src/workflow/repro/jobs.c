/* Runs many inputs as scheduler jobs. */
#include <inttypes.h>
#include <stdio.h>

#include "base/fnv.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "workflow/repro/corpus.h"
#include "workflow/repro/minimize/groups.h"
#include "workflow/repro/programs.h"
#include "workflow/repro/read_ahead.h"
#include "workflow/repro/service.h"
#include "workflow/repro/session.h"
#include "workflow/repro/summary.h"
#include "workflow/scheduler/schedule.h"
#include "json/members.h"

/* These bits of a job's digest identify the program and options. The rest identify its input. */
#define OPTIONS_DIGEST_BITS (UINT64_C(0xffffff) << 40)

struct repro_jobs {
	struct session session;
	struct corpus corpus;
	struct read_ahead ahead;
	struct repro_summary summary;
	struct run_settings settings;
	size_t total;
	size_t next;
	uint64_t digest;	 /* of the program and options */
	uint64_t literal_digest; /* the same, but of the images' names as they were typed */
	char programs[17];	 /* digest of the build, if there is a results file */
};

struct input {
	const char *name; /* NULL if there is no input */
	size_t index;
	struct buffer bytes;
	struct vitro_error *failure; /* set if it could not be read */
};

static void repro_jobs_release(struct repro_jobs *jobs)
{
	session_release(&jobs->session);
	read_ahead_release(&jobs->ahead);
	corpus_release(&jobs->corpus);
	repro_summary_release(&jobs->summary);
	run_settings_release(&jobs->settings);
}

static void free_input(void *job)
{
	struct input *input = job;

	buffer_release(&input->bytes);
	vitro_error_free(input->failure);
	free(input);
}

static uint64_t digest_text(uint64_t digest, const char *text)
{
	return digest_add(digest, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Keeps a resumed run from mixing the records of different programs or options. */
static uint64_t digest_options(const struct vitro_repro *repro, const struct vitro_spec *spec,
			       const struct strlist *argv, bool is_literal)
{
	const char *image = spec_config(spec)->image, *fixed_image = repro->fixed_image;
	struct reference references[2];
	char numbers[128];
	uint64_t digest;

	if (!is_literal) {
		image = canonical_image_name(image, &references[0]);
		fixed_image = canonical_image_name(fixed_image, &references[1]);
	}
	snprintf(numbers, sizeof(numbers), "%u %u %u %d %d %" PRIu64, repro->delivery, repro->port,
		 repro->sanitizer, repro->detects_leaks, repro->trusts_stderr, repro->runs);
	digest = digest_text(DIGEST_START, numbers);
	for (size_t i = 0; i < argv->count; i++)
		digest = digest_text(digest, argv->items[i]);
	for (size_t i = 0; i < repro->expectation_count; i++)
		digest = digest_text(digest, repro->expectations[i].text);
	digest = digest_text(digest, image);
	digest = digest_text(digest, spec_config(spec)->rootfs);
	digest = digest_text(digest, repro->poc_path);
	digest = digest_text(digest, fixed_image);
	return digest_text(digest, repro->fixed_program);
}

static const char *name_at(const struct repro_jobs *jobs, size_t index)
{
	return index < jobs->corpus.count ? corpus_name(&jobs->corpus, index) : NULL;
}

static int next_input(void *context, struct job *job, struct vitro_error *err)
{
	struct repro_jobs *jobs = context;
	const size_t index = jobs->next;
	struct vitro_error failure;
	struct input *input;

	if (index == jobs->total)
		return 0;
	input = calloc(1, sizeof(*input));
	if (!input)
		return error_no_memory(err);
	jobs->next++;
	input->index = index;
	input->name = name_at(jobs, index);
	if (input->name &&
	    corpus_read(&jobs->corpus, index, cancel_poll_fd(command_cancel(jobs->session.command)),
			&input->bytes, &failure) < 0) {
		buffer_release(&input->bytes);
		input->failure = vitro_error_new();
		if (!input->failure) {
			free_input(input);
			return error_no_memory(err);
		}
		error_copy(input->failure, &failure);
	} else if (jobs->session.target.repro->minimize_directory &&
		   corpus_keep(&jobs->corpus, index, &input->bytes) < 0) {
		free_input(input);
		return error_no_memory(err);
	}
	job->data = input;
	job->digest = digest_add(digest_text(jobs->digest, input->name), buffer_text(&input->bytes),
				 input->bytes.size);
	job->digest = (jobs->digest & OPTIONS_DIGEST_BITS) | (job->digest & ~OPTIONS_DIGEST_BITS);
	return 1;
}

/* With a fix, every input has a server of its own, so there is no doubt about which killed it. */
static int try_input(struct repro_jobs *jobs, const struct input *input, json_t **record,
		     struct vitro_error *err)
{
	const struct slice bytes = { buffer_text(&input->bytes), input->bytes.size };
	struct session *session = &jobs->session;
	AUTO_SERIES struct series series = { 0 };

	if (!session->target.repro->port || repro_has_fix(session->target.repro))
		return session_try(session, input->name, bytes, record, err);
	TRY(read_ahead_take(&jobs->ahead, &session->target, &jobs->corpus, input->index, bytes,
			    &series, err));
	return session_record(session, input->name, bytes, &series, record, err);
}

static int run_input(void *context, void *job, json_t **record, struct vitro_error *err)
{
	struct repro_jobs *jobs = context;
	const struct input *input = job;

	if (input->failure)
		return error_copy(err, input->failure);
	TRY(try_input(jobs, input, record, err));
	if (jobs->programs[0] &&
	    json_object_set_new(*record, "programs_digest", json_string(jobs->programs)) < 0)
		return error_no_memory(err);
	return 0;
}

static json_t *identify(void *context, void *job)
{
	(void)context;
	return input_to_json(((const struct input *)job)->name);
}

static bool has_options(const json_t *record, uint64_t digest)
{
	return !((strtoull(text_at(record, "job.digest"), NULL, 16) ^ digest) &
		 OPTIONS_DIGEST_BITS);
}

/*
 * The scheduler compares a job with its record only on reaching it. By then the inputs before it
 * have run, and the file would hold records that neither command can resume.
 */
static int check_record(const struct repro_jobs *jobs, const json_t *record,
			struct vitro_error *err)
{
	const json_int_t number = integer_at(record, "job.number");
	const char *programs = text_at(record, "programs_digest");
	AUTO_JSON json_t *own = input_to_json(name_at(jobs, (size_t)number - 1));

	if (!own)
		return error_no_memory(err);
	if (!has_options(record, jobs->digest))
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "the results are of another program, image or flags"),
				 err, "resume with the same command, or name a new results file");
	if (programs[0] && strcmp(programs, jobs->programs) != 0)
		return with_hint(
			error_set(
				err, VITRO_E_BAD_INPUT,
				"the results are of another build: the program, a file that comes with it or the image has changed"),
			err, "go back to that build, or name a new results file");
	if (!json_equal(member(own, "input"), member(record, "input")))
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "the inputs have changed: result %lld is of another file",
				  number),
			err, "put new inputs in a last --input, or name a new results file");
	return 0;
}

static int on_record(void *context, const json_t *record, struct vitro_error *err)
{
	struct repro_jobs *jobs = context;

	/* A job's digest covers names, so the spelling in the earlier records is kept. */
	if (jobs->summary.inputs == 0 && !has_options(record, jobs->digest) &&
	    has_options(record, jobs->literal_digest))
		jobs->digest = jobs->literal_digest;
	if (!member(record, "input_base64") &&
	    corpus_adopt_name(&jobs->corpus, (size_t)integer_at(record, "job.number") - 1,
			      text_at(record, "input")) < 0)
		return error_no_memory(err);
	TRY(check_record(jobs, record, err));
	return repro_summary_add(&jobs->summary, record) < 0 ? error_no_memory(err) : 0;
}

static int list_inputs(struct repro_jobs *jobs, const struct vitro_repro *repro,
		       const char *const *paths, struct vitro_error *err)
{
	const bool has_paths = paths && paths[0];

	jobs->total = 1;
	if (repro->delivery == VITRO_NO_INPUT)
		return has_paths ? error_set(err, VITRO_E_USAGE,
					     "--input and --no-input exclude each other")
				 : 0;
	if (!has_paths)
		return with_hint(error_set(err, VITRO_E_USAGE, "no input was given"), err,
				 "add --input FILE, or --no-input if the program needs none");
	for (size_t i = 0; paths[i]; i++)
		TRY(corpus_add(&jobs->corpus, paths[i], err));
	jobs->total = jobs->corpus.count;
	if (jobs->total == 0)
		return error_set(err, VITRO_E_BAD_INPUT, "%s holds no files", paths[0]);
	return 0;
}

static int digest_programs(struct repro_jobs *jobs, const struct vitro_spec *spec,
			   const struct vitro_command *command, struct vitro_error *err)
{
	uint64_t digest;

	TRY(programs_digest(jobs->session.target.repro, spec, command, &digest, err));
	snprintf(jobs->programs, sizeof(jobs->programs), "%016" PRIx64, digest);
	return 0;
}

static int add_own_flags(struct run_settings *settings, const struct vitro_repro *repro,
			 const struct strlist *argv)
{
	for (size_t i = 0; i < argv->count; i++)
		TRY(run_settings_add_text(settings, "program", argv->items[i]));
	for (size_t i = 0; i < repro->expectation_count; i++)
		TRY(run_settings_add_text(settings, "expect", repro->expectations[i].text));
	TRY(run_settings_add_text(settings, "poc-mount", repro->poc_path));
	TRY(run_settings_add_text(settings, "fixed-program", repro->fixed_program));
	TRY(run_settings_add_number(settings, "stdin", repro->delivery == VITRO_ON_STDIN));
	TRY(run_settings_add_number(settings, "no-input", repro->delivery == VITRO_NO_INPUT));
	TRY(run_settings_add_number(settings, "service", repro->port));
	TRY(run_settings_add_number(settings, "sanitizer", repro->sanitizer));
	TRY(run_settings_add_number(settings, "detect-leaks", repro->detects_leaks));
	TRY(run_settings_add_number(settings, "trust-stderr", repro->trusts_stderr));
	if (repro->linger_ms != DEFAULT_LINGER_MS)
		TRY(run_settings_add_number(settings, "linger", repro->linger_ms + 1));
	return run_settings_add_number(settings, "runs", repro->runs);
}

static int collect_settings(struct repro_jobs *jobs, const struct vitro_spec *spec,
			    const struct vitro_command *command,
			    const struct vitro_schedule *schedule, struct vitro_error *err)
{
	const struct repro_target *target = &jobs->session.target;
	struct run_settings *settings = &jobs->settings;

	/* Inputs are compared one by one, so that more can be added. */
	for (size_t i = 0; i < jobs->corpus.count; i++)
		if (tree_reader_ignore_path(&settings->files, name_at(jobs, i)) < 0)
			return error_no_memory(err);
	TRY(run_settings_collect(settings, spec, command, target->pool, schedule, err));
	if (add_own_flags(settings, target->repro, command_argv(command)) < 0)
		return error_no_memory(err);
	return run_settings_add_image(settings, "fixed-image", target->repro->fixed_image, err);
}

int vitro_repro_run_files(const struct vitro_repro *repro, const struct vitro_spec *spec,
			  const struct vitro_command *command, const char *const *paths,
			  const struct vitro_schedule *schedule, char **summary,
			  struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO(repro_jobs_release) struct repro_jobs jobs = { 0 };
	AUTO_SCHEDULER struct scheduler *scheduler = NULL;
	struct workflow workflow = {
		.schema = REPRO_SCHEMA,
		.context = &jobs,
		.next = next_input,
		.run = run_input,
		.identify = identify,
		.free_job = free_input,
		.note = on_record,
	};
	const struct minimize_request model = { .target = &jobs.session.target,
						.spec = spec,
						.cancel = command_cancel(command),
						.schedule = schedule };
	AUTO_JSON json_t *report = NULL;
	bool prestarts;
	int stopped;

	TRY(repro_check(repro, err));
	if (schedule && schedule->results)
		(void)stat(schedule->results, &jobs.corpus.left_out);
	TRY(list_inputs(&jobs, repro, paths, err));
	TRY(scheduler_new(schedule, command_cancel(command), &scheduler, err));
	workflow.total = jobs.total;
	jobs.digest = digest_options(repro, spec, command_argv(command), false);
	jobs.literal_digest = digest_options(repro, spec, command_argv(command), true);
	prestarts = !repro->port && (jobs.total > 1 || repro->runs > 1);
	if (repro->port || jobs.total == 1)
		scheduler_serialize(scheduler);
	TRY(session_open(&jobs.session, repro, spec, command, scheduler_cancel(scheduler),
			 prestarts ? scheduler : NULL, err));
	workflow.max_output = command_max_output(jobs.session.command);
	if (schedule && schedule->results) {
		TRY(digest_programs(&jobs, spec, command, err));
		TRY(collect_settings(&jobs, spec, command, schedule, err));
		workflow.settings = &jobs.settings;
	}
	/* A digest that was cut short must not be compared. */
	stopped = cancel_has_fired(command_cancel(command))
			  ? 1
			  : scheduler_run(scheduler, &workflow, err);
	/*
	 * A server uses the scheduler's cancel token, so it must stop before the scheduler is
	 * freed.
	 */
	service_stop(&jobs.session.target);
	service_stop(&jobs.session.fixed);
	TRY(stopped);
	report = repro_summary_to_json(&jobs.summary);
	if (report && !stopped && repro->minimize_directory)
		TRY(stopped = minimize_groups(&model, &jobs.corpus, report, err));
	TRY(json_report(take_pointer(&report), summary, err));
	return stopped;
}
