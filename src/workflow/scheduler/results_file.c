#include "workflow/scheduler/results_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/sigpipe.h"
#include "workflow/batch/line_reader.h"
#include "json/io.h"

#define RECORD_START "{\"schema\":\"vitro."
#define DIGEST_DIGITS 16
#define CHANGED_JOBS_HINT "go back to the jobs as they were, or name a new results file"

int ledger_open(struct ledger *ledger, const char *path, bool resume, struct vitro_error *err)
{
	const int flags = (resume ? O_RDWR : O_WRONLY) | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC;
	struct stat st;

	ledger->path = path;
	ledger->fd = open(path, flags, 0666);
	if (ledger->fd < 0 || fstat(ledger->fd, &st) < 0)
		return error_from_path(err, "cannot open the results file %s", path);
	ledger->is_regular = S_ISREG(st.st_mode);
	if (!ledger->is_regular)
		return resume ? error_set(err, VITRO_E_USAGE,
					  "cannot resume from %s: it is not a regular file", path)
			      : 0;
	if (flock(ledger->fd, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK
			       ? with_hint(error_set(err, VITRO_E_REFUSED,
						     "another run is writing to %s", path),
					   err, "wait for it to end, or name another file")
			       : error_from_errno(err, "cannot lock the results file %s", path);
	if (!resume && lseek(ledger->fd, 0, SEEK_END) != 0)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "%s is not empty, and results never replace a file",
					   path),
				 err, "add --resume to carry on with it, or remove it");
	return 0;
}

void ledger_close(struct ledger *ledger)
{
	/*
	 * Unlock explicitly: a child that another thread is starting may briefly hold the
	 * descriptor.
	 */
	if (ledger->is_regular)
		flock(ledger->fd, LOCK_UN);
	close_fd(&ledger->fd);
	free(take_pointer(&ledger->done));
}

json_t *ledger_stamp(json_t *record, struct job_mark job, unsigned attempts, json_t *settings)
{
	AUTO_JSON json_t *stamped = json_pack("{sO}", "schema", json_object_get(record, "schema"));
	char digest[DIGEST_DIGITS + 1];

	snprintf(digest, sizeof(digest), "%016" PRIx64, job.digest);
	if (json_object_update(stamped, record) < 0 ||
	    json_object_set_new(stamped, "job",
				json_pack("{sI ss si so*}", "number", (json_int_t)job.number,
					  "digest", digest, "attempts", (int)attempts, "settings",
					  json_incref(settings))) < 0)
		return NULL;
	return take_pointer(&stamped);
}

static int add_completed_job(struct ledger *ledger, json_t *record, const struct line *line,
		     const char *schema, struct vitro_error *err)
{
	const char *found = json_string_value(json_object_get(record, "schema")), *digest;
	struct job_mark *mark;
	json_int_t number;

	if (found && strcmp(found, schema) != 0 && strcmp(found, "vitro.error/1") != 0)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "%s, line %" PRIu64 ": it is a %.60s record, not %s",
					   ledger->path, line->number, found, schema),
				 err,
				 "resume with the command and the release that wrote the file");
	if (!found ||
	    json_unpack(record, "{s{sI ss}}", "job", "number", &number, "digest", &digest) ||
	    number < 1 || strspn(digest, "0123456789abcdef") != DIGEST_DIGITS)
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "%s, line %" PRIu64 ": it is not the record of a job",
				  ledger->path, line->number),
			err,
			"if this is the right file, delete that line: its job then runs again");
	mark = ARRAY_ADD(ledger->done, ledger->done_count);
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

static int sort_completed_jobs(struct ledger *ledger, struct vitro_error *err)
{
	if (!ledger->done)
		return 0;
	qsort(ledger->done, ledger->done_count, sizeof(*ledger->done), compare_numbers);
	for (size_t i = 1; i < ledger->done_count; i++)
		if (ledger->done[i].number == ledger->done[i - 1].number)
			return with_hint(error_set(err, VITRO_E_BAD_INPUT,
						   "%s has two records of job %" PRIu64,
						   ledger->path, ledger->done[i].number),
					 err,
					 "the files of different runs cannot be resumed as one");
	return 0;
}

