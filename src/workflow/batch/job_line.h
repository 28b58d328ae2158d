/* Parses one line of a batch: {id, argv, stdin, stdin_base64, env, timeout}. */
#pragma once

#include "base/text/line_reader.h"
#include "json/text.h"

#define MAX_JOB_LINE (64U << 20)

int job_line_parse(const struct line *line, json_t **job, struct vitro_error *err);
/* Returns the job's id, or NULL if it has no valid one. `job` may be NULL. */
json_t *job_line_id(const json_t *job);
/* Applies the job's members to `command`. */
int job_line_apply(json_t *job, struct vitro_command *command, struct vitro_error *err);
