/*
 * Tells clients with interrupted requests why a sandbox is stopping. A supervisor that begins to
 * stop sends its struct exit_reason on every control socket, where it stays queued. It therefore
 * reaches a handle even if the sandbox is then removed or restarted, or keeps no files.
 */
#pragma once

#include "proto/messages.h"

struct stop_reason {
	char text[96];
};

/* Returns a clause for a message, such as "it was removed". */
struct stop_reason describe_stop(const struct exit_reason *exit_reason);
/* Never blocks. */
void stop_reason_send(int control_fd, const struct exit_reason *exit_reason);
/* Returns whether an exit reason is queued on the control socket. It is left for other threads. */
bool stop_reason_peek(int control_fd, struct exit_reason *exit_reason);
/* Fails with VITRO_E_NOT_RUNNING and the reason if one is queued on the control socket. */
int check_not_stopped(int control_fd, struct vitro_error *err);
int error_stopped(const struct exit_reason *exit_reason, struct vitro_error *err);
