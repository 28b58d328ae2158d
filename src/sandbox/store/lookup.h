/*
 * Looks up persistent sandboxes. Each has a directory sandboxes/ID, and a symbolic link names/NAME
 * to its id. A sandbox that is still starting already has its name, but its directory is among the
 * scratch directories.
 */
#pragma once

#include "base/strlist.h"
#include "host/scratch.h"

#define SANDBOXES_PART "sandboxes"

/* Returns a descriptor of the sandbox's directory. A name takes precedence over an id prefix. */
int registry_find(const char *reference, char id[ID_DIGITS + 1], struct vitro_error *err);
int registry_list(struct strlist *ids, struct vitro_error *err);
/*
 * Finds the name of a sandbox whose record is unreadable. Returns NULL if it has none, or if memory
 * ran out.
 */
char *registry_name_of(const char *id);

int registry_claim_name(const char *name, const struct scratch *site, struct vitro_error *err);
/* Does nothing if the name now belongs to another sandbox. */
void registry_drop_name(const char *name, const char *id);
/* Removes the names left behind by starts that were killed. */
void registry_drop_dead_names(void);
/* Moves a sandbox that is ready into sandboxes/. */
int registry_admit(const struct scratch *site, struct vitro_error *err);
/* Moves a sandbox out of sandboxes/, for a sweep to delete. The caller must hold its lease. */
int registry_discard(const char *id, struct vitro_error *err);
