/*
 * Finding long-lived sandboxes. Each has the directory sandboxes/ID, and a link names/NAME to its
 * id. One that is still starting has its name already, but its directory is among the scratch
 * directories.
 */
#pragma once

#include "base/strlist.h"
#include "host/scratch.h"

#define SANDBOXES_PART "sandboxes"

/* A name comes before an id's prefix. Returns the directory's descriptor. */
int registry_find(const char *reference, char id[ID_DIGITS + 1], struct vitro_error *err);
int registry_list(struct strlist *ids, struct vitro_error *err);
/* For a sandbox whose record cannot tell. NULL if it has none, or memory ran out. */
char *registry_name_of(const char *id);

int registry_claim_name(const char *name, const struct scratch *site, struct vitro_error *err);
/* Does nothing if the name has passed to another sandbox. */
void registry_drop_name(const char *name, const char *id);
/* Those of starts that were killed. */
void registry_drop_dead_names(void);
/* Moves a sandbox that is ready into its place. */
int registry_admit(const struct scratch *site, struct vitro_error *err);
/* Moves one whose lease the caller holds out of its place, for a sweep to delete. */
int registry_discard(const char *id, struct vitro_error *err);
