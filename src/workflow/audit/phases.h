/* Runs the observed commands of an audit, one after the other in the same sandbox. */
#pragma once

#include <jansson.h>
#include <vitro.h>

#include "base/strlist.h"

struct audit_observations;
struct seen_command;

/* The part of a skill that a phase runs. It is all zero for any other phase. */
struct phase_source {
	const char *file; /* must last as long as the observations */
	size_t line;	  /* 0 for a whole script */
	bool is_example;  /* code in the skill's instructions, which an agent may adapt or skip */
};

/* Everything is borrowed for the call, except `name`, which must be static. */
struct phase_request {
	const char *name;	   /* "install", "import", "help", "script", or NULL */
	const char *const *argv;   /* NULL for the user's own command, with its streams */
	const char *workdir;	   /* NULL for the user's */
	const struct strlist *env; /* NAME=VALUE entries to add; may be NULL */
	uint64_t timeout_ms;	   /* if not 0, it applies where the user's is longer */
	uint64_t max_output;	   /* if not 0, it replaces the user's */
	/*
	 * vitro chose the command and its arguments, so its exit status, a timeout and what it
	 * prints are no findings. What it does still is.
	 */
	bool may_fail;
	/* Packages are objects with a manager, a name and a version. Both may be NULL. */
	json_t *package; /* whose code the command runs */
	json_t *steps;	 /* the package of each step that it marks, as in sandbox/observe/merge.h */
	struct phase_source source;
};

/* A command that has run. What it was seen to do is in the audit's `seen`. */
struct audit_phase {
	const char *name;
	bool may_fail;
	uint64_t timeout_ms;
	json_t *package;
	json_t *steps;
	struct phase_source source;
	struct vitro_result *result; /* for its outcome and output */
	size_t first_command;	     /* in the audit's `seen` */
	size_t command_count;
};

/* `given` is the user's command. Adds an entry to `observed->phases`. */
int phase_run(struct audit_observations *observed, const struct vitro_command *given,
	      const struct phase_request *request, struct vitro_error *err);
/* Valid until the next phase_run(). */
const struct audit_phase *last_phase(const struct audit_observations *observed);
/* Returns the first phase that had to succeed and did not, or else the first of all. */
const struct audit_phase *main_phase(const struct audit_observations *observed);
/* Returns the phase in which the seen command with that index ran, or NULL. */
const struct audit_phase *phase_of_command(const struct audit_observations *observed,
					   json_int_t index);
/* Returns the package whose code vitro set out to run with that command, or NULL. */
const json_t *phase_package_of(const struct audit_observations *observed,
			       const struct seen_command *command);
/* Returns the "phases" of a report. */
json_t *phases_to_json(const struct audit_observations *observed);
