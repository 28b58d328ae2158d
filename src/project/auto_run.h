/* The paths in a project that a tool on the host runs or obeys without being asked to. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* The paths that run by themselves in one project only. A zeroed struct has none. */
struct auto_run {
	struct auto_run_path *paths;
	size_t count;
};

#define AUTO_AUTO_RUN AUTO(auto_run_release)

/*
 * Finds where the symbolic links among such paths lead, and where Git takes hooks and settings
 * from, in the host's directory `source`. That must be absolute and without symbolic links.
 */
int auto_run_load(struct auto_run *own, const char *source, struct vitro_error *err);
void auto_run_release(struct auto_run *own);

/*
 * Returns why the file or symbolic link at `path`, which is relative to the project, runs by
 * itself, or NULL if it does not. The text is static. `own` may be NULL.
 */
const char *auto_run_reason(const struct auto_run *own, const char *path);
/* Like auto_run_reason(), but a link also counts if it takes the place of a parent, as .github. */
const char *auto_run_link_reason(const struct auto_run *own, const char *path);
