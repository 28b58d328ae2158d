/*
 * The results file, which also holds everything needed to resume a run. Each record is appended as
 * one line and identifies its job. However the run ends, a job is done if and only if its line is
 * complete, and there is no second file to keep consistent.
 *
 * Later releases read these files: see "The results file" in docs/reference/batch.md.
 */
#pragma once

#include "json/text.h"

struct job_mark {
	uint64_t number;
	uint64_t digest;
};

struct results_file {
	const char *path; /* borrowed */
	int fd;		  /* -1 without a file: nothing is stored, and no job is done */
	bool is_regular;
	size_t longest_line;
	struct job_mark *done; /* jobs done by earlier runs, sorted */
	size_t done_count;
	size_t checked; /* how many of those have been compared with their jobs */
};

/*
 * The size limit of a record without its output. An id may be as long as a job's line, and three
 * times that when escaped.
 */
#define MAX_BARE_RECORD (200U << 20)

#define RESULTS_FILE_INIT                                 \
	{                                                 \
		.fd = -1, .longest_line = MAX_BARE_RECORD \
	}

/* Locks the file until results_file_close(). */
int results_file_open(struct results_file *results, const char *path, bool resume,
		      struct vitro_error *err);
void results_file_close(struct results_file *results);

/* Returns 0 to continue. */
typedef int results_file_callback(void *context, const json_t *record, const char *line,
				  struct vitro_error *err);
/*
 * Reads the records of earlier runs, and removes a partly written last line. If the callback
 * returns non-zero, this returns that value.
 */
int results_file_load(struct results_file *results, const char *schema,
		      results_file_callback *callback, void *context, struct vitro_error *err);
/*
 * Call this for each job in order. Returns 1 if it is done and 0 if not. Fails if the file records
 * a different job under its number.
 */
int results_file_check(struct results_file *results, struct job_mark job, struct vitro_error *err);
/* Call this after the last job. Fails if the file has records of further jobs. */
int results_file_check_end(const struct results_file *results, uint64_t job_count,
			   struct vitro_error *err);

/*
 * Returns the record in its stored form, with "schema" first and "job" last, or NULL if memory ran
 * out. `settings` may be NULL.
 */
json_t *results_file_stamp(json_t *record, struct job_mark job, unsigned attempts,
			   json_t *settings);
int results_file_append(const struct results_file *results, const char *line,
			struct vitro_error *err);
int results_file_sync(const struct results_file *results, struct vitro_error *err);
