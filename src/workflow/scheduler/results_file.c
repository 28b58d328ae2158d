#include "workflow/scheduler/results_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/sigpipe.h"
#include "base/text/line_reader.h"
#include "json/io.h"

#define RECORD_START "{\"schema\":\"vitro."
#define DIGEST_DIGITS 16
#define CHANGED_JOBS_HINT "go back to the jobs as they were, or name a new results file"

int results_file_open(struct results_file *results, const char *path, bool resume,
		      struct vitro_error *err)
{
	const int flags = (resume ? O_RDWR : O_WRONLY) | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
	struct stat st;

	results->path = path;
	results->fd = open(path, flags, 0666);
	if (results->fd < 0 || fstat(results->fd, &st) < 0)
		return error_from_path(err, "cannot open the results file %s", path);
	results->is_regular = S_ISREG(st.st_mode);
	if (!results->is_regular)
		return resume ? error_set(err, VITRO_E_USAGE,
					  "cannot resume from %s: it is not a regular file", path)
			      : 0;
	if (flock(results->fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
			       ? with_hint(error_set(err, VITRO_E_REFUSED,
						     "another run is writing to %s", path),
					   err, "wait for it to end, or name another file")
			       : error_from_errno(err, "cannot lock the results file %s", path);
	if (!resume && lseek(results->fd, 0, SEEK_END) != 0)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "%s is not empty, and results never replace a file",
					   path),
				 err, "add --resume to carry on with it, or remove it");
	return 0;
}

void results_file_close(struct results_file *results)
{
	/*
	 * Unlock explicitly: a child that another thread is starting may briefly hold the
	 * descriptor.
	 */
	if (results->is_regular)
		flock(results->fd, LOCK_UN);
	close_fd(&results->fd);
	free(take_pointer(&results->done));
}

json_t *results_file_stamp(json_t *record, struct job_mark job, unsigned attempts, json_t *settings)
{
	AUTO_JSON json_t *stamped = json_pack("{sO}", "schema", json_object_get(record, "schema"));
	/* All workers share `settings`, and json_incref() reads the count without a lock. */
	AUTO_JSON json_t *own_settings = json_deep_copy(settings);
	char digest[DIGEST_DIGITS + 1];

	snprintf(digest, sizeof(digest), "%016" PRIx64, job.digest);
	if ((settings && !own_settings) || json_object_update(stamped, record) < 0 ||
	    json_object_set_new(stamped, "job",
				json_pack("{sI ss si sO*}", "number", (json_int_t)job.number,
					  "digest", digest, "attempts", (int)attempts, "settings",
					  own_settings)) < 0)
		return NULL;
	return take_pointer(&stamped);
}

static int add_completed_job(struct results_file *results, json_t *record, const struct line *line,
			     const char *schema, struct vitro_error *err)
{
	const char *found = json_string_value(json_object_get(record, "schema")), *digest;
	struct job_mark *mark;
	json_int_t number;

	if (found && strcmp(found, schema) != 0 && strcmp(found, "vitro.error/1") != 0)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "%s, line %" PRIu64 ": it is a %.60s record, not %s",
					   results->path, line->number, found, schema),
				 err,
				 "resume with the command and the release that wrote the file");
	if (!found ||
	    json_unpack(record, "{s{sI ss}}", "job", "number", &number, "digest", &digest) ||
	    number < 1 || strspn(digest, "0123456789abcdef") != DIGEST_DIGITS)
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "%s, line %" PRIu64 ": it is not the record of a job",
				  results->path, line->number),
			err,
			"if this is the right file, delete that line: its job then runs again");
	mark = ARRAY_ADD(results->done, results->done_count);
	if (!mark)
		return error_no_memory(err);
	*mark = (struct job_mark){ (uint64_t)number, strtoull(digest, NULL, 16) };
	return 0;
}

/* After a power failure, data that had not reached the disk reads as zeros. */
static bool is_torn_record(const struct line *line, bool follows_records)
{
	const size_t size = strnlen(line->text, strlen(RECORD_START));

	return line->is_open && !line->is_too_long &&
	       strncmp(line->text, RECORD_START, size) == 0 && (size > 0 || follows_records);
}

static int compare_numbers(const void *left, const void *right)
{
	const struct job_mark *a = left, *b = right;

	return (a->number > b->number) - (a->number < b->number);
}

