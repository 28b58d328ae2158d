/* Scans the target's own files. They are read on the host, and symbolic links are not followed. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "workflow/audit/packages/declarations.h"

#define TARGET_MAX_LISTED 1000U

struct script {
	char *file;	   /* for reports: relative to the target, or the name of a single file */
	char *path;	   /* in the sandbox */
	const char *shell; /* "sh" or "bash" */
};

/* An executable file, or a script in any language. */
struct target_program {
	char *file;    /* relative to the target */
	char *path;    /* in the sandbox */
	char *shebang; /* what follows "#!", or NULL */
	bool is_binary;
	bool was_tried; /* by the audit of a skill, which notes by itself how that went */
};

/* Must be zero-initialized, which means that there is no target. */
struct audit_target {
	bool declares_system_packages; /* set it before the scan if its .deb and .apk files count */
	struct declarations declarations;
	struct script *scripts; /* sorted by file */
	size_t script_count;
	struct strlist files; /* with symbolic links; sorted, and relative to the target */
	struct target_program *programs; /* sorted by file */
	size_t program_count;
	json_t *not_run; /* rows of {file, why}, whose secrets are not masked yet */
	json_t *hardcoded_paths;
	size_t hardcoded_path_count; /* before the list is truncated */
	json_t *display_signs;
	struct strlist credentials; /* the files that hold any, by their paths in the sandbox */
	struct strlist gaps;	    /* sentences that say what was not read */
};

#define AUTO_TARGET AUTO(audit_target_release)

void audit_target_release(struct audit_target *target);

/*
 * Adds a file or a directory. `sandbox_path` is the path that this very file or directory has in
 * the sandbox. `secrets` may be NULL.
 */
int audit_target_scan(struct audit_target *target, const char *source, const char *sandbox_path,
		      const struct strlist *secrets, struct vitro_error *err);

/* Notes that `file`, or a part of it, never ran. Takes ownership of `why`, which may be NULL. */
int audit_target_note_not_run(struct audit_target *target, const char *file, char *why);

/*
 * Adds to `report`, sorted by file and line:
 *
 *	"hardcoded_paths": [{file, line, path, suggestion}]
 *	"display_signs": [{file, line, sign}], one for a file at most
 *
 * What was not read is added to `gaps`.
 */
int audit_target_report(const struct audit_target *target, json_t *report, struct strlist *gaps,
			struct vitro_error *err);
