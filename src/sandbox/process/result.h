/* The result of a command, and its JSON report. */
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
	bool is_network_open; /* the pod's network isolation was not confirmed */
	struct connections connections;
	struct termination termination;
	bool is_cut_short; /* the supervisor died with the program, so its last reports were lost */
	struct event_reader *event_reader; /* NULL unless the command is observed */
	struct output outputs[3];	   /* indexed by stream; the entry for stdin stays empty */
	struct vitro_error *copy_error;
};

/* If `reached` is NULL, the member "reached" is omitted. */
json_t *limits_to_json(const struct limit limits[LIMIT_COUNT], const int32_t *reached);
/* Returns NULL if memory ran out. */
json_t *result_to_json(const struct vitro_result *result);
const char *outcome_name(uint32_t outcome);

void result_free_pointer(struct vitro_result **result);
#define AUTO_RESULT AUTO(result_free_pointer)
/* Adds NAME, NAME_bytes and the other members that describe a stream to `report`. */
int output_add_json(json_t *report, const char *name, const struct output *output);