static int cannot_write(const struct ledger *ledger, struct vitro_error *err)
{
	return with_hint(error_from_errno(err, "cannot write to the results file %s", ledger->path),
			 err, "%s",
			 ledger->is_regular ? "the results so far are kept: fix the problem, and add --resume"
					    : "");
}

int ledger_load(struct ledger *ledger, const char *schema, ledger_visitor *callback, void *context,
		struct vitro_error *err)
{
	AUTO_LINE_READER struct line_reader reader = { ledger->fd, -1,
						       .longest = ledger->longest_line };
	struct line line;
	int found;

	if (!ledger->is_regular || lseek(ledger->fd, 0, SEEK_END) == 0)
		return 0;
	lseek(ledger->fd, 0, SEEK_SET);
	while ((found = line_reader_next(&reader, &line)) > 0 && reader.unit == 1) {
		AUTO_JSON json_t *record = json_read(line.text, line.size, JSON_ALLOW_NUL, NULL);
		int status;

		if (!record && errno == ENOMEM)
			return error_no_memory(err);
		if (!record && is_torn_record(&line, ledger->done_count > 0)) {
			if (ftruncate(ledger->fd, (off_t)line.offset) < 0)
				return cannot_write(ledger, err);
			break;
		}
		TRY(add_completed_job(ledger, record, &line, schema, err));
		if ((status = callback(context, record, line.text, err)) != 0)
			return status;
		if (line.is_open)
			TRY(ledger_append(ledger, "", err));
	}
	if (reader.unit > 1)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "%s is not UTF-8, so nothing can be added to it",
					   ledger->path),
				 err, "save it as UTF-8");
	if (found < 0 && (errno == EFBIG || errno == ENODATA))
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "%s, line %" PRIu64 ": it is not the record of a job",
				  ledger->path, reader.number + 1),
			err,
			"if this is the right file, resume with the --max-output that wrote it");
	return found < 0 ? error_from_errno(err, "cannot read the results file %s", ledger->path)
			 : sort_completed_jobs(ledger, err);
}

int ledger_check(struct ledger *ledger, struct job_mark job, struct vitro_error *err)
{
	if (ledger->checked == ledger->done_count ||
	    ledger->done[ledger->checked].number != job.number)
		return 0;
	if (ledger->done[ledger->checked].digest != job.digest)
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "job %" PRIu64
					   " has changed since its result went into %s",
					   job.number, ledger->path),
				 err, CHANGED_JOBS_HINT);
	ledger->checked++;
	return 1;
}

int ledger_check_end(const struct ledger *ledger, uint64_t job_count, struct vitro_error *err)
{
	if (ledger->checked == ledger->done_count)
		return 0;
	return with_hint(error_set(err, VITRO_E_BAD_INPUT,
				   "the jobs have changed: there are %" PRIu64
				   ", but %s has the result of job %" PRIu64,
				   job_count, ledger->path,
				   ledger->done[ledger->done_count - 1].number),
			 err, CHANGED_JOBS_HINT);
}

int ledger_append(const struct ledger *ledger, const char *line, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer whole = { 0 };
	HOLD_SIGPIPE;

	if (ledger->fd < 0)
		return 0;
	if (buffer_append(&whole, line, strlen(line)) < 0 || buffer_append(&whole, "\n", 1) < 0)
		return error_no_memory(err);

	const off_t end = ledger->is_regular ? lseek(ledger->fd, 0, SEEK_END) : -1;

	if (write_all(ledger->fd, whole.data, whole.size) == 0)
		return 0;

	const int status = cannot_write(ledger, err);

	/*
	 * Remove the partial line for the sake of other readers. If this fails too, the next run
	 * drops it.
	 */
	return end >= 0 && ftruncate(ledger->fd, end) < 0 ? VITRO_E_IO : status;
}

int ledger_sync(const struct ledger *ledger, struct vitro_error *err)
{
	return ledger->is_regular && fdatasync(ledger->fd) < 0 ? cannot_write(ledger, err) : 0;
}
