/* Installs a fetched package, imports it and asks its commands for help, as phases of an audit. */
#pragma once

#include "workflow/audit/fetch/fetch.h"
#include "workflow/audit/observations.h"

/* Call it before the baseline is taken. It runs none of the package's code. */
int package_prepare(struct audit_observations *observed, const struct vitro_command *given,
		    struct vitro_error *err);
int package_run_phases(struct audit_observations *observed, const struct vitro_command *given,
		       struct vitro_error *err);
/* Returns the "package" of a report. */
json_t *fetched_to_json(const struct fetched *fetched);
