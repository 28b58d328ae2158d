/*
 * The client side of FRAME_FREEZE. The workload is thawed when the request closes, for whatever
 * reason.
 */
#pragma once

#include "proto/request.h"

struct freeze_request {
	struct request request; /* closed if the workload is not frozen */
	uint64_t next_renewal;
};

#define FREEZE_REQUEST_INIT             \
	{                               \
		.request = REQUEST_INIT \
	}

/* Returns when every process has stopped. */
int freeze_request_open(struct freeze_request *freeze, int control_fd, struct vitro_error *err);
/* Call this regularly while reading, to keep the workload frozen. */
void freeze_request_renew(struct freeze_request *freeze);
/*
 * Thaws the workload. `status` is the result of the read. Fails if the read failed or the freeze
 * ended early.
 */
int freeze_request_finish(struct freeze_request *freeze, int status, struct vitro_error *err);
void freeze_request_close(struct freeze_request *freeze);
