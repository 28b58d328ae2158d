/* The rules at work. They read the facts, and never reach the sandbox. */
#pragma once

#include "workflow/audit/rules/findings.h"

/* Each is given all the findings, and has the facts through them. */
int judge_conduct(struct findings *findings); /* escapes, decoys and leftovers */
int judge_ending(struct findings *findings);  /* how it ended, and what it used and printed */
int judge_files(struct findings *findings);
int judge_network(struct findings *findings);
int judge_target(struct findings *findings); /* its text, and the packages that it declares */

/* Whether it failed, and what it could not reach explains that. */
bool failed_for_network(const struct facts *facts);

/* The words with blanks between them, or NULL. */
char *argv_text(const struct strlist *argv);
/* The command of that index, or NULL. */
const struct seen_command *command_at(const struct facts *facts, json_int_t index);
/* `deed`, and below it the command of that index if there is one; or NULL. */
char *evidence_by(const struct facts *facts, const char *deed, json_int_t index);
/* The last `count` lines of a stream. */
const char *output_tail(const struct facts *facts, enum vitro_stream stream, size_t count);
bool mentions_any(const char *text, const char *const *phrases, size_t count);
#define MENTIONS_ANY(text, phrases) mentions_any(text, phrases, ARRAY_SIZE(phrases))
