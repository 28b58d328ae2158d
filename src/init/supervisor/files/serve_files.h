/*
 * The supervisor's side of proto/files.h. Each runs in a worker of its own, whose "/" is the
 * sandbox's root, while the workload may be changing the same files.
 */
#pragma once

#include "base/frame.h"
#include "init/supervisor/files/file_view.h"

int serve_put(const struct file_view *view, const struct frame *frame, int pipe,
	      struct vitro_error *err);
int serve_get(const struct file_view *view, const struct frame *frame, int pipe,
	      struct vitro_error *err);
int serve_diff(const struct file_view *view, const struct frame *frame, int pipe,
	       struct vitro_error *err);
