/* Lists what a sandbox is to get of a project: the host's files, less and plus what vitro decides.
 */
#pragma once

#include "project/project.h"
#include "project/tree.h"

struct scan {
	struct project_entry top;
	struct strlist repositories; /* as in struct project */
	struct git_copy *git_copies; /* that its entries point to */
	size_t git_copy_count;
	struct strlist credentials;
	struct strlist unreadable;
};

#define AUTO_SCAN AUTO(scan_release)

/* `previous` is the top of the last scan, or NULL. */
int scan_project(const struct project_request *request, const struct project_entry *previous,
		 struct scan *scan, struct vitro_error *err);
void scan_release(struct scan *scan);
