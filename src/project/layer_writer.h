/* Copies what has changed in a project into a new layer. */
#pragma once

#include <stdatomic.h>

#include "project/compare.h"
#include "project/scan.h"

struct layer_writer {
	const struct project_request *request;
	struct scan *scan;
	const struct layer_stack *below; /* the layers that stay */
	int root;			 /* an empty directory */

	/* These are set by layer_write(). */
	bool syncs_each;
	atomic_bool was_disturbed; /* something that the scan found had gone */
	atomic_bool lacks_whiteouts;
};

/*
 * Writes every entry that is in none of the layers below, and updates it to what was written. The
 * layer is on the disk when this returns.
 */
int layer_write(struct layer_writer *writer, struct vitro_error *err);
