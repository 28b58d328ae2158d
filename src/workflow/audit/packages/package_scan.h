/* Finds the package records among a command's changes, and reads their old and new contents. */
#pragma once

#include "workflow/audit/collect/changes.h"
#include "workflow/audit/packages/package_records.h"

/* Must be zero-initialized. */
struct package_scan {
	/* A record is in neither list if its old or its new contents could not be read. */
	struct package_list lists[MOMENT_COUNT];
	size_t unread_count;
	size_t lost_directory_count; /* the image's package directories that were removed whole */
};

void package_scan_release(struct package_scan *scan);

int package_scan_run(struct package_scan *scan, const struct changes *changes,
		     struct vitro_error *err);
