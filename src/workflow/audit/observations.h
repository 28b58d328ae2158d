/* Holds everything that was observed in one audit. The rules evaluate it later. */
#pragma once

#include "sandbox/observe/observe.h"
#include "workflow/audit/collect/changes.h"
#include "workflow/audit/collect/decoys.h"
#include "workflow/audit/collect/target.h"
#include "json/members.h"
#include "json/text.h"

#define DNS_PORT 53

/* Continues enum topic with the other areas that an audit can fail to observe. */
enum sight {
	SIGHT_FILES = TOPIC_COUNT,
	SIGHT_DIFFS,
	SIGHT_MOUNTS,
	SIGHT_PACKAGES,
	SIGHT_TARGET,
	SIGHT_SCRIPTS,
	SIGHT_OUTPUT,
	SIGHT_PEAK_MEMORY,
	SIGHT_GIT_SETTINGS,
	SIGHT_COUNT,
};

struct gap {
	unsigned sight; /* an enum topic or an enum coverage */
	bool is_grave;	/* too much is missing for any verdict */
	char *why;
};

/* Must be zero-initialized, except for `sandbox`. */
struct facts {
	const struct scene *scene;
	uint64_t timeout_ms;
	struct vitro_result *result;
	const struct observations *seen;
	struct decoys decoys;
	struct changes changes;
	struct target target;
	json_t *lists; /* the lists of schemas/audit.schema.json, and "omitted" */
	struct gap *gaps;
	size_t gap_count;
};

#define AUTO_FACTS AUTO(facts_release)

void facts_release(struct facts *facts);

/* This and the other functions without an `err` fail only if memory runs out. */
PRINTF(4)
int facts_add_gap(struct facts *facts, unsigned sight, bool is_grave, const char *format, ...);
/* Adds a gap for each sentence, and empties the list. */
int facts_take_gaps(struct facts *facts, unsigned sight, struct strlist *sentences);
/* Adds an empty list, and returns it. */
json_t *facts_new_list(struct facts *facts, const char *name);
int facts_note_omitted(struct facts *facts, const char *list, uint64_t count);
/* Returns `text` as a JSON string, with secrets masked. */
json_t *facts_text(const struct facts *facts, const char *text);

/* Parses the target's shell scripts in the sandbox. Call it before the command runs. */
int observe_syntax(struct facts *facts, const struct vitro_cancel *cancel, struct vitro_error *err);
/* These two need `result` to be set. */
int observe_activity(struct facts *facts);
int observe_output(struct facts *facts);
/* Call this after changes_collect(). */
int observe_git_hooks(struct facts *facts);
