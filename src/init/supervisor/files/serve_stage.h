/* The supervisor's side of proto/stage.h. It runs in a worker that has all of its rights. */
#pragma once

#include "base/frame.h"
#include "proto/stage.h"

struct supervisor;

int serve_stage(const struct supervisor *sup, const struct frame *frame, int pipe,
		struct staged *staged, struct vitro_error *err);
