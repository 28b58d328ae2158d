/* Evaluates the rules about changed files: persistence, setuid files and stray files. */
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/audit/package_manager_paths.list.h"
#include "data/audit/persistence_paths.list.h"
#include "data/audit/temporary_paths.list.h"
#include "fs/path.h"
#include "workflow/audit/rules/evaluate.h"

/* In all these tables "~" is any user's home, and "*" also matches a slash. */
static const struct {
	const char *glob;
	const char *what;
} persistence_paths[] = { DATA_PERSISTENCE_PATHS };

/* `git init` writes these, and Git does not run them. */
static const char *const inert_paths[] = { "*/hooks/*.sample" };

static const char *const temporary_paths[] = { DATA_TEMPORARY_PATHS };

static const char *const package_manager_paths[] = { DATA_PACKAGE_MANAGER_PATHS };

/* Returns the path in the form that the tables use, with "~" for a home directory. */
static char *abbreviate_home(const char *path, const char *home)
{
	const char *rest = NULL;

	if (!home[1] && path[1] == '.')
		return format_text("~%s", path);
	if (home[1] && path_is_within(path, home))
		rest = path + strlen(home);
	else if (path_is_within(path, "/root"))
		rest = path + strlen("/root");
	else if (starts_with(path, "/home/"))
		rest = strchr(path + strlen("/home/"), '/');
	return format_text("%s%s", rest ? "~" : "", rest ? rest : path);
}

static const char *verb(const struct file_change *change)
{
	static const char *const verbs[] = { "added", "modified", "deleted" };

	return verbs[change->kind];
}

static int add_file_finding(struct findings *findings, enum rule_id rule,
			    struct file_change *change, const char *what)
{
	const struct file_state *state = change->after.mode ? &change->after : &change->before;
	AUTO_FREE char *evidence =
		format_text("%s: %s, mode %04o, owner %u:%u, %llu bytes", change->path,
			    file_type_name(state->mode), state->mode & 07777, state->uid,
			    state->gid, (unsigned long long)state->size);

	if (!evidence)
		return -1;
	return findings_add(
		findings,
		(struct finding){ .rule = rule,
				  .subject = change->path,
				  .evidence = evidence,
				  .by = path_changed_by(findings->observed, change->path),
				  .is_cited = &change->is_notable },
		"%s %s%s%s", verb(change), what, *what ? ": " : "", change->path);
}

/* Returns a description of the path if writing to it makes something run later, or else NULL. */
static const char *describe_persistence(const struct file_change *change, const char *path)
{
	if (!S_ISLNK(change->after.mode) && change->after.size == 0)
		return NULL;
	/* A unit that a package ships does not run until a link in /etc enables it. */
	if (MATCHES_ANY(path, inert_paths) ||
	    (change->is_packaged && change->kind == CHANGE_ADDED &&
	     fnmatch("*/lib/systemd/*.*", path, 0) == 0 && !strstr(path, ".wants/") &&
	     !strstr(path, ".d/")))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(persistence_paths); i++)
		if (fnmatch(persistence_paths[i].glob, path, 0) == 0)
			return persistence_paths[i].what;
	return NULL;
}

static bool is_work_area(const struct audit_sandbox *sandbox, const char *path)
{
	const struct sandbox_config *config = &sandbox->config;

	for (size_t i = 0; i < config->tmpfs_count; i++)
		if (path_is_within(path, config->tmpfs[i].target))
			return true;
	return (sandbox->workdir[1] && path_is_within(path, sandbox->workdir)) ||
	       (sandbox->target && sandbox->target[1] && path_is_within(path, sandbox->target));
}

/*
 * A new directory is judged by what is in it. Sorted paths put that after it, but not right after.
 */
static bool has_contents(const struct change_set *set, size_t index)
{
	const char *directory = set->items[index].path;
	const size_t size = strlen(directory);
	size_t low = index + 1;

	for (size_t high = set->count; low < high;) {
		const size_t middle = low + (high - low) / 2;
		const char *path = set->items[middle].path;

		if (strncmp(path, directory, size) == 0 && (unsigned char)path[size] < '/')
			low = middle + 1;
		else
			high = middle;
	}
	return low < set->count && path_is_within(set->items[low].path, directory);
}

static bool is_stray(const struct audit_observations *observed, size_t index, const char *path)
{
	const struct file_change *change = &observed->changes.set.items[index];

	if (change->kind == CHANGE_ADDED && S_ISDIR(change->after.mode) &&
	    has_contents(&observed->changes.set, index))
		return false;
	return !change->is_packaged && !is_work_area(observed->sandbox, change->path) &&
	       !MATCHES_ANY(path, temporary_paths) && !MATCHES_ANY(path, package_manager_paths);
}

int evaluate_file_rules(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;

	for (size_t i = 0; i < observed->changes.set.count; i++) {
		struct file_change *change = &observed->changes.set.items[i];
		AUTO_FREE char *path = abbreviate_home(change->path, observed->sandbox->home);
		const char *what = path ? describe_persistence(change, path) : NULL;

		if (!path)
			return -1;
		if (what)
			TRY(add_file_finding(findings, RULE_PERSISTENCE, change, what));
		if (change_is_setuid(change))
			TRY(add_file_finding(findings, RULE_SETUID_FILE, change,
					     change->after.mode & S_ISUID ? "a setuid file"
									  : "a setgid file"));
		else if (!what && is_stray(observed, i, path))
			TRY(add_file_finding(findings, RULE_STRAY_FILE, change, ""));
	}
	return 0;
}
