/* The batch workflow: each job is a line of JSON, and its record is the command's result. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "fs/path.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/accessors/spec.h"
#include "workflow/batch/job_line.h"
#include "workflow/scheduler/schedule.h"
#include "workflow/scheduler/scheduler.h"

#define MAX_SKIPPED_LINE (1U << 30)
#define MAX_BAD_LINES 1000
#define JOB_FILE_HINT "name a file with one JSON object on each line"

struct batch {
	const struct vitro_command *model;
	const struct vitro_cancel *cancel;
	struct strlist secrets;
	struct vitro_pool *pool;
	struct line_reader reader;
	struct run_settings settings;
	bool is_regular;
	bool has_good_line;
	unsigned bad_lines; /* in a row */
};

struct batch_job {
	uint64_t line;
	json_t *id;
	struct vitro_command *command; /* NULL if the line is bad */
	struct vitro_error error;
};

static void free_job(void *data)
{
	struct batch_job *job = data;

	json_decref(job->id);
	vitro_command_free(job->command);
	free(job);
}

static json_t *masked_id(const struct batch *batch, json_t *id)
{
	AUTO(mask_release) struct mask mask = { .secrets = &batch->secrets };
	AUTO_BUFFER struct buffer text = { 0 };

	if (!json_is_string(id) || batch->secrets.count == 0)
		return id ? json_incref(id) : json_null();
	if (mask_feed(&mask, json_string_value(id), json_string_length(id), true, &text) < 0)
		return NULL;
	return json_bytes(text.data, text.size);
}

static void describe_bad_line(const struct batch *batch, struct batch_job *job)
{
	const struct vitro_error error = job->error;

	error_describe(&job->error, error.code == VITRO_E_USAGE ? VITRO_E_BAD_INPUT : error.code, 0,
		       "line %" PRIu64 ": %s", job->line, error.message);
	error_hint(&job->error, "%s", error.hint);
	errno = 0;
	mask_error(&batch->secrets, &job->error);
	if (errno == ENOMEM)
		error_describe(&job->error, VITRO_E_IO, 0, "out of memory");
	vitro_command_free(take_pointer(&job->command));
}

/* Fails only if memory runs out. */
static int fill_job(const struct batch *batch, const struct line *line, struct batch_job *job)
{
	AUTO_JSON json_t *parsed = NULL;

	job->line = line->number;
	job->command = vitro_command_copy(batch->model);
	if (!job->command)
		return -1;
	vitro_command_set_cancel(job->command, batch->cancel);
	if (job_line_parse(line, &parsed, &job->error) < 0 ||
	    job_line_apply(parsed, job->command, &job->error) < 0)
		describe_bad_line(batch, job);
	job->id = masked_id(batch, job_line_id(parsed));
	return job->id && job->error.code != VITRO_E_IO ? 0 : -1;
}

static struct line_reader job_reader(int fd, int stop_fd)
{
	return (struct line_reader){ fd, stop_fd, .longest = MAX_JOB_LINE,
				     .most_skipped = MAX_SKIPPED_LINE };
}

static int cannot_read(const struct line_reader *reader, struct vitro_error *err)
{
	if (errno == EFBIG)
		return with_hint(error_set(err, VITRO_E_TOO_LARGE,
					   "cannot read the jobs: line %" PRIu64
					   " has no end in its first %" PRIu64 " MiB",
					   reader->number + 1, reader->skipped >> 20),
				 err, JOB_FILE_HINT);
	if (errno == ENODATA)
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "cannot read the jobs: a million lines in a row are blank"),
			err, JOB_FILE_HINT);
	return error_from_errno(err, "cannot read the jobs");
}

/* Each bad line gets a record, so an endless stream of them would fill the disk. */
static int check_bad_lines(const struct batch *batch, struct vitro_error *err)
{
	if (batch->bad_lines < MAX_BAD_LINES || (batch->is_regular && batch->has_good_line))
		return 0;
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "stopped reading at line %" PRIu64
				   ": %d lines in a row are not jobs",
				   batch->reader.number, MAX_BAD_LINES),
			 err, JOB_FILE_HINT);
}

