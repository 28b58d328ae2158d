/* All that was observed in one audit. Nothing here says whether it is good or bad. */
#pragma once

#include "sandbox/observe/observe.h"
#include "workflow/audit/collect/changes.h"
#include "workflow/audit/collect/decoys.h"
#include "workflow/audit/collect/target.h"
#include "json/members.h"
#include "json/text.h"

#define DNS_PORT 53

/* Beside each enum topic, the other things that a run can fail to see. */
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
	unsigned sight; /* an enum topic or an enum sight */
	bool is_grave;	/* so much is missing that no verdict can rest on the remainder */
	char *why;
};

/* Zeroed at first, but for `scene`. */
struct facts {
	const struct scene *scene;
	uint64_t timeout_ms;
	struct vitro_result *result;
	const struct observations *seen;
	struct decoys decoys;
	struct changes changes;
	struct target target;
	json_t *lists; /* those of schemas/audit.schema.json, with "omitted" */
	struct gap *gaps;
	size_t gap_count;
};

#define AUTO_FACTS AUTO(facts_release)

void facts_release(struct facts *facts);

/* Like all below that take no error, these fail only if memory runs out. */
PRINTF(4)
int facts_add_gap(struct facts *facts, unsigned sight, bool is_grave, const char *format, ...);
/* Adds a gap for each sentence, and empties the list. */
int facts_take_gaps(struct facts *facts, unsigned sight, struct strlist *sentences);
/* Adds an empty list, and returns it. */
json_t *facts_new_list(struct facts *facts, const char *name);
int facts_note_omitted(struct facts *facts, const char *list, uint64_t count);
/* With the secrets masked. */
json_t *facts_text(const struct facts *facts, const char *text);

/* Before the command runs: parses the target's shell scripts in the sandbox. */
int observe_syntax(struct facts *facts, const struct vitro_cancel *cancel, struct vitro_error *err);
/* These two need the result. */
int observe_activity(struct facts *facts);
int observe_output(struct facts *facts);
/* This one needs the changes. */
int observe_git_hooks(struct facts *facts);
