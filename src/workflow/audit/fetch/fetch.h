/*
 * Downloads a package and its dependencies, in a sandbox that reaches only their source and in
 * which none of their code runs.
 *
 * The ecosystem's script fills FETCHED_DIR. Its last argument names the package, and its input is
 *
 *	{name, version, file, settings: {KEY: VALUE}, answers: {FILE: ANSWER}}
 *
 * It prints either {pending: [FILE]}, or a plan:
 *
 *	packages   [{name, version}], of which the first is the one that was asked for
 *	arguments  more words for the install command
 *	env        more NAME=VALUE entries for it
 *	commands   the paths of the package's commands, if they are known before the install
 *	skipped    a sentence for each dependency that was left out
 *
 * A pending file has to be run to learn what it needs. The ecosystem's query does that in a sandbox
 * with no network and nothing of the user's, and the script then runs again with its answer.
 */
#pragma once

#include "workflow/audit/audit.h"
#include "workflow/audit/fetch/source.h"

struct fetched {
	const struct package_spec *spec;
	struct package_source source;
	json_t *plan;	 /* its packages also have a manager */
	int archive;	 /* a tar stream of FETCHED_DIR */
	char *directory; /* where it is installed, once that is chosen */
};

#define AUTO_FETCHED AUTO(fetched_release)
#define FETCHED_INIT(package)                    \
	{                                        \
		.spec = (package), .archive = -1 \
	}

void fetched_release(struct fetched *fetched);

/* `spec` and `command` are those of the audit. */
int fetch_package(struct fetched *fetched, const struct vitro_audit *audit,
		  const struct vitro_spec *spec, const struct vitro_command *command,
		  struct vitro_error *err);
/* Puts FETCHED_DIR in another sandbox. */
int fetched_copy_in(const struct fetched *fetched, const struct vitro_sandbox *sandbox,
		    struct vitro_error *err);
/* Tells the spec's progress callback. The caller ends that with spec_progress(spec, NULL). */
void package_show_progress(const struct vitro_spec *spec, const char *verb,
			   const struct package_spec *package);
