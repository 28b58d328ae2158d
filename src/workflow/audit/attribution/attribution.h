/*
 * Attributes each command to the package whose code it runs, and each changed file to a command.
 *
 * A script is recognised by what a package manager's own process set up for its exec. Everything
 * that descends from the script then belongs to the same package, even another package manager and
 * the scripts that this runs. So no package can shift the blame for what it started.
 */
#pragma once

#include <jansson.h>

#include "workflow/audit/attribution/invocation.h"
#include "workflow/audit/attribution/write_log.h"

struct audit_observations;

/* One run of a package's code. */
struct package_script {
	const char *manager; /* as command_manager() names it; borrowed */
	char *name;
	char *version;	 /* NULL if it is not known */
	char *script;	 /* "postinstall"; NULL for an import or a command that the package ships */
	int32_t command; /* the index of the command that it started with */
};

struct command_role {
	int32_t script; /* the index of its owner in `scripts`, or -1 */
	bool serves_manager;
};

/* A zeroed one knows nothing. */
struct attribution {
	struct package_script *scripts;
	size_t script_count;
	struct command_role *roles; /* by command */
	struct write_log writes;
};

void attribution_release(struct attribution *attribution);

/* Call it once the list "packages" exists. Adds the list "package_scripts". */
int attribution_build(struct audit_observations *observed);

/* Adds "command" to the proxy's rows in "connections". Call it after observe_script_texts(). */
int attribute_proxy_requests(struct audit_observations *observed);

/* Returns the script that a command belongs to. Both may be NULL. */
const struct package_script *command_owner(const struct audit_observations *observed,
					   const struct seen_command *command);
/*
 * Returns whether the command is a package manager, or a helper that one started for its own work,
 * such as dpkg-deb. It may still have an owner: a script can run a package manager.
 */
bool command_serves_manager(const struct audit_observations *observed,
			    const struct seen_command *command);
/*
 * Returns the command that changed, made or deleted `path`, or NULL if that is not known. Of
 * several, it is the last that belongs to a package, or else the last of all. For a new
 * directory, it is one that put something there.
 */
const struct seen_command *path_changed_by(const struct audit_observations *observed,
					   const char *path);

/* Returns {manager, name, version}, or JSON null for NULL. */
json_t *package_to_json(const struct audit_observations *observed,
			const struct package_script *script);
