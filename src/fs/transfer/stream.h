/*
 * Records on a pipe. The stream has a last frame, so a cut cannot pass for an end. The reader
 * trusts nothing in it. A pipe may be blocking or not, and the writer's caller deals with SIGPIPE.
 */
#pragma once

#include "fs/transfer/record.h"

/* How long a peer may stay silent, where there is one to watch. */
#define STREAM_PATIENCE_MS 300000

/*
 * `peer` is -1, or a socket that becomes readable when the other side is done. Given that and a
 * non-blocking pipe, no wait is endless, even if some process has kept a copy of the far end.
 * A stream that is cut or makes no sense is VITRO_E_TRANSPORT.
 */
int stream_writer_new(int pipe, int peer, struct sink **sink, struct vitro_error *err);
int stream_read(int pipe, int peer, struct sink *sink, struct vitro_error *err);
