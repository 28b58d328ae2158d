/* The asking side of FRAME_FREEZE. Closing the request thaws the workload, however that comes. */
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
#define AUTO_FREEZE_REQUEST AUTO(freeze_request_close)

/* Returns when every process has stopped, or at once if the supervisor is too old to stop them. */
int freeze_request_open(struct freeze_request *freeze, int door, struct vitro_error *err);
/* To be called as the reading goes on. */
void freeze_request_renew(struct freeze_request *freeze);
/* Thaws. Given the `status` of the reading, fails if that did or if the freeze ended early. */
int freeze_request_finish(struct freeze_request *freeze, int status, struct vitro_error *err);
void freeze_request_close(struct freeze_request *freeze);
