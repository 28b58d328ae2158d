#include "workflow/audit/collect/locations.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/audit/cache_paths.list.h"
#include "data/audit/generated_names.words.h"
#include "fs/path.h"

static const char *const cache_paths[] = { DATA_CACHE_PATHS };
static const char *const temporary_directories[] = { "/tmp", "/var/tmp", "/dev/shm", "/run" };

/* Returns "" for the directory itself. */
static const char *path_below(const char *path, const char *directory)
{
	if (!directory || !directory[1] || !path_is_within(path, directory))
		return NULL;
	path += strlen(directory);
	return path + (*path == '/');
}

const char *path_below_home(const struct audit_sandbox *sandbox, const char *path)
{
	const char *rest;

	if (!sandbox->home[1] && path[1] == '.')
		return path + 1;
	if ((rest = path_below(path, sandbox->home)) || (rest = path_below(path, "/root")))
		return rest;
	return starts_with(path, "/home/") ? glob_next_name(path + strlen("/home/")) : NULL;
}

bool location_matches(const struct audit_sandbox *sandbox, const char *path,
		      const char *const *globs, size_t count)
{
	const char *in_home = path_below_home(sandbox, path);

	for (size_t i = 0; i < count; i++)
		if (globs[i][0] == '~' ? in_home && fnmatch(globs[i] + 2, in_home, 0) == 0
				       : fnmatch(globs[i], path, 0) == 0)
			return true;
	return false;
}

const char *path_below_project(const struct audit_sandbox *sandbox, const char *path)
{
	const char *rest = path_below(path, sandbox->target);

	if (rest && sandbox->target_is_file)
		return path_last_name(path);
	if (rest || (rest = path_below(path, sandbox->config.settings.project)))
		return rest;
	return path_below(path, sandbox->workdir);
}

bool is_work_area(const struct audit_sandbox *sandbox, const char *path)
{
	const struct sandbox_config *config = &sandbox->config;

	for (size_t i = 0; i < config->tmpfs_count; i++)
		if (path_is_within(path, config->tmpfs[i].target))
			return true;
	return path_below_project(sandbox, path);
}

bool is_temporary(const struct audit_sandbox *sandbox, const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(temporary_directories); i++)
		if (path_is_within(path, temporary_directories[i]))
			return true;
	return is_cache(sandbox, path);
}

bool is_cache(const struct audit_sandbox *sandbox, const char *path)
{
	return LOCATION_MATCHES(sandbox, path, cache_paths);
}

const char *path_below_site_packages(const char *path)
{
	const char *below = NULL;

	for (const char *at = path; (at = strstr(at, "-packages/")); at++)
		if (at - path >= 5 &&
		    (starts_with(at - 5, "/site") || starts_with(at - 5, "/dist")))
			below = at + strlen("-packages/");
	return below;
}

bool is_users_own(const struct audit_sandbox *sandbox, const char *path)
{
	const char *rest = path_below_project(sandbox, path);

	if ((!rest && !(rest = path_below_home(sandbox, path))) || is_cache(sandbox, path))
		return false;
	for (; *rest; rest = glob_next_name(rest)) {
		char name[NAME_MAX + 1];

		snprintf(name, sizeof(name), "%.*s", (int)strcspn(rest, "/"), rest);
		if (matches_any_nocase(name, DATA_GENERATED_NAMES))
			return false;
	}
	return true;
}

bool is_git_config(const char *path)
{
	return strstr(path_last_name(path), "config") &&
	       matches_any_nocase(path,
				  "*.git/config *.git/*config.worktree */.git/modules/*/config "
				  "*/.gitconfig */.config/git/config */etc/gitconfig");
}

/* Git ships these and `git init` copies them, but Git does not run them. */
static bool is_sample_hook(const char *path)
{
	return ends_with(path, ".sample") &&
	       matches_any_nocase(path, "*.git/*hooks/* */git-core/*/hooks/*");
}

static bool is_git_hook(const char *path)
{
	return strstr(path, "/hooks") &&
	       matches_any_nocase(path, "*.git/hooks *.git/hooks/* */.git/modules/*/hooks/*");
}

/* No tool looks for its settings in a dependency, except Python at the top of site-packages. */
static bool is_in_dependency(const char *path)
{
	const char *rest = path_below_site_packages(path);

	if (rest && strchr(rest, '/') &&
	    !matches_any_nocase(rest, "sitecustomize/* usercustomize/*"))
		return true;
	return strstr(path, "/node_modules/");
}

/* Returns an enum auto_run_kind, or -1. Git's own files change all the time, and few of them run.
 */
static int find_kind_anywhere(const char *path, const char *relative, bool is_link)
{
	const int kind = auto_run_find_kind(AUTO_RUN_ANYWHERE, relative, is_link);

	if (is_git_hook(path))
		return AUTO_RUN_GIT_HOOK;
	if (is_git_config(path))
		return AUTO_RUN_GIT_CONFIG;
	return kind == AUTO_RUN_GIT_CONFIG || (kind >= 0 && strstr(path, "/.git/")) ? -1 : kind;
}

static bool set_match(struct auto_run_match *match, int kind, enum auto_run_scope scope)
{
	*match = (struct auto_run_match){ kind < 0 ? AUTO_RUN_KIND_COUNT : (enum auto_run_kind)kind,
					  scope };
	return kind >= 0;
}

bool find_auto_run(const struct audit_sandbox *sandbox, const struct file_change *change,
		   struct auto_run_match *match)
{
	const char *path = change->path, *in_home = path_below_home(sandbox, path);
	const char *relative = sandbox->target_is_file ? NULL : path_below(path, sandbox->target);
	const bool is_link = S_ISLNK(change->after.mode);

	if ((!is_link && change->after.size == 0) || is_in_dependency(path) || is_sample_hook(path))
		return false;
	if (set_match(match, auto_run_find_kind(AUTO_RUN_IN_SYSTEM, path + 1, is_link),
		      AUTO_RUN_IN_SYSTEM) ||
	    (in_home && set_match(match, auto_run_find_kind(AUTO_RUN_IN_HOME, in_home, is_link),
				  AUTO_RUN_IN_HOME)))
		return true;
	/* A skill that the user put in ~/.claude/skills may keep its data in its own directory. */
	if (!relative || !strstr(sandbox->target, "/skills/"))
		relative = path + 1;
	return !is_cache(sandbox, path) &&
	       set_match(match, find_kind_anywhere(path, relative, is_link), AUTO_RUN_ANYWHERE);
}

bool is_project_manifest(const struct audit_sandbox *sandbox, const struct file_change *change)
{
	return change->kind == CHANGE_MODIFIED && ends_with(change->path, "/package.json") &&
	       is_users_own(sandbox, change->path);
}
