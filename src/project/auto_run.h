/* The paths that a tool on the user's machine runs or obeys without being asked to. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* The sections of data/project/auto_run_paths.ini. The first that matches gives the reason. */
enum auto_run_kind {
	AUTO_RUN_MCP,
	AUTO_RUN_EDITOR,
	AUTO_RUN_AGENT,
	AUTO_RUN_INSTRUCTIONS,
	AUTO_RUN_GIT_HOOK,
	AUTO_RUN_GIT_CONFIG,
	AUTO_RUN_CI,
	AUTO_RUN_SHELL,
	AUTO_RUN_INTERPRETER,
	AUTO_RUN_PACKAGE_MANAGER,
	AUTO_RUN_SCHEDULE,
	AUTO_RUN_SERVICE,
	AUTO_RUN_DESKTOP,
	AUTO_RUN_LOGIN,
	AUTO_RUN_LOADER,
	AUTO_RUN_CLIENT,
	AUTO_RUN_KIND_COUNT,
};

enum auto_run_scope { AUTO_RUN_ANYWHERE, AUTO_RUN_IN_HOME, AUTO_RUN_IN_SYSTEM };

/*
 * Returns an enum auto_run_kind, or -1. `path` is relative to any directory, to a home directory or
 * to the root, as `scope` says. A link also counts if it takes the place of a parent.
 */
int auto_run_find_kind(enum auto_run_scope scope, const char *path, bool is_link);
const char *auto_run_kind_reason(enum auto_run_kind kind);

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
