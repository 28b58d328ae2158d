/* Tells what a place in an audit's sandbox is for, from its path. */
#pragma once

#include "project/auto_run.h"
#include "workflow/audit/observations.h"

/* Returns the part of `path` below the home directory of any user, or NULL. */
const char *path_below_home(const struct audit_sandbox *sandbox, const char *path);
/* Like matches_any(), but a glob that starts with "~/" is for any user's home directory. */
bool location_matches(const struct audit_sandbox *sandbox, const char *path,
		      const char *const *globs, size_t count);
#define LOCATION_MATCHES(sandbox, path, globs) \
	location_matches(sandbox, path, globs, ARRAY_SIZE(globs))

/* Returns the part of `path` below the target or the working directory, or NULL. */
const char *path_below_project(const struct audit_sandbox *sandbox, const char *path);
/* Whether the path is in the working directory, the target or a tmpfs. */
bool is_work_area(const struct audit_sandbox *sandbox, const char *path);
bool is_temporary(const struct audit_sandbox *sandbox, const char *path);
bool is_cache(const struct audit_sandbox *sandbox, const char *path);
/* Returns the part of `path` below its last site-packages or dist-packages, or NULL. */
const char *path_below_site_packages(const char *path);
/* Whether the path is the user's own, and not an installed package's or something generated. */
bool is_users_own(const struct audit_sandbox *sandbox, const char *path);

struct auto_run_match {
	enum auto_run_kind kind;
	enum auto_run_scope scope;
};

/* Returns whether a tool will run or obey the file that a change leaves behind. */
bool find_auto_run(const struct audit_sandbox *sandbox, const struct file_change *change,
		   struct auto_run_match *match);
bool is_git_config(const char *path);
/* Whether the change is to a package.json of the user's. */
bool is_project_manifest(const struct audit_sandbox *sandbox, const struct file_change *change);
