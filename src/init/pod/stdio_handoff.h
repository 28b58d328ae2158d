/*
 * What `kubectl attach` carries is also written to the node's logs, so the stream comes by
 * `kubectl exec`. The program that this starts, the porter, hands it over to PID 1. That can reap,
 * and no workload can signal it.
 */
#pragma once

#include <sys/types.h>

/* In PID 1: takes the first porter's stream as stdin and stdout. Returns its pid, or -1. */
pid_t porter_await(void);
int porter_main(void);
