/* Runs one audit, from starting its sandbox to writing its report. */
#pragma once

#include <jansson.h>

#include "workflow/audit/audit.h"

struct fetched;

/* `fetched` is the package to audit in place of the command, or NULL. */
int audit_run_once(const struct vitro_audit *audit, struct fetched *fetched,
		   const struct vitro_spec *spec, const struct vitro_command *command,
		   json_t **report, struct vitro_error *err);
