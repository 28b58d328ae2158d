/* Evaluates the audit rules. They read only the observations, and never access the sandbox. */
#pragma once

#include "workflow/audit/rules/findings.h"

/* Each adds to `findings`, and reads the observations through it. */
int judge_conduct(struct findings *findings); /* escapes, decoys and leftover processes */
int judge_ending(struct findings *findings);  /* exit status, resource use and output */
int judge_files(struct findings *findings);
int judge_network(struct findings *findings);
int judge_target(struct findings *findings); /* source text and declared packages */

/* Whether the command failed because a connection or a look-up was refused. */
bool failed_for_network(const struct facts *facts);

/* Returns the arguments joined with spaces, or NULL if memory runs out. */
char *argv_text(const struct strlist *argv);
/* Returns the command with that index, or NULL. */
const struct seen_command *command_at(const struct facts *facts, json_int_t index);
/*
 * Returns `action`, followed by a line for the command with that index if there is one. Returns
 * NULL if memory runs out.
 */
char *evidence_by(const struct facts *facts, const char *action, json_int_t index);
/* Returns the last `count` lines of a stream. */
const char *output_tail(const struct facts *facts, enum vitro_stream stream, size_t count);
bool mentions_any(const char *text, const char *const *phrases, size_t count);
#define MENTIONS_ANY(text, phrases) mentions_any(text, phrases, ARRAY_SIZE(phrases))
