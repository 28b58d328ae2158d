/* The library's side of the secret proxy. See proto/secret_proxy.h. */
#pragma once

#include "proto/launch.h"
#include "proto/request.h"
#include "proto/secret_proxy.h"

/* Gives the plan the bound hosts, and the sandbox the placeholders. */
int secret_proxy_plan(const struct bound_secrets *secrets, struct plan *plan);
/* Makes the keeper's FD_SECRET_PROXY and FD_SECRET_PROXY_PROGRAM. The caller closes them. */
int secret_proxy_open(struct request *connection, int *far_end, int *program,
		      struct vitro_error *err);
/* Sends the values to the proxy that the keeper has started, and gets its CA's certificate. */
int secret_proxy_configure(struct request *connection, const struct bound_secrets *secrets,
			   struct buffer *certificate, struct vitro_error *err);
