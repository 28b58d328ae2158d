/* Keeps copies of projects as immutable layers, which sandboxes share. */
#pragma once

#include "project/project.h"

/*
 * Brings the cache up to date with the host's directory, and records its layers in `sandbox_dir`,
 * which keeps them for as long as that exists.
 */
int project_acquire(const struct project_request *request, int sandbox_dir,
		    struct vitro_error *err);
/* Gives the sandbox in `to_dir` the project of the one in `from_dir`, if that has one. */
int project_share(int from_dir, int to_dir, struct vitro_error *err);
/* Lists the absolute paths of a project's layers, topmost first. */
int project_layer_paths(const struct project *project, struct strlist *paths,
			struct vitro_error *err);
/* Discards the layers that no sandbox uses, for the next sweep to delete. Returns their number. */
int project_prune(struct vitro_error *err);
