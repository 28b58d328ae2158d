/* What workflows need of a result, beyond the public header. */
#pragma once

#include "base/handles.h"
#include "proto/messages.h"
#include "sandbox/process/capture.h"
#include "json/text.h"

/* Returns the arguments, with secrets masked. */
const struct strlist *result_argv(const struct vitro_result *result);
/* `stream` is VITRO_STDOUT or VITRO_STDERR. */
const struct output *result_output(const struct vitro_result *result, enum vitro_stream stream);
/* For a caller that has read the stream itself, or that wants to keep less of it. */
struct output *result_edit_output(struct vitro_result *result, enum vitro_stream stream);

/* If `reached` is NULL, the member "reached" is omitted. */
json_t *limits_to_json(const struct limit limits[LIMIT_COUNT], const int32_t *reached);
/* Returns NULL if memory ran out. */
json_t *result_to_json(const struct vitro_result *result);
const char *outcome_name(uint32_t outcome);

/* Adds NAME, NAME_bytes and the other members that describe a stream to `report`. */
int output_add_json(json_t *report, const char *name, const struct output *output);
