/* Turns a failed docker or podman call into a vitro error. */
#pragma once

#include "engine/docker/dialect.h"
#include "proto/client_error.h"

/* Reports that `command` failed, with the code and the hint that suit this kind of client error. */
int client_error_report(const struct dialect *dialect, const char *command, const char *output,
			enum client_error client_error, bool uses_registry,
			struct vitro_error *err);
