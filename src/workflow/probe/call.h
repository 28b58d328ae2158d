/*
 * Runs the target and records each call: a transcript, an observation and any crash.
 */
#pragma once

#include "workflow/probe/session.h"

struct probe_call {
	const char *purpose;
	const struct strlist *arguments; /* after the target's own command */
	const struct strlist *program;	 /* replaces that command, or NULL */
	const char *input;		 /* may be NULL */
	size_t input_size;
	const char *label;   /* replaces the arguments in the record, or NULL */
	bool is_unwatched;   /* skips path tracing, which costs more than a short call */
	uint64_t timeout_ms; /* 0 for the caller's; a timeout of this one ends no list */
	uint64_t max_output; /* 0 for the caller's limit */
};

/* A program that ignores its arguments and never ends would use up all the time. */
#define MAX_CONSECUTIVE_TIMEOUTS 3

/*
 * Runs the calls in parallel, each in a sandbox that no other call has changed, and records them in
 * order. The caller frees the `count` results, even on failure. One is NULL if its call was lost or
 * not made: after a cancellation, at a limit of the session, or after MAX_CONSECUTIVE_TIMEOUTS in
 * this list. The report then says so.
 */
int call_run_all(struct probe_session *session, const struct probe_call *calls, size_t count,
		 struct vitro_result **results, struct vitro_error *err);
/* The same for one call. */
int call_run(struct probe_session *session, const struct probe_call *call,
	     struct vitro_result **result, struct vitro_error *err);
/* Runs a call in the session's own sandbox, which keeps its changes. No limit applies. */
int call_run_shared(struct probe_session *session, const struct probe_call *call,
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

/* ---- The steps of a call, for one that runs in a clean sandbox ---- */

struct call_outcome {
	struct vitro_result *result; /* NULL if the sandbox was lost */
	json_t *changes;	     /* NULL if they could not be listed */
	size_t change_count;
	struct vitro_error failure; /* why one of them is NULL */
};

void call_outcome_release(struct call_outcome *outcome);
/* Any thread may call these two. */
int call_execute(const struct probe_session *session, const struct vitro_sandbox *sandbox,
		 const struct probe_call *call, const struct vitro_cancel *cancel,
		 struct vitro_result **result, struct vitro_error *err);
void call_outcome_set_changes(struct call_outcome *outcome, const struct probe_session *session,
			      const struct change_set *files);
/* Like call_details(), with the changes of `outcome`. */
json_t *call_outcome_details(struct probe_session *session, const struct vitro_result *result,
			     const struct call_outcome *outcome, const char *file,
			     struct vitro_error *err);
/* Returns the program's base name and the arguments, with secrets masked, or NULL. */
char *call_title(const struct probe_session *session, const struct probe_call *call);
int call_record(struct probe_session *session, const struct probe_call *call, const char *title,
		const struct call_outcome *outcome, struct vitro_error *err);
