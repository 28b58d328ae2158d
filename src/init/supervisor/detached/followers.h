/* Sends the output and the result of a detached command to the clients that follow it. */
#pragma once

#include "init/supervisor/detached/detached.h"

/* Takes the descriptors of `call`. */
int follower_add(struct detached *detached, struct incoming_request *call,
		 const struct detached_request *request, struct vitro_error *err);
void followers_watch(const struct detached *detached, struct loop *loop);
void followers_step(struct detached *detached, const struct loop *loop);
/* Returns the offset before which no follower needs that output any more. */
uint64_t followers_oldest_offset(const struct detached *detached, int output);
