/* The error for a call of a client that has failed. */
#pragma once

#include "engine/docker/dialect.h"
#include "proto/client_error.h"

/* Reports that `command` failed, with the code and the hint that its complaint calls for. */
int complaint_report(const struct dialect *dialect, const char *command, const char *words,
		     enum complaint complaint, bool uses_registry, struct vitro_error *err);
