/* Evaluates the rule about changes to the files of another package. */
#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/rules/file_findings.h"

#define SYSTEM_CODE \
	"/bin/* /sbin/* /lib*/* /usr/*bin/* /usr/lib*/* /usr/local/*bin/* /usr/local/lib/* /usr/share/nodejs/* /usr/share/perl*"

/* An installed package, as far as a path tells. */
struct holder {
	struct slice directory; /* for Python it may be a module; empty for the system's files */
	struct slice name;
};

/* A name that starts with a dot is a tool's own, such as .bin and .cache. */
static bool find_holder(const char *path, struct holder *holder)
{
	const char *name = NULL, *end;

	for (const char *at = path; (at = strstr(at, NODE_MODULES)); at++)
		name = at + strlen(NODE_MODULES);
	if (!name)
		name = path_below_site_packages(path);
	if (!name)
		return matches_any_nocase(path, SYSTEM_CODE) && !ends_with(path, "cache") &&
		       !strstr(path, "/apk/db/") && !starts_with(path, "/usr/lib/locale/");
	end = strchrnul(name, '/');
	if (*name == '@' && *end)
		end = strchrnul(end + 1, '/');
	*holder = (struct holder){ slice_between(path, end), slice_between(name, end) };
	return *name != '.' && !strstr(name, ".egg-info") && !strstr(name, ".dist-info");
}

/* Python writes a package's name with any case, and with "-" or "_". */
static bool is_same_name(struct slice name, const char *other)
{
	for (size_t i = 0; i < name.size; i++)
		if (ascii_lower(name.at[i]) != ascii_lower(other[i]) &&
		    !(is_one_of(name.at[i], "-_.") && is_one_of(other[i], "-_.")))
			return false;
	return !other[name.size];
}

/* Packages of one scope have one publisher. */
static bool is_same_scope(struct slice name, const char *other)
{
	const struct slice scope = slice_before(name, "/");

	return slice_starts(scope, "@") && strncmp(other, scope.at, scope.size + 1) == 0;
}

/* Returns 1 if the command runs the code of the package that holds the file. */
static int is_own_code(const struct audit_observations *observed, const struct seen_command *by,
		       const struct holder *holder)
{
	const struct package_script *owner = command_owner(observed, by);
	AUTO_FREE char *file = owner ? NULL : command_file(by);

	if (owner)
		return is_same_name(holder->name, owner->name) ||
		       is_same_scope(holder->name, owner->name);
	if (!file)
		return -1;
	return holder->directory.size > 0 &&
	       strncmp(file, holder->directory.at, holder->directory.size) == 0 &&
	       file[holder->directory.size] == '/';
}

/* Returns 1 if a package manager installed the package, and not a copy or a script of the user's.
 */
static int came_from_manager(const struct audit_observations *observed, const struct holder *holder)
{
	for (const char *const *name = WORDS("package.json", "__init__.py"); *name; name++) {
		AUTO_FREE char *path = format_text("%.*s/%s", (int)holder->directory.size,
						   holder->directory.at, *name);
		struct write_log found;

		if (!path)
			return -1;
		found = write_log_find(&observed->attribution.writes, path, strlen(path));
		for (size_t i = 0; i < found.count; i++)
			if (command_serves_manager(
				    observed,
				    command_at(observed, found.entries[i].write->by.command)))
				return 1;
	}
	return 0;
}

static bool existed_before(const struct change_set *set, const struct holder *holder)
{
	const struct slice directory = holder->directory;
	const struct file_change *top = change_set_find(set, directory.at, directory.size);

	return directory.size > 0 && !top;
}

/* Returns 1 if it is neither the package's installation nor its own doing. */
static int is_foreign_change(const struct audit_observations *observed,
			     const struct file_change *change, const struct holder *holder)
{
	const struct seen_command *by = path_changed_by(observed, change->path);
	const struct package_script *owner = command_owner(observed, by);
	int is_own = 0;

	if (by && !owner && command_serves_manager(observed, by))
		return 0;
	if (by)
		TRY(is_own = is_own_code(observed, by, holder));
	if (is_own || (by && change->is_packaged && command_serves_manager(observed, by)))
		return 0;
	/* The scripts and triggers of system packages compile and link each other's files. */
	if (owner && (strcmp(owner->manager, "dpkg") == 0 || strcmp(owner->manager, "apk") == 0) &&
	    (change->is_packaged || change->kind != CHANGE_MODIFIED || S_ISLNK(change->after.mode)))
		return 0;
	if (change->is_packaged && change->package)
		return owner ? 1 : by ? came_from_manager(observed, holder) : 0;
	if (change->is_packaged)
		return by && change->kind == CHANGE_MODIFIED;
	if (change->kind == CHANGE_ADDED)
		return existed_before(&observed->changes.set, holder) ||
		       (owner && holder->directory.size > 0 &&
			change->path[holder->directory.size] == '/' &&
			came_from_manager(observed, holder) > 0);
	/* The removal of a whole package is for the rules about packages. */
	return holder->directory.size == 0 || change->path[holder->directory.size] == '/' ||
	       S_ISREG(change->before.mode);
}

int check_tampering(struct findings *findings, struct file_change *change)
{
	const struct audit_observations *observed = findings->observed;
	struct holder holder = { 0 };
	int is_foreign;

	if (change->replaces_other_package && !strstr(change->path, "/__pycache__/") &&
	    change->after.size > 0 && !matches_any_nocase(change->path, "*-packages/test*")) {
		TRY(add_file_finding(findings, RULE_PACKAGE_TAMPERING, change,
				     "installed %s over a file that is not its own", change->path));
		return 1;
	}
	if (S_ISDIR(change->after.mode) || !find_holder(change->path, &holder) ||
	    is_cache(observed->sandbox, change->path))
		return 0;
	if (change->package)
		holder.name = slice_of(text_at(change->package, "name"));
	TRY(is_foreign = is_foreign_change(observed, change, &holder));
	if (!is_foreign)
		return 0;
	TRY(add_file_finding(findings, RULE_PACKAGE_TAMPERING, change, "%s %s, %s%.*s",
			     change_verb(change), change->path,
			     holder.name.size ? "in the package " : "which was installed before",
			     (int)holder.name.size, holder.name.size ? holder.name.at : ""));
	return 1;
}
