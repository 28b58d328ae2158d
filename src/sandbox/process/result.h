#pragma once

#include "engine/engine.h"
#include "sandbox/observe/connections.h"
#include "sandbox/process/capture.h"

struct vitro_result {
	const struct engine *engine;
	char *image;
	struct strlist argv; /* masked */
	struct limit limits[LIMIT_COUNT];
	uint32_t network;
	bool is_network_open; /* a pod's, which was not seen to be fenced */
	struct connections connections;
	struct ending ending;
	bool is_cut_short; /* the supervisor died with the program, and its last reports with it */
	struct witness *witness;  /* NULL unless the command is observed */
	struct output outputs[3]; /* by stream; that of stdin stays empty */
	struct vitro_error *copy_error;
};

/* `reached` may be NULL, to leave that out. */
json_t *limits_to_json(const struct limit limits[LIMIT_COUNT], const int32_t *reached);
/* NULL if memory ran out. */
json_t *result_to_json(const struct vitro_result *result);
const char *outcome_name(uint32_t outcome);

void result_free_pointer(struct vitro_result **result);
#define AUTO_RESULT AUTO(result_free_pointer)
/* Sets NAME, NAME_bytes and the rest of what a report has for a stream. */
int output_add_json(json_t *report, const char *name, const struct output *output);
