/* Recognises how each package manager starts a package's code. */
#pragma once

#include "base/text/slice.h"
#include "workflow/audit/attribution/attribution.h"

/*
 * Each of these fills `script`, which must be zeroed, and returns 1 if `command` starts a package's
 * code. They return 0 if it does not, and -1 if memory ran out.
 */

/* For a command that a package manager of the family `manager` has started. */
int recognise_script(const struct audit_observations *observed, const char *manager,
		     const struct seen_command *command, struct package_script *script);
/* For a program that an npm or Python package ships. */
int recognise_shipped_command(const struct audit_observations *observed,
			      const struct seen_command *command, struct package_script *script);

/* The parts of those two that deal with Python, in python_scripts.c. */
int recognise_python_build(const struct audit_observations *observed,
			   const struct seen_command *command, struct package_script *script);
int recognise_python_command(const struct audit_observations *observed, const char *path,
			     uint64_t at_ns, struct package_script *script);

/* Copies the texts. An empty one stands for NULL, but without a name it returns 0. */
int package_script_set(struct package_script *script, struct slice name, struct slice version,
		       struct slice script_name);