static int sort_completed_jobs(struct results_file *results, struct vitro_error *err)
{
	if (!results->done)
		return 0;
	qsort(results->done, results->done_count, sizeof(*results->done), compare_numbers);
	for (size_t i = 1; i < results->done_count; i++)
		if (results->done[i].number == results->done[i - 1].number)
			return with_hint(error_set(err, VITRO_E_BAD_INPUT,
						   "%s has two records of job %" PRIu64,
						   results->path, results->done[i].number),
					 err,
					 "the files of different runs cannot be resumed as one");
	return 0;
}

static int cannot_write(const struct results_file *results, struct vitro_error *err)
{
	return with_hint(
		error_from_errno(err, "cannot write to the results file %s", results->path), err,
		"%s",
		results->is_regular
			? "the results so far are kept: fix the problem, and add --resume"
			: "");
}

int results_file_load(struct results_file *results, const char *schema,
		      results_file_callback *callback, void *context, struct vitro_error *err)
{
	AUTO_LINE_READER struct line_reader reader = { results->fd, -1,
						       .longest = results->longest_line };
	struct line line;
	int found;

	if (!results->is_regular || lseek(results->fd, 0, SEEK_END) == 0)
		return 0;
	lseek(results->fd, 0, SEEK_SET);
	while ((found = line_reader_next(&reader, &line)) > 0 && !reader.decoder.encoding) {
		AUTO_JSON json_t *record = json_read(line.text, line.size, JSON_ALLOW_NUL, NULL);
		int status;

		if (!record && errno == ENOMEM)
			return error_no_memory(err);
		if (!record && is_torn_record(&line, results->done_count > 0)) {
			if (ftruncate(results->fd, (off_t)line.offset) < 0)
				return cannot_write(results, err);
			break;
		}
		TRY(add_completed_job(results, record, &line, schema, err));
		if ((status = callback(context, record, line.text, err)) != 0)
			return status;
		if (line.is_open)
			TRY(results_file_append(results, "", err));
	}
	if (reader.decoder.encoding)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "%s is not UTF-8, so nothing can be added to it",
					   results->path),
				 err, "save it as UTF-8");
	if (found < 0 && (errno == EFBIG || errno == ENODATA))
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "%s, line %" PRIu64 ": it is not the record of a job",
				  results->path, reader.number + 1),
			err,
			"if this is the right file, resume with the --max-output that wrote it");
	return found < 0 ? error_from_errno(err, "cannot read the results file %s", results->path)
			 : sort_completed_jobs(results, err);
}

int results_file_check(struct results_file *results, struct job_mark job, struct vitro_error *err)
{
	if (results->checked == results->done_count ||
	    results->done[results->checked].number != job.number)
		return 0;
	if (results->done[results->checked].digest != job.digest)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "job %" PRIu64
					   " has changed since its result went into %s",
					   job.number, results->path),
				 err, CHANGED_JOBS_HINT);
	results->checked++;
	return 1;
}

int results_file_check_end(const struct results_file *results, uint64_t job_count,
			   struct vitro_error *err)
{
	if (results->checked == results->done_count)
		return 0;
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "the jobs have changed: there are %" PRIu64
				   ", but %s has the result of job %" PRIu64,
				   job_count, results->path,
				   results->done[results->done_count - 1].number),
			 err, CHANGED_JOBS_HINT);
}

int results_file_append(const struct results_file *results, const char *line,
			struct vitro_error *err)
{
	AUTO_BUFFER struct buffer whole = { 0 };
	HOLD_SIGPIPE;

	if (results->fd < 0)
		return 0;
	if (buffer_append(&whole, line, strlen(line)) < 0 || buffer_append(&whole, "\n", 1) < 0)
		return error_no_memory(err);

	const off_t end = results->is_regular ? lseek(results->fd, 0, SEEK_END) : -1;

	if (write_all(results->fd, whole.data, whole.size) == 0)
		return 0;

	const int status = cannot_write(results, err);

	/*
	 * Remove the partial line for the sake of other readers. If this fails too, the next run
	 * drops it.
	 */
	return end >= 0 && ftruncate(results->fd, end) < 0 ? VITRO_E_IO : status;
}

int results_file_sync(const struct results_file *results, struct vitro_error *err)
{
	return results->is_regular && fdatasync(results->fd) < 0 ? cannot_write(results, err) : 0;
}
