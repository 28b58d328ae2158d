/* Applies the rules about changed files, and evaluates those for setuid files and stray files. */
#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/audit/maintainer_script_paths.list.h"
#include "data/audit/package_manager_paths.list.h"
#include "fs/path.h"
#include "workflow/audit/rules/file_findings.h"

static const char *const package_manager_paths[] = { DATA_PACKAGE_MANAGER_PATHS };
static const char *const maintainer_script_paths[] = { DATA_MAINTAINER_SCRIPT_PATHS };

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

/* A package's scripts generate its configuration in /etc, under its own name. */
static bool is_configuration_of(const char *path, const char *package)
{
	const size_t size = strcspn(package, "-");

	return starts_with(path, "/etc/") && size > 2 &&
	       strncmp(path + strlen("/etc/"), package, size) == 0;
}

/* Whether a new file in /etc is a copy of a default that a package ships, as readline's is. */
static bool is_default_configuration(const struct audit_observations *observed,
				     const struct file_change *change,
				     const struct seen_command *by)
{
	if (change->kind != CHANGE_ADDED || !starts_with(change->path, "/etc/"))
		return false;
	for (size_t i = 1; i < by->argv.count; i++) {
		const char *word = by->argv.items[i];
		const struct file_change *source =
			change_set_find(&observed->changes.set, word, strlen(word));

		if (source && source->is_packaged && source->after.size == change->after.size)
			return true;
	}
	return false;
}

/*
 * A package may as well generate a plain file of /etc as ship it, as netbase does /etc/networks.
 * The directories below /etc are other programs' own.
 */
static bool is_new_configuration(const struct file_change *change)
{
	const char *name = path_last_name(change->path);

	return change->kind == CHANGE_ADDED && S_ISREG(change->after.mode) &&
	       !(change->after.mode & 0111) && starts_with(change->path, "/etc/") &&
	       name == change->path + strlen("/etc/") && *name != '.';
}

static bool is_system_housekeeping(const struct audit_observations *observed,
				   const struct file_change *change)
{
	const struct seen_command *by = path_changed_by(observed, change->path);
	const struct package_script *owner = command_owner(observed, by);
	const char *manager = owner ? owner->manager : by ? command_manager(by) : NULL;

	if (manager ? !is_system_family(manager) : !command_serves_manager(observed, by))
		return false;
	/* dpkg itself puts a file that is diverted in a place that no list names. */
	return (!owner && manager && starts_with(change->path, "/usr/")) ||
	       MATCHES_ANY(change->path, maintainer_script_paths) ||
	       (owner &&
		(is_configuration_of(change->path, owner->name) || is_new_configuration(change) ||
		 is_default_configuration(observed, change, by)));
}

/* Nobody is known to have made an empty directory, and maintainer scripts make many. */
static bool may_be_service_directory(const struct attribution *attribution, const char *path)
{
	if (!starts_with(path, "/var/") && !starts_with(path, "/etc/"))
		return false;
	for (size_t i = 0; i < attribution->script_count; i++)
		if (is_system_family(attribution->scripts[i].manager))
			return true;
	return false;
}

static bool is_stray(const struct audit_observations *observed, size_t index)
{
	const struct file_change *change = &observed->changes.set.items[index];
	const struct audit_sandbox *sandbox = observed->sandbox;

	if (change->kind == CHANGE_ADDED && S_ISDIR(change->after.mode) &&
	    (has_contents(&observed->changes.set, index) ||
	     may_be_service_directory(&observed->attribution, change->path)))
		return false;
	return !change->is_packaged && !is_work_area(sandbox, change->path) &&
	       !is_temporary(sandbox, change->path) &&
	       !LOCATION_MATCHES(sandbox, change->path, package_manager_paths) &&
	       !is_system_housekeeping(observed, change);
}

static int check_change(struct findings *findings, size_t index, bool is_reported)
{
	struct file_change *change = &findings->observed->changes.set.items[index];
	int is_settled;

	TRY(is_settled = check_persistence(findings, change));
	if (!is_settled && !is_reported)
		TRY(is_settled = check_tampering(findings, change));
	if (change_is_setuid(change))
		return add_file_finding(
			findings, RULE_SETUID_FILE, change, "%s a %s file: %s", change_verb(change),
			change->after.mode & S_ISUID ? "setuid" : "setgid", change->path);
	if (is_settled || is_reported || !is_stray(findings->observed, index))
		return 0;
	return add_file_finding(findings, RULE_STRAY_FILE, change, "%s %s", change_verb(change),
				change->path);
}

int evaluate_file_rules(struct findings *findings)
{
	const size_t count = findings->observed->changes.set.count;
	AUTO_FREE bool *is_reported = calloc(count + 1, sizeof(*is_reported));

	TRY(is_reported ? check_destruction(findings, is_reported) : -1);
	for (size_t i = 0; i < count; i++)
		TRY(check_change(findings, i, is_reported[i]));
	return check_deletions_in_packages(findings);
}
