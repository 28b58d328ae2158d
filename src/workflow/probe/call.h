/* One run of the target, and its record: a file, an observation and, after a crash, a restart. */
#pragma once

#include "sandbox/process/result.h"
#include "workflow/probe/session.h"

struct call {
	const char *purpose;
	const struct strlist *arguments; /* after the target's own command */
	const char *input;		 /* may be NULL */
	size_t input_size;
	const char *label; /* stands for the arguments in the record, or NULL */
	bool is_unwatched; /* its paths are not observed, which costs more than a short call does */
	uint64_t max_output; /* 0 for the caller's */
};

/* `*result` stays NULL if the sandbox was lost, or the caller has cancelled. */
int call_run(struct inquiry *inquiry, const struct call *call, struct vitro_result **result,
	     struct vitro_error *err);
/* Appends both streams, each with a mark where it was cut, and a mark if time ran out. */
int call_append_output(const struct vitro_result *result, struct buffer *text);

/* For the server too. The first is as in "exited with 3". */
struct fate {
	char text[700];
};

struct fate call_fate(const struct vitro_result *result);
int call_transcript(const struct vitro_result *result, struct buffer *text);
/* The members of an observation that any ended program has, with the files that have changed. */
json_t *call_details(struct inquiry *inquiry, const struct vitro_result *result, const char *file,
		     struct vitro_error *err);
