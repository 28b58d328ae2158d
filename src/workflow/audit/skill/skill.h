/*
 * Audits an agent skill: a directory with a SKILL.md. Its scripts, its hooks and the commands in
 * its Markdown are run in the sandbox, and its text is searched for what a reader would not see.
 */
#pragma once

#include <vitro.h>

#include "workflow/audit/skill/document.h"

struct audit_observations;

/* Must be zero-initialized, which means that the target is no skill. */
struct skill {
	char *name;			  /* of the target's directory on the host */
	struct strlist directories;	  /* those with a SKILL.md, in the sandbox */
	struct skill_document *documents; /* each SKILL.md, and then the files that they refer to */
	size_t document_count;
};

void skill_release(struct skill *skill);

/*
 * Fills `observed->skill` from the host's `source`, which audit_target_scan() has listed. Skills
 * in subdirectories count only `with_nested`.
 */
int skill_load(struct audit_observations *observed, const char *source, bool with_nested,
	       struct vitro_error *err);
/* Makes the files that skill_run() needs. Call it before the baseline is taken. */
int skill_prepare(const struct audit_observations *observed, struct vitro_error *err);
/* Runs at least one phase, and notes in the target what it could not run. */
int skill_run(struct audit_observations *observed, const struct vitro_command *given,
	      struct vitro_error *err);
/* For an audit of the user's own command: notes the commands that were therefore not run. */
int skill_note_skipped(struct audit_observations *observed);

/* Whether the prose of the skill's Markdown has that word. */
bool skill_mentions(const struct skill *skill, const char *word);
/* Whether the item is hidden text that deserves a finding. */
bool is_reported_hidden_text(const char *file, const struct skill_item *item);
/* Adds the list "hidden_text". */
int observe_hidden_text(struct audit_observations *observed);
