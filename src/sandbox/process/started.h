/* Waits until a main program or a detached command has been executed. */
#pragma once

#include "proto/request.h"

/*
 * Fails if the program cannot be executed. `frame` is FRAME_STARTED, or the answer if the command
 * was killed before that.
 */
int request_await_start(struct request *request, struct frame *frame, struct vitro_error *err);
