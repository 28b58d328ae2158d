/*
 * Sends and receives records over a pipe. The stream has an end frame, so truncation is detected.
 * The reader treats the stream as untrusted. The pipe may be blocking or not, and the writer's
 * caller must handle SIGPIPE.
 */
#pragma once

#include "fs/transfer/record.h"

/* How long the stream may be idle, if a `peer` is given. */
#define STREAM_TIMEOUT_MS 300000

/*
 * `peer` is -1, or a socket that becomes readable when the other side is done. Given that and a
 * non-blocking pipe, no wait is endless, even if some process has kept a copy of the far end. A
 * truncated or malformed stream fails with VITRO_E_TRANSPORT. Both also fail once the call's
 * cancel token has fired.
 */
int stream_writer_new(int pipe, int peer, struct sink **sink, struct vitro_error *err);
int stream_read(int pipe, int peer, struct sink *sink, struct vitro_error *err);
