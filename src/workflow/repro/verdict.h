/* Classifies a trial as clean, incomplete or a crash, and decides which output to trust. */
#pragma once

#include "workflow/repro/parse/parser.h"

struct trial;

enum status { STATUS_CLEAN, STATUS_INCOMPLETE, STATUS_CRASH };

/* Why a trial is incomplete. */
enum gap {
	GAP_NONE,
	GAP_TIMEOUT,
	GAP_OOM,
	GAP_NOT_STARTED,
	GAP_SANITIZER_FAILED,
	GAP_KILLED,
	GAP_UNCONFIRMED,
	GAP_LOG_LOST,
};

struct verdict {
	enum status status;
	enum gap gap;
	char message[1200]; /* explains why it is incomplete */
	struct report report;
	const char *evidence; /* NULL unless `report` fired */
	struct report candidate;
	const char *source; /* NULL unless there is a candidate */
};

void verdict_release(struct verdict *verdict);
/* `verdict` starts zeroed. Fails only if memory runs out. */
int verdict_decide(struct verdict *verdict, const struct trial *trial, struct slice input,
		   bool trusts_stderr);

const char *status_name(enum status status);
const char *gap_name(enum gap gap);
