/* One line of a batch: {id, argv, stdin, stdin_base64, env, timeout}. */
#pragma once

#include "workflow/batch/line_reader.h"
#include "json/text.h"

#define LONGEST_JOB_LINE (64U << 20)

int job_line_parse(const struct line *line, json_t **job, struct vitro_error *err);
/* NULL unless the job, which may be NULL, has an id that is allowed. */
json_t *job_line_id(const json_t *job);
/* Sets what the job sets. */
int job_line_apply(json_t *job, struct vitro_command *command, struct vitro_error *err);
