/*
 * Runs the target once and records it: a transcript, an observation and, after a crash, a restart.
 */
#pragma once

#include "workflow/probe/session.h"

struct probe_call {
	const char *purpose;
	const struct strlist *arguments; /* after the target's own command */
	const char *input;		 /* may be NULL */
	size_t input_size;
	const char *label;   /* replaces the arguments in the record, or NULL */
	bool is_unwatched;   /* skips path tracing, which costs more than a short call */
	uint64_t max_output; /* 0 for the caller's limit */
};

/* `*result` stays NULL if the sandbox was lost, or the caller has cancelled. */
int call_run(struct probe_session *session, const struct probe_call *call,
	     struct vitro_result **result, struct vitro_error *err);
/* Appends both streams, with markers where output was truncated or the program was cut short. */
int call_append_output(const struct vitro_result *result, struct buffer *text);

/* These are also used for the web server. The text reads like "exited with 3". */
struct exit_text {
	char text[700];
};

struct exit_text call_exit_text(const struct vitro_result *result);
int call_transcript(const struct vitro_result *result, struct buffer *text);
/* Returns the observation members common to every finished program, including the changed files. */
json_t *call_details(struct probe_session *session, const struct vitro_result *result,
		     const char *file, struct vitro_error *err);
