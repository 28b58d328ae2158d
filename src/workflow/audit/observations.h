/* Holds everything that was observed in one audit. The rules evaluate it later. */
#pragma once

#include "sandbox/observe/observe.h"
#include "workflow/audit/attribution/attribution.h"
#include "workflow/audit/collect/change_texts.h"
#include "workflow/audit/collect/target.h"
#include "workflow/audit/credentials/decoys.h"
#include "workflow/audit/phases.h"
#include "workflow/audit/skill/skill.h"
#include "json/members.h"
#include "json/text.h"

#define DNS_PORT 53

/* Continues enum topic with the other areas that an audit can fail to observe. */
enum coverage {
	COVERAGE_FILES = TOPIC_COUNT,
	COVERAGE_DIFFS,
	COVERAGE_MOUNTS,
	COVERAGE_PACKAGES,
	COVERAGE_DEPENDENCIES,
	COVERAGE_TARGET,
	COVERAGE_SCRIPTS,
	COVERAGE_SKILL,
	COVERAGE_OUTPUT,
	COVERAGE_LEAKS,
	COVERAGE_COUNT,
};

struct gap {
	unsigned area;	  /* an enum topic or an enum coverage */
	bool is_critical; /* too much is missing for any verdict */
	char *why;
};

/* Must be zero-initialized, except for `sandbox` and `fetched`. */
struct audit_observations {
	const struct audit_sandbox *sandbox;
	struct fetched *fetched; /* the package that is audited, or NULL; borrowed */
	struct audit_phase *phases;
	size_t phase_count;
	uint64_t started_at;
	/* The first phase's result, which also holds what the later ones were seen to do. */
	struct vitro_result *result;
	const struct observations *seen;
	struct attribution attribution;
	json_t *script_texts; /* maps the path of a script that ran to its text, or to null */
	struct decoys decoys;
	struct changes changes;
	struct change_texts texts;
	json_t *shadows; /* for path_program_shadows() */
	struct audit_target target;
	struct skill skill;
	json_t *lists; /* the lists of schemas/audit.schema.json, and "omitted" */
	struct gap *gaps;
	size_t gap_count;
};

#define AUTO_AUDIT_OBSERVATIONS AUTO(audit_observations_release)

void audit_observations_release(struct audit_observations *observed);

/* This and the other functions without an `err` fail only if memory runs out. */
PRINTF(4)
int observations_add_gap(struct audit_observations *observed, unsigned area, bool is_critical,
			 const char *format, ...);
/* Adds a gap for each sentence, and empties the list. */
int observations_take_gaps(struct audit_observations *observed, unsigned area,
			   struct strlist *sentences);
/* Adds an empty list, and returns it. */
json_t *observations_new_list(struct audit_observations *observed, const char *name);
int observations_note_omitted(struct audit_observations *observed, const char *list,
			      uint64_t count);
/* Returns `text` as a JSON string, with secrets masked. */
json_t *observations_masked_text(const struct audit_observations *observed, const char *text);

/* Parses the target's shell scripts in the sandbox. Call it before the command runs. */
int observe_syntax(struct audit_observations *observed, const struct vitro_cancel *cancel,
		   struct vitro_error *err);
/* Call these after the last phase. */
int observe_activity(struct audit_observations *observed);
int observe_output(struct audit_observations *observed);
int observe_not_run(struct audit_observations *observed);
/* Call these in this order, once the changes have been attributed. */
int observe_path_programs(struct audit_observations *observed);
int observe_change_texts(struct audit_observations *observed);
int observe_git_settings(struct audit_observations *observed);
int observe_leaks(struct audit_observations *observed);

/* Returns the path or the name of the program that the change hides from a shell, or NULL. */
const char *path_program_shadows(const struct audit_observations *observed,
				 const struct file_change *change);

/* Call this after attribution_build(). */
int observe_script_texts(struct audit_observations *observed);
/* Both return a key in `script_texts`, or NULL if memory ran out. A read of no module gives "". */
char *module_of_read(const struct audit_observations *observed, const struct seen_path *read);
char *script_of_command(const struct audit_observations *observed,
			const struct seen_command *command);
