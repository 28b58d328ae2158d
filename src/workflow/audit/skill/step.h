/* Runs one script or command of a skill as a phase, and notes what kept it from running. */
#pragma once

#include "workflow/audit/observations.h"

#define SCRIPT_TIMEOUT_MS 20000
#define EXAMPLE_TIMEOUT_MS 10000
#define MAX_PHASES 2000U

/* The argument for a script that asks for one. */
#define SAMPLE_FILE "/tmp/example.txt"

struct runner {
	struct audit_observations *observed;
	const struct vitro_command *given;
	uint64_t deadline;
	struct strlist missing; /* interpreters */
	size_t left_out;
};

/* A script, or a command in a Markdown file. */
struct step {
	const char *file;
	const char *directory; /* of its skill, in the sandbox */
	size_t line;	       /* 0 for a script */
	bool is_example;
	bool is_guess; /* a block without a language, which may be no command at all */
};

/* Returns the directory of the nearest skill around `path`, or else the whole target. */
const char *skill_directory_of(const struct audit_observations *observed, const char *path);
/* Counts the step as left out if there is no time for it. */
bool runner_has_room(struct runner *runner);

/* Returns 1 if the program was found, and 0 if it was not. */
int step_try(struct runner *runner, const struct step *step, const char *const *argv,
	     struct vitro_error *err);
/* Of the step that ran last. */
const char *step_output(const struct runner *runner, enum vitro_stream stream);

/*
 * These two return a predicate for step_note(), or NULL if memory runs out. The first is empty if
 * the last step ran to its end.
 */
char *step_explain_end(const struct runner *runner);
char *step_explain_missing(const char *program);
/* Adds a row to not_run, unless `predicate` is empty. Takes ownership of it. */
int step_note(struct runner *runner, const struct step *step, const char *what, char *predicate,
	      struct vitro_error *err);

int run_script(struct runner *runner, struct target_program *program, struct vitro_error *err);
