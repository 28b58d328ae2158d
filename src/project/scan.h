/* Lists what a sandbox is to get of a project: the host's files, less and plus what vitro decides.
 */
#pragma once

#include "project/project.h"
#include "project/tree.h"

struct scan {
	struct project_entry top;
	struct grafts grafts; /* that its entries point to */
	struct strlist credentials;
	struct strlist unreadable;
};

#define AUTO_SCAN AUTO(scan_release)

int scan_project(const struct project_request *request, struct scan *scan, struct vitro_error *err);
void scan_release(struct scan *scan);
