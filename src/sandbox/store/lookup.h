/*
 * Looks up persistent sandboxes. Each has a directory sandboxes/ID, and a symbolic link names/NAME
 * to its id. A sandbox that is still starting already has its name, but its directory is among the
 * scratch directories.
 */
#pragma once

#include "base/strlist.h"
#include "host/scratch.h"

/* Returns a descriptor of the sandbox's directory. A name takes precedence over an id prefix. */
int sandbox_store_find(const char *reference, char id[ID_DIGITS + 1], struct vitro_error *err);
int sandbox_store_list(struct strlist *ids, struct vitro_error *err);
/*
 * Finds the name of a sandbox whose record is unreadable. Returns NULL if it has none, or if memory
 * ran out.
 */
char *sandbox_store_name_of(const char *id);

int sandbox_store_claim_name(const char *name, const struct scratch *state,
			     struct vitro_error *err);
/* Does nothing if the name now belongs to another sandbox. */
void sandbox_store_drop_name(const char *name, const char *id);
/* Removes the names left behind by starts that were killed. */
void sandbox_store_drop_dead_names(void);
/* Moves a sandbox that is ready into sandboxes/. */
int sandbox_store_add(const struct scratch *state, struct vitro_error *err);
/* Moves a sandbox out of sandboxes/, for a sweep to delete. The caller must hold its lease. */
int sandbox_store_discard(const char *id, struct vitro_error *err);
