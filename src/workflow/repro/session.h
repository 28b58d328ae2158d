/* Holds the target and its fixed version, ready to run inputs. */
#pragma once

#include "workflow/repro/series.h"
#include "workflow/scheduler/scheduler.h"

#define REPRO_SCHEMA "vitro.repro/1"

struct session {
	struct vitro_command *command;
	struct repro_target target;
	struct repro_target fixed; /* with no pool, if there is no fix */
	struct vitro_spec *fixed_spec;
	struct vitro_pool *own_pools[2];
};

#define AUTO_SESSION AUTO(session_release)

/*
 * `session` must be zeroed and must not move. `cancel` replaces the command's token. With a
 * `scheduler`, sandboxes are prestarted, and the scheduler must be freed first.
 */
int session_open(struct session *session, const struct vitro_repro *repro,
		 const struct vitro_spec *spec, const struct vitro_command *command,
		 const struct vitro_cancel *cancel, struct scheduler *scheduler,
		 struct vitro_error *err);
void session_release(struct session *session);
/* Runs one input and stores its record. `name` may be NULL. Thread-safe, except for a service. */
int session_try(struct session *session, const char *name, struct slice input, json_t **record,
		struct vitro_error *err);
/* Does the same for an input that has been run already, except on the fixed program. */
int session_record(struct session *session, const char *name, struct slice input,
		   const struct series *series, json_t **record, struct vitro_error *err);

/* Returns the members of a record that name its input. */
json_t *input_to_json(const char *name);
