/* Classifies a trial as clean, incomplete or a crash, and decides which output to trust. */
#pragma once

#include "workflow/repro/parse/parser.h"

struct trial;

enum status { STATUS_CLEAN, STATUS_INCOMPLETE, STATUS_CRASH };

/* Why a trial is incomplete. */
enum reason {
	REASON_NONE,
	REASON_TIMEOUT,
	REASON_OOM,
	REASON_NOT_STARTED,
	REASON_SANITIZER_FAILED,
	REASON_KILLED,
	REASON_UNCONFIRMED,
	REASON_LOG_LOST,
	REASON_CHILD_FAULT,
	REASON_NOT_REPRODUCED,
};

struct verdict {
	enum status status;
	enum reason reason;
	char message[1200]; /* explains why it is incomplete */
	struct report report;
	const char *evidence; /* NULL unless `report` fired */
	struct report candidate;
	const char *source; /* NULL unless there is a candidate */
	bool needs_control; /* the candidate fires unless a control run refutes it */
};

void verdict_release(struct verdict *verdict);
/* `verdict` starts zeroed. Fails only if memory runs out. */
int verdict_decide(struct verdict *verdict, const struct trial *trial, struct slice input,
		   bool trusts_stderr);
/*
 * Fires the candidate if `control`, a run with backtraces turned off, ended and printed none. The
 * verdict becomes clean if it shows that a Java exception was caught.
 */
int verdict_apply_control(struct verdict *verdict, const struct trial *control, struct slice input);

const char *status_name(enum status status);
const char *reason_name(enum reason reason);