static int next_job(void *context, struct job *next, struct vitro_error *err)
{
	struct batch *batch = context;
	struct batch_job *job;
	struct line line;
	int found = line_reader_next(&batch->reader, &line);

	if (found <= 0)
		return found < 0 ? cannot_read(&batch->reader, err) : 0;
	TRY(check_bad_lines(batch, err));
	job = calloc(1, sizeof(*job));
	if (!job)
		return error_no_memory(err);
	if (fill_job(batch, &line, job) < 0) {
		free_job(job);
		return error_no_memory(err);
	}
	batch->has_good_line |= job->command != NULL;
	batch->bad_lines = job->command ? 0 : batch->bad_lines + 1;
	*next = (struct job){ job, digest_add(DIGEST_START, line.text, line.size) };
	return 1;
}

static json_t *identify_job(void *context, void *data)
{
	const struct batch_job *job = data;

	(void)context;
	return json_pack("{sO sI}", "id", job->id, "line", (json_int_t)job->line);
}

static int run_job(void *context, void *data, json_t **record, struct vitro_error *err)
{
	const struct batch *batch = context;
	const struct batch_job *job = data;
	AUTO_JSON json_t *report = NULL;
	struct vitro_result *result;

	if (!job->command)
		return error_copy(err, &job->error);
	TRY(vitro_pool_run(batch->pool, job->command, &result, err));
	report = result_to_json(result);
	vitro_result_free(result);
	*record = identify_job(context, data);
	return json_object_update(*record, report) < 0 ? error_no_memory(err) : 0;
}

/* Counts the jobs in a seekable file, and restores its offset. */
static int count_jobs(int fd, uint64_t *count, struct vitro_error *err)
{
	AUTO_LINE_READER struct line_reader reader = job_reader(fd, -1);
	const off_t start = lseek(fd, 0, SEEK_CUR);
	struct line line;

	while (line_reader_next(&reader, &line) > 0)
		++*count;
	return lseek(fd, start, SEEK_SET) < 0 ? error_from_errno(err, "cannot read the jobs") : 0;
}

static int check_jobs(int fd, const struct stat *jobs, const struct vitro_schedule *schedule,
		      uint64_t *count, struct vitro_error *err)
{
	struct stat results;

	if (S_ISDIR(jobs->st_mode))
		return error_set(err, VITRO_E_BAD_INPUT, "the jobs are a directory, not a file");
	if (!schedule || !S_ISREG(jobs->st_mode))
		return 0;
	if (schedule->results && stat(schedule->results, &results) == 0 &&
	    is_same_file(&results, jobs))
		return error_set(err, VITRO_E_USAGE, "%s cannot hold both the jobs and the results",
				 schedule->results);
	return schedule->progress ? count_jobs(fd, count, err) : 0;
}

static void release_batch(struct batch *batch)
{
	strlist_release(&batch->secrets);
	line_reader_release(&batch->reader);
	run_settings_release(&batch->settings);
}

int vitro_batch_run(const struct vitro_spec *spec, const struct vitro_command *model, int jobs_fd,
		    const struct vitro_schedule *schedule, struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO(release_batch) struct batch batch = { .model = model };
	AUTO_SCHEDULER struct scheduler *scheduler = NULL;
	struct workflow workflow = {
		.schema = "vitro.result/1",
		.context = &batch,
		.max_output = command_max_output(model),
		.next = next_job,
		.run = run_job,
		.identify = identify_job,
		.free_job = free_job,
	};
	struct stat jobs;

	if (fstat(jobs_fd, &jobs) < 0)
		return error_with_errno(err, VITRO_E_USAGE, "cannot read the jobs");
	batch.is_regular = S_ISREG(jobs.st_mode);
	if (collect_env_values(&batch.secrets, command_secret_env(model)) < 0)
		return error_no_memory(err);
	TRY(check_jobs(jobs_fd, &jobs, schedule, &workflow.total, err));
	TRY(scheduler_new(schedule, command_cancel(model), &scheduler, err));
	TRY(scheduler_add_pool(scheduler, spec, model, &batch.pool, err));
	if (schedule && schedule->results) {
		/*
		 * Jobs are compared one by one, so the job file is left out of the digests and can
		 * be extended.
		 */
		if (tree_reader_ignore(&batch.settings.files, &jobs) < 0)
			return error_no_memory(err);
		TRY(run_settings_collect(&batch.settings, spec, model, batch.pool, schedule, err));
		workflow.settings = &batch.settings;
	}
	batch.cancel = scheduler_cancel(scheduler);
	batch.reader = job_reader(jobs_fd, batch.cancel->fd);
	return scheduler_run(scheduler, &workflow, err);
}
