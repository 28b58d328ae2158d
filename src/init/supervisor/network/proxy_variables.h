/* The environment variables that point HTTP clients at the proxy. */
#pragma once

#include "proto/messages.h"

/* `is_redirected` says whether the command can connect without them. */
int proxy_variables_add(const struct settings *settings, bool is_redirected, struct strlist *env);
