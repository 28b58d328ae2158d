/*
 * Passes a pod's stream to its PID 1. What `kubectl attach` carries is also written to the node's
 * logs, so the stream comes by `kubectl exec`. The process that this starts hands it to PID 1,
 * which can reap orphans and which no workload can signal.
 */
#pragma once

#include <sys/types.h>

/*
 * Called in PID 1. Takes the first stream that is handed off as stdin and stdout. Returns the
 * sender's PID, or -1.
 */
pid_t stdio_handoff_await(void);
int stdio_handoff_main(void);
