/* Starts the sandboxes of a fetch. They have the audit's image, and none of the user's files. */
#pragma once

#include "workflow/audit/fetch/fetch.h"

/* This one reaches the source and the hosts that the user allows, and has the credentials. */
int fetch_sandbox_start(const struct fetched *fetched, const struct vitro_audit *audit,
			const struct vitro_spec *spec, const struct vitro_command *given,
			struct vitro_sandbox **sandbox, struct vitro_error *err);
/* This one reaches nothing. */
int query_sandbox_start(const struct vitro_spec *spec, struct vitro_sandbox **sandbox,
			struct vitro_error *err);

/* Copies the file that `source` leads to. */
int fetch_sandbox_add_file(const struct vitro_sandbox *sandbox, const char *source,
			   const char *path, struct vitro_error *err);
/* Reports that `image` cannot install such a package. */
int fetch_sandbox_lacks_manager(const struct package_spec *package, const char *image,
				struct vitro_error *err);
