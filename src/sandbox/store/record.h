/*
 * Reads and writes record.json, which describes a persistent sandbox whether or not it is running.
 */
#pragma once

#include "host/scratch.h"
#include "sandbox/launch/instance.h"
#include "json/text.h"

#define RECORD_FILE "record.json"

/* The strings point into `document`. */
struct sandbox_record {
	json_t *document;
	const char *name;
	const char *image;
	const struct engine *engine;
	json_int_t start;    /* number of this run, from 1 */
	json_int_t protocol; /* the PROTOCOL_VERSION of this run, or 0 if it was not recorded */
	bool has_secrets;
	uint32_t network;
	struct limit limits[LIMIT_COUNT];
	struct port *ports;
	size_t port_count;
};

#define AUTO_RECORD AUTO(sandbox_record_release)

/* Fails with VITRO_E_BAD_INPUT if the record is missing, damaged or in a newer format. */
int sandbox_record_load(struct sandbox_record *record, int dir, struct vitro_error *err);
/* Records a start. `previous` is NULL for the first. */
int sandbox_record_store(int dir, const char *id, const char *name,
			 const struct sandbox_record *previous,
			 const struct start_settings *startup, const struct instance *instance,
			 struct vitro_error *err);
/* Call this before a rollback, with the transition lock. */
int sandbox_record_raise_format(int dir, const struct sandbox_record *record,
				struct vitro_error *err);
void sandbox_record_release(struct sandbox_record *record);

/* Returns why the last run ended. If no reason was stored, the sandbox counts as lost. */
struct exit_reason sandbox_record_exit_reason(int dir);
const char *exit_cause_name(const struct exit_reason *exit_reason);
