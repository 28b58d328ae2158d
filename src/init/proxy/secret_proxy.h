/* The keeper's side of the secret proxy. See proto/secret_proxy.h. */
#pragma once

#include <sys/types.h>

#include "proto/secret_proxy.h"

/* Returns its PID. From then on, FD_SECRET_PROXY is the socket that takes connections. */
pid_t secret_proxy_start(void);

/* Returns -1 if the use could not be recorded, and the request is then refused. */
typedef int use_recorder(void *context, const struct secret_use *use);

/* Has the proxy serve a connection, and returns when that has ended. The caller keeps its fds. */
int secret_proxy_serve(const struct handoff *handoff, int from_workload, int to_workload,
		       int server, use_recorder *record, void *context);
