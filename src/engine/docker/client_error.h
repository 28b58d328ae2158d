/* Turns a failed docker or podman call into a vitro error. */
#pragma once

#include "engine/docker/dialect.h"
#include "proto/client_error.h"

/* Reports that `command` failed, with the code and the hint that suit this kind of client error. */
int complaint_report(const struct dialect *dialect, const char *command, const char *output,
		     enum complaint complaint, bool uses_registry, struct vitro_error *err);
