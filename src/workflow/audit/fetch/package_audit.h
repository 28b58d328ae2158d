/* Audits a package by its name: fetches it, audits it, and compares it with another version. */
#pragma once

#include <jansson.h>

#include "workflow/audit/audit.h"

int package_audit_run(const struct vitro_audit *audit, const struct vitro_spec *spec,
		      const struct vitro_command *command, json_t **report,
		      struct vitro_error *err);
