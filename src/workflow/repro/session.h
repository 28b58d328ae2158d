/* The target and its fix, ready to take inputs. */
#pragma once

#include "workflow/repro/trial.h"
#include "workflow/scheduler/scheduler.h"

#define REPRO_SCHEMA "vitro.repro/1"

struct session {
	struct vitro_command *command;
	struct target target;
	struct target fixed;	      /* with no pool, if there is no fix */
	struct vitro_spec fixed_spec; /* borrows all that it points to */
	struct vitro_pool *own_pools[2];
};

#define AUTO_SESSION AUTO(session_release)

/*
 * `session` starts zeroed and must not move. `cancel` takes the place of the command's token. With
 * a `scheduler`, sandboxes are made ahead: free that first.
 */
int session_open(struct session *session, const struct vitro_repro *repro,
		 const struct vitro_spec *spec, const struct vitro_command *command,
		 const struct vitro_cancel *cancel, struct scheduler *scheduler,
		 struct vitro_error *err);
void session_release(struct session *session);
/* Gives one input's record. `name` may be NULL. But for a service, many threads may call it. */
int session_try(struct session *session, const char *name, struct text input, json_t **record,
		struct vitro_error *err);

/* The members of a record that name its input. */
json_t *input_to_json(const char *name);
