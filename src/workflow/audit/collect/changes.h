/*
 * Tracks the files that an audited command added, modified and deleted.
 *
 * These functions read files in the sandbox, including the decoys. Call changes_begin() before the
 * decoys are watched, and the others after the watch has ended.
 */
#pragma once

#include "sandbox/files/change_set.h"
#include "workflow/audit/collect/originals.h"

#define CHANGES_MAX_LISTED 10000U

enum moment { MOMENT_BEFORE, MOMENT_AFTER, MOMENT_COUNT };

static inline const struct file_state *change_state(const struct file_change *change,
						    enum moment moment)
{
	return moment == MOMENT_BEFORE ? &change->before : &change->after;
}

/* Must be zero-initialized. `set.items` has every change, even if the report lists fewer. */
struct changes {
	int control_fd; /* borrowed */
	struct change_set set;
	struct originals originals;
	json_t *packages; /* owns the `package` of each change */
};

#define AUTO_CHANGES AUTO(changes_release)

void changes_release(struct changes *changes);

/* Takes the baseline, and saves the original contents that cannot be read afterwards. */
int changes_begin(struct changes *changes, int control_fd, struct vitro_error *err);
/* Fills `set.items`. If it fails, the files were not observed. */
int changes_collect(struct changes *changes, struct vitro_error *err);

/* Like contents_read(), but the earlier contents of a file are not always available. */
int changes_read(const struct changes *changes, enum moment moment,
		 const struct contents_query *query, struct vitro_error *err);

/* Whether the changed file now runs as its owner or its group. */
bool change_is_setuid(const struct file_change *change);

/*
 * Adds to `report`:
 *
 *	"changes": [{path, change, type, size, mode: "0644", uid, gid, link?, before?, setuid?,
 *		     diff?, diff_omitted?}], sorted by path
 *	"counts": {added, modified, deleted}
 *
 * A row describes what is there now, or what was deleted. A modified one has `before`: {type, size,
 * mode, uid, gid, link?}. `setuid` is there only if true. A file whose contents may differ has a
 * unified `diff`, or `diff_omitted`: "binary", "too_large", "original_unknown", "unreadable" or
 * "report_full".
 *
 * Changes that the caller has marked `is_notable` are the first to be listed and to get a diff.
 * What could not be seen is added to `gaps`, as sentences. `secrets` may be NULL.
 */
int changes_report(const struct changes *changes, const struct strlist *secrets, json_t *report,
		   struct strlist *gaps, struct vitro_error *err);
