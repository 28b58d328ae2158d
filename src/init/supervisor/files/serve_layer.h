/*
 * The parts of FRAME_DIFF that make a layer of the sandbox's own files: an index of them, and then
 * those that the client chose from it. The workload must stay frozen from the first to the second.
 */
#pragma once

#include "base/error.h"
#include "init/supervisor/files/file_view.h"
#include "proto/files.h"

int serve_index(const struct file_view *view, const struct diff_request *request, int pipe,
		struct vitro_error *err);
int serve_layer(const struct file_view *view, const struct diff_request *request, int pipe,
		struct vitro_error *err);
/* Makes the lower layers that a commit must include count as snapshots, in this worker. */
int adopt_committed_lowers(struct file_layer *layers, size_t layer_count, bool with_image);
