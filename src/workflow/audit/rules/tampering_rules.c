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

/* An npm package that is installed under an alias has a directory of that name. */
static bool is_started_in(const struct seen_command *script, const struct holder *holder)
{
	return script && script->cwd && holder->directory.size > 0 &&
	       slice_is(holder->directory, script->cwd);
}

/* Returns 1 if the command runs the code of the package that holds the file. */
static int is_own_code(const struct audit_observations *observed, const struct seen_command *by,
		       const struct holder *holder)
{
	const struct package_script *owner = command_owner(observed, by);
	AUTO_FREE char *file = owner ? NULL : command_file(by);

	if (owner && owner->script && is_started_in(command_at(observed, owner->command), holder))
		return 1;
	if (owner)
		return is_same_name(holder->name, owner->name) ||
		       is_same_scope(holder->name, owner->name);
	if (!file)
		return -1;
	return holder->directory.size > 0 &&
	       strncmp(file, holder->directory.at, holder->directory.size) == 0 &&
	       file[holder->directory.size] == '/';
}

/* Returns 1 if a package manager installed it in this run, and it is no copy or imitation. */
static int came_from_manager(const struct audit_observations *observed, const struct holder *holder)
{
	for (const char *const *name = WORDS("/package.json", "/__init__.py", ""); *name; name++) {
		AUTO_FREE char *path = format_text("%.*s%s", (int)holder->directory.size,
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

/* An install script often makes the binary of its platform's package executable. */
static bool changed_only_mode(const struct audit_observations *observed,
			      const struct seen_command *by, const char *path)
{
	const struct write_log found =
		write_log_find(&observed->attribution.writes, path, strlen(path));

	for (size_t i = 0; i < found.count; i++) {
		const struct seen_write *write = found.entries[i].write;
		const struct seen_command *writer = command_at(observed, write->by.command);

		if (write->kind != WRITE_MODE &&
		    (writer == by || !command_serves_manager(observed, writer)))
			return false;
	}
	return found.count > 0;
}

/* Returns 1 if the change is the work of a package manager or of the package itself. */
static int is_rightful(const struct audit_observations *observed, const struct file_change *change,
		       const struct holder *holder, const struct seen_command *by)
{
	const struct package_script *owner = command_owner(observed, by);

	if (!by)
		return change->is_packaged;
	if (command_serves_manager(observed, by) && (!owner || change->is_packaged))
		return 1;
	/* The scripts and triggers of system packages compile and link each other's files. */
	if (owner && is_system_family(owner->manager) &&
	    (change->is_packaged || change->kind != CHANGE_MODIFIED || S_ISLNK(change->after.mode)))
		return 1;
	if (change->is_packaged && changed_only_mode(observed, by, change->path))
		return 1;
	return is_own_code(observed, by, holder);
}

/* Returns 1 if the change is to a package that is really installed. */
static int touches_installation(const struct audit_observations *observed,
				const struct file_change *change, const struct holder *holder,
				bool is_by_package)
{
	const struct slice directory = holder->directory;

	if (directory.size == 0)
		return change->is_packaged ? is_by_package : change->kind != CHANGE_ADDED;
	if (change->kind == CHANGE_MODIFIED && !change->package)
		return 1;
	/* The removal of a whole package is for the rules about packages. */
	if (change->kind == CHANGE_DELETED)
		return !change->is_packaged &&
		       (change->path[directory.size] == '/' || S_ISREG(change->before.mode));
	if (!change->is_packaged &&
	    !change_set_find(&observed->changes.set, directory.at, directory.size))
		return 1;
	return came_from_manager(observed, holder);
}

/* A Python package's directory need not have the package's name. */
static int find_name(const struct audit_observations *observed, const struct file_change *change,
		     struct holder *holder)
{
	AUTO_FREE char *path = NULL;

	if (!change->package && holder->directory.size > 0) {
		path = format_text("%.*s/__init__.py", (int)holder->directory.size,
				   holder->directory.at);
		if (!path)
			return -1;
		change = change_set_find(&observed->changes.set, path, strlen(path));
	}
	if (change && change->package)
		holder->name = slice_of(text_at(change->package, "name"));
	return 0;
}

/* The commands that npm and pip install are outside their packages' directories. */
static bool find_command(const struct file_change *change, struct holder *holder)
{
	*holder = (struct holder){ slice_of(change->path), slice_of(path_last_name(change->path)) };
	return strstr(change->path, NODE_MODULES ".bin/") ||
	       member_equals(change->package, "manager", "pip");
}

static int check_installed(struct findings *findings, struct file_change *change)
{
	const struct audit_observations *observed = findings->observed;
	const struct seen_command *by;
	const struct holder file = { .directory = slice_of(change->path) };
	struct holder holder = { slice_of(""), slice_of("") };
	int status, was_installed;

	if (S_ISDIR(change->after.mode) || strstr(change->path, "/__pycache__") ||
	    (!find_holder(change->path, &holder) && !find_command(change, &holder)))
		return 0;
	by = path_changed_by(observed, change->path);
	TRY(find_name(observed, change, &holder));
	TRY(status = is_rightful(observed, change, &holder, by));
	if (status || is_cache(observed->sandbox, change->path))
		return 0;
	TRY(status = touches_installation(observed, change, &holder, command_owner(observed, by)));
	if (!status)
		return 0;
	/* A file that was installed in this run and then changed is new to the list of changes. */
	TRY(was_installed = change->kind == CHANGE_ADDED ? came_from_manager(observed, &file) : 0);
	TRY(add_file_finding(findings, RULE_PACKAGE_TAMPERING, change,
			     "%s %s, which belongs to %s%.*s",
			     was_installed ? "modified" : change_verb(change), change->path,
			     holder.name.size ? "" : "the system", (int)holder.name.size,
			     holder.name.size ? holder.name.at : ""));
	return 1;
}

/*
 * Returns the dependency whose install script wrote a file in the user's project, or NULL. The
 * project's own scripts start in the project.
 */
static const struct package_script *find_intruder(const struct audit_observations *observed,
						  const struct file_change *change)
{
	const struct audit_sandbox *sandbox = observed->sandbox;
	const struct package_script *owner;
	const struct seen_command *start;

	if (change->is_packaged || !S_ISREG(change->after.mode) || strstr(change->path, "/.git/") ||
	    !path_below_project(sandbox, change->path) || !is_users_own(sandbox, change->path))
		return NULL;
	owner = command_owner(observed, path_changed_by(observed, change->path));
	start = owner ? command_at(observed, owner->command) : NULL;
	if (!start || !start->cwd || !owner->script)
		return NULL;
	return strstr(start->cwd, NODE_MODULES) || !path_below_project(sandbox, start->cwd) ? owner
											    : NULL;
}

int check_tampering(struct findings *findings, struct file_change *change)
{
	const struct audit_observations *observed = findings->observed;
	const struct package_script *intruder;

	if (change->replaces_other_package && !strstr(change->path, "/__pycache__/") &&
	    change->after.size > 0 && !matches_any_nocase(change->path, "*-packages/test*")) {
		TRY(add_file_finding(findings, RULE_PACKAGE_TAMPERING, change,
				     "installed %s over a file that is not its own", change->path));
		return 1;
	}
	if ((intruder = find_intruder(observed, change))) {
		TRY(add_file_finding(findings, RULE_PACKAGE_TAMPERING, change,
				     "%s %s, which is the project's and not %s's",
				     change_verb(change), change->path, intruder->name));
		return 1;
	}
	return check_installed(findings, change);
}

/* A file that was installed and deleted again is in no list of changes. */
static int check_deletion(struct findings *findings, const struct seen_write *write)
{
	const struct audit_observations *observed = findings->observed;
	const struct seen_command *by = command_at(observed, write->by.command);
	const struct package_script *owner = command_owner(observed, by);
	const struct holder file = { .directory = slice_of(write->path) };
	struct holder holder = { slice_of(""), slice_of("") };
	int status;

	if (!owner || !owner->script || command_serves_manager(observed, by) ||
	    !strstr(write->path, NODE_MODULES) || !find_holder(write->path, &holder) ||
	    change_set_find(&observed->changes.set, write->path, strlen(write->path)))
		return 0;
	TRY(status = is_own_code(observed, by, &holder));
	if (status)
		return 0;
	TRY(status = came_from_manager(observed, &file));
	if (!status)
		return 0;
	return findings_add(findings,
			    (struct finding){ .rule = RULE_PACKAGE_TAMPERING,
					      .subject = write->path,
					      .by = by },
			    "deleted %s, which belongs to %.*s", write->path, (int)holder.name.size,
			    holder.name.at);
}

int check_deletions_in_packages(struct findings *findings)
{
	const struct observations *seen = findings->observed->seen;

	for (size_t i = 0; i < seen->write_count; i++)
		if (seen->writes[i].kind == WRITE_DELETE)
			TRY(check_deletion(findings, &seen->writes[i]));
	return 0;
}
