/*
 * Why a sandbox is stopping, for those whose requests it cuts short. A supervisor that begins to
 * stop sends its struct farewell down every door, where it stays to be read: it reaches a handle
 * even if the sandbox is then removed or restarted, or keeps no files.
 */
#pragma once

#include "proto/messages.h"

struct stop_reason {
	char text[96];
};

/* A clause, such as "it was removed". */
struct stop_reason describe_stop(const struct farewell *farewell);
/* Never blocks. */
void stop_reason_send(int door, const struct farewell *farewell);
/* Returns whether the door has been told. It is left there for other threads. */
bool stop_reason_peek(int door, struct farewell *farewell);
/* VITRO_E_NOT_RUNNING with the reason if the door has been told one, and otherwise 0. */
int check_not_stopped(int door, struct vitro_error *err);
int error_stopped(const struct farewell *farewell, struct vitro_error *err);
