#pragma once

#include "init/supervisor/doors.h"

/* Serves a request that may block, or take long, in a child that answers it by itself. */
int worker_start(struct supervisor *sup, struct call *call, const struct frame *frame,
		 struct vitro_error *err);
