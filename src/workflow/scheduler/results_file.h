/*
 * The results file, which is also all that a run needs to be resumed. Each record is appended as
 * one line, and says which job it is of. So whatever ends the run, a job is done if and only if
 * its line is whole, and there is no second file to fall out of step.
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
	int fd;		  /* -1 if there is no file: then nothing is kept, and nothing was done */
	bool is_regular;
	size_t longest_line;
	struct job_mark *done; /* by earlier runs, sorted */
	size_t done_count;
	size_t checked; /* how many of those have been compared with their jobs */
};

/* Without its output. An id may be as long as a job's line, and three times that when escaped. */
#define LONGEST_BARE_RECORD (200U << 20)

#define LEDGER_INIT                                           \
	{                                                     \
		.fd = -1, .longest_line = LONGEST_BARE_RECORD \
	}

/* Locks the file until ledger_close(). */
int ledger_open(struct ledger *ledger, const char *path, bool resume, struct vitro_error *err);
void ledger_close(struct ledger *ledger);

/* Returns 0 to go on. */
typedef int ledger_visitor(void *context, const json_t *record, const char *line,
			   struct vitro_error *err);
/* Reads what earlier runs left, and mends a torn end. Passes on what stops the visitor. */
int ledger_load(struct ledger *ledger, const char *schema, ledger_visitor *visit, void *context,
		struct vitro_error *err);
/* For each job in turn: 1 if it is done, 0 if not, and an error if another was in its place. */
int ledger_check(struct ledger *ledger, struct job_mark job, struct vitro_error *err);
/* After the last job: fails if the file has records of more. */
int ledger_check_end(const struct ledger *ledger, uint64_t job_count, struct vitro_error *err);

/*
 * The record as it is stored: its schema first, and "job" last. `settings` may be NULL. Gives NULL
 * if memory ran out.
 */
json_t *ledger_stamp(json_t *record, struct job_mark job, unsigned attempts, json_t *settings);
int ledger_append(const struct ledger *ledger, const char *line, struct vitro_error *err);
int ledger_sync(const struct ledger *ledger, struct vitro_error *err);
