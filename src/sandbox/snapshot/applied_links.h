/*
 * Keeps with each snapshot the records of what had been applied to the project by then. With later
 * records, an apply would take the older files for a change, and undo that work on the host.
 */
#pragma once

#include "base/error.h"

/* In all of these, a NULL `label` stands for the files that were saved last without one. */

/* Call this before the files are read, so that the records cannot be newer than those. */
int applied_links_save(int sandbox_dir, const char *label, struct vitro_error *err);
/* Replaces the records in `to_dir`, which is the sandbox's own directory or a fork's. */
int applied_links_restore(int sandbox_dir, const char *label, int to_dir, struct vitro_error *err);
int applied_links_remove(int sandbox_dir, const char *label, struct vitro_error *err);
