/* Writes to the stdin of a detached command. Requests take turns, so their bytes never mix. */
#pragma once

#include "init/supervisor/detached/detached.h"

/* Takes the request socket of `call`, and answers when the pipe has taken all of the input. */
int input_add(struct detached *detached, struct incoming_request *call,
	      const struct detached_request *request, struct vitro_error *err);
void input_watch(const struct detached *detached, struct loop *loop);
void input_step(struct detached *detached, const struct loop *loop);
