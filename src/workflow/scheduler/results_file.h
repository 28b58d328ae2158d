/*
 * The results file, which also holds everything needed to resume a run. Each record is appended as
 * one line and identifies its job. However the run ends, a job is done if and only if its line is
 * complete, and there is no second file to keep consistent.
 *
 * Later releases read these files: see "The results file" in docs/batch.md.
 */
#pragma once

#include "json/text.h"

struct job_mark {
	uint64_t number;
	uint64_t digest;
};

struct ledger {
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
#define LONGEST_BARE_RECORD (200U << 20)

#define LEDGER_INIT                                           \
	{                                                     \
		.fd = -1, .longest_line = LONGEST_BARE_RECORD \
	}

/* Locks the file until ledger_close(). */
int ledger_open(struct ledger *ledger, const char *path, bool resume, struct vitro_error *err);
void ledger_close(struct ledger *ledger);

/* Returns 0 to continue. */
typedef int ledger_visitor(void *context, const json_t *record, const char *line,
			   struct vitro_error *err);
/*
 * Reads the records of earlier runs, and removes a partly written last line. If the callback
 * returns non-zero, this returns that value.
 */
int ledger_load(struct ledger *ledger, const char *schema, ledger_visitor *visit, void *context,
		struct vitro_error *err);
/*
 * Call this for each job in order. Returns 1 if it is done and 0 if not. Fails if the file records
 * a different job under its number.
 */
int ledger_check(struct ledger *ledger, struct job_mark job, struct vitro_error *err);
/* Call this after the last job. Fails if the file has records of further jobs. */
int ledger_check_end(const struct ledger *ledger, uint64_t job_count, struct vitro_error *err);

/*
 * Returns the record in its stored form, with "schema" first and "job" last, or NULL if memory ran
 * out. `settings` may be NULL.
 */
json_t *ledger_stamp(json_t *record, struct job_mark job, unsigned attempts, json_t *settings);
int ledger_append(const struct ledger *ledger, const char *line, struct vitro_error *err);
int ledger_sync(const struct ledger *ledger, struct vitro_error *err);
