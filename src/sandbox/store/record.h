/* What is known about a long-lived sandbox without asking it: record.json in its directory. */
#pragma once

#include "host/scratch.h"
#include "sandbox/launch/instance.h"
#include "json/text.h"

#define RECORD_FILE "record.json"

/* The strings are those of `document`. */
struct sandbox_record {
	json_t *document;
	const char *name;
	const char *image;
	const struct engine *engine;
	json_int_t start; /* counts from 1 */
	bool has_secrets;
	uint32_t network;
	struct limit limits[LIMIT_COUNT];
	struct port *ports;
	size_t port_count;
};

#define AUTO_RECORD AUTO(record_release)

/* bad_input if it is missing, damaged or of a later format. */
int record_load(struct sandbox_record *record, int dir, struct vitro_error *err);
/* Records a start. `previous` is NULL for the first. */
int record_store(int dir, const char *id, const char *name, const struct sandbox_record *previous,
		 const struct recipe *recipe, const struct instance *instance,
		 struct vitro_error *err);
void record_release(struct sandbox_record *record);

/* Why the last start ended. With nothing stored, it was lost. */
struct farewell record_farewell(int dir);
const char *farewell_reason_name(const struct farewell *farewell);
