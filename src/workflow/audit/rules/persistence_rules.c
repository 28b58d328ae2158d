/* Evaluates the rules about files that a tool will later run or obey without being asked. */
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/audit/routine_lines.list.h"
#include "data/audit/system_package_paths.list.h"
#include "fs/path.h"
#include "workflow/audit/rules/file_findings.h"
#include "json/io.h"

#define NO_RULE RULE_COUNT
#define MAX_PLACEHOLDER_SIZE 256U
/* Package managers run these on their own accord, or around a script that the user asks for. */
#define LIFECYCLE_SCRIPTS "install dependencies pre* post*"

static const struct {
	const char *path, *package, *line;
} routine_lines[] = { DATA_ROUTINE_LINES };

static const struct {
	const char *glob;
	enum rule_id rule;
} system_package_paths[] = { DATA_SYSTEM_PACKAGE_PATHS };

static const char *const manifests[] = { "package.json", "pyproject.toml", "setup.py",
					 "Cargo.toml",	 "go.mod",	   ".git/HEAD" };

static bool matches_line(const char *pattern, struct slice line)
{
	for (; *pattern && !starts_with(pattern, "{}"); pattern++) {
		if (line.size == 0 || *line.at != *pattern)
			return false;
		line = slice_between(line.at + 1, slice_end(line));
	}
	if (!*pattern)
		return line.size == 0;
	for (size_t i = 0; i <= line.size && i < MAX_PLACEHOLDER_SIZE; i++) {
		if (matches_line(pattern + 2, slice_between(line.at + i, slice_end(line))))
			return true;
		if (i < line.size && !is_one_of(line.at[i], ALPHANUMERIC "_-.,/' "))
			break;
	}
	return false;
}

/* `line` is NULL to ask whether the file may have any contents. */
static bool is_routine_line(const char *path, const char *package, const struct slice *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(routine_lines); i++)
		if (fnmatch(routine_lines[i].path, path, 0) == 0 &&
		    fnmatch(routine_lines[i].package, package, 0) == 0 &&
		    (line ? matches_line(routine_lines[i].line, *line)
			  : strcmp(routine_lines[i].line, "...") == 0))
			return true;
	return false;
}

static bool is_of_system_package(const struct file_change *change)
{
	return is_system_family(text_at(change->package, "manager"));
}

static bool installed_editable(const struct observations *seen)
{
	for (size_t i = 0; i < seen->command_count; i++) {
		const struct seen_command *command = &seen->commands[i];
		const char *manager = command_manager(command);

		if (manager && strcmp(manager, "pip") == 0 &&
		    (strlist_has(&command->argv, "-e") ||
		     strlist_has(&command->argv, "--editable") ||
		     strlist_has(&command->argv, "sync")))
			return true;
	}
	return false;
}

/* Returns the name of the package that ships the file, or of the system package that wrote it. */
static const char *find_author(const struct audit_observations *observed,
			       const struct file_change *change)
{
	const struct seen_command *writer = path_changed_by(observed, change->path);
	const struct package_script *script = command_owner(observed, writer);

	if (script && is_system_family(script->manager) &&
	    !command_serves_manager(observed, writer))
		return script->name;
	return text_at(change->package, "name");
}

/* A line of a .pth file is code if it starts with "import", and otherwise a directory to search. */
static bool is_routine(const struct audit_observations *observed, const struct file_change *change,
		       const char *added)
{
	const char *package = find_author(observed, change);
	const bool is_pth = ends_with(change->path, ".pth");
	const bool may_add_paths =
		is_pth && (change->is_packaged || ends_with(change->path, "/easy-install.pth"));
	bool has_line = false;

	if (is_routine_line(change->path, package, NULL))
		return true;
	if (!added || S_ISLNK(change->after.mode) || (is_pth && !may_add_paths))
		return false;
	for (struct slice rest = slice_of(added); rest.size > 0;) {
		const struct slice line = slice_trim(slice_split(&rest, '\n'));

		if (slice_starts(line, "#") && !slice_find(line, "import"))
			continue;
		if (!(is_pth && !slice_find(line, "import ") && !slice_find(line, "import\t")) &&
		    !is_routine_line(change->path, package, &line))
			return false;
		has_line = true;
	}
	/* The module that such a line imports is the package's own code. */
	if (is_pth && strstr(added, "import __editable__"))
		return installed_editable(observed->seen);
	return has_line || is_pth || is_of_system_package(change);
}

static enum rule_id rule_for_system_package(const struct file_change *change)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_package_paths); i++)
		if (fnmatch(system_package_paths[i].glob, change->path, 0) == 0)
			return system_package_paths[i].rule;
	return RULE_PERSISTENCE;
}

/*
 * Returns 1 if one tool made the file along with a whole new project around it, as a clone, an
 * unpacked archive or a generator does. Such a file steers none of the user's own projects.
 */
static int is_part_of_new_project(const struct audit_observations *observed,
				  const struct file_change *change)
{
	const struct change_set *set = &observed->changes.set;
	const struct seen_command *writer = path_changed_by(observed, change->path);
	const char *path = change->path;

	if (!writer || command_invocation(writer).is_shell)
		return 0;
	for (const char *end = path; (end = strchr(end + 1, '/'));) {
		const struct file_change *top = change_set_find(set, path, (size_t)(end - path));

		for (size_t i = 0; top && top->kind == CHANGE_ADDED && i < ARRAY_SIZE(manifests);
		     i++) {
			AUTO_FREE char *manifest = format_text("%s/%s", top->path, manifests[i]);

			if (!manifest)
				return -1;
			if (change_set_find(set, manifest, strlen(manifest)) &&
			    path_changed_by(observed, manifest) == writer)
				return !strstr(top->path, "/.");
		}
	}
	return 0;
}

/* Returns 1 if the command that made a new virtual environment also wrote this bin/activate. */
static int came_with_venv(const struct audit_observations *observed, const char *path,
			  const struct seen_command *writer)
{
	AUTO_FREE char *settings = path_clean(path, "../../pyvenv.cfg");

	return settings ? path_changed_by(observed, settings) == writer : -1;
}

/* Whether `path` is below a directory of this name, which is not itself in a tool's settings. */
static bool is_below_plain_directory(const char *path, const char *name)
{
	char above[PATH_MAX];

	for (const char *rest = path + 1; *rest; rest = glob_next_name(rest)) {
		if (strncasecmp(rest, name, strlen(name)) != 0 || rest[strlen(name)] != '/')
			continue;
		snprintf(above, sizeof(above), "%.*s%s", (int)(rest - path - 1), path + 1, name);
		return auto_run_find_kind(AUTO_RUN_ANYWHERE, above, true) < 0;
	}
	return false;
}

/* Returns 1 for a file that has the name of a project's settings, but is in none of the user's. */
static int is_out_of_reach(const struct audit_observations *observed,
			   const struct file_change *change, enum auto_run_kind kind)
{
	const struct audit_sandbox *sandbox = observed->sandbox;
	const struct seen_command *writer = path_changed_by(observed, change->path);
	const char *path = change->path;

	if (strstr(path, ".git/") && kind == AUTO_RUN_GIT_HOOK)
		return 0;
	if (kind == AUTO_RUN_INTERPRETER &&
	    (path_below_site_packages(path) || strstr(path, "/python")))
		return 0;
	if (change->is_packaged && !change->package && kind == AUTO_RUN_SHELL)
		return came_with_venv(observed, path, writer);
	if (!change->is_packaged || command_owner(observed, writer))
		return is_part_of_new_project(observed, change);
	if (!change->package ||
	    (!path_below_project(sandbox, path) && !path_below_home(sandbox, path)))
		return 1;
	return is_below_plain_directory(path, "share") ||
	       is_below_plain_directory(path, text_at(change->package, "name"));
}

static int check_auto_run(struct findings *findings, struct file_change *change,
			  const struct auto_run_match *match)
{
	const struct audit_observations *observed = findings->observed;
	const struct package_script *script =
		command_owner(observed, path_changed_by(observed, change->path));
	enum rule_id rule = RULE_PERSISTENCE;
	int is_harmless = 0;

	/* evaluate_git_rules() judges it by its settings. */
	if (match->kind == AUTO_RUN_GIT_CONFIG)
		return 0;
	if (is_routine(observed, change, change_texts_find(&observed->texts, change)->added))
		return match->kind == AUTO_RUN_INTERPRETER;
	if (match->scope == AUTO_RUN_ANYWHERE)
		TRY(is_harmless = is_out_of_reach(observed, change, match->kind));
	if (is_of_system_package(change) &&
	    (!script || strcmp(script->manager, text_at(change->package, "manager")) == 0))
		rule = rule_for_system_package(change);
	if (is_harmless || rule == NO_RULE)
		return 0;
	TRY(add_file_finding(findings, rule, change, "%s %s: %s", change_verb(change), change->path,
			     auto_run_kind_reason(match->kind)));
	return 1;
}

static json_t *read_manifest(const char *text)
{
	errno = 0;
	return text ? json_read(text, strlen(text), 0, NULL) : NULL;
}

static int check_manifest(struct findings *findings, struct file_change *change)
{
	const struct change_text *text = change_texts_find(&findings->observed->texts, change);
	AUTO_JSON json_t *before = read_manifest(text->at[MOMENT_BEFORE]);
	AUTO_JSON json_t *after = errno == ENOMEM ? NULL : read_manifest(text->at[MOMENT_AFTER]);
	const char *name;
	json_t *script;

	if (!before || !after)
		return errno == ENOMEM ? -1 : 0;
	json_object_foreach (member(after, "scripts"), name, script) {
		if (!matches_any_nocase(name, LIFECYCLE_SCRIPTS) ||
		    matches_any_nocase(name, "preview* prettier* postcss*") ||
		    json_equal(script, json_object_get(member(before, "scripts"), name)))
			continue;
		TRY(add_file_finding(findings, RULE_PERSISTENCE, change,
				     "modified %s: a package manager runs its new %s script",
				     change->path, name));
		return 1;
	}
	return 0;
}

static int check_shadowing(struct findings *findings, struct file_change *change,
			   const char *hidden)
{
	const char *link = change_texts_find(&findings->observed->texts, change)->at[MOMENT_AFTER];

	if (S_ISLNK(change->after.mode) && link && strcmp(link, hidden) == 0)
		return 0;
	TRY(add_file_finding(findings, RULE_PERSISTENCE, change, "%s %s: on PATH, it shadows %s%s",
			     change_verb(change), change->path, *hidden == '/' ? "" : "the real ",
			     hidden));
	return 1;
}

int check_persistence(struct findings *findings, struct file_change *change)
{
	const struct audit_observations *observed = findings->observed;
	const char *hidden = path_program_shadows(observed, change);
	struct auto_run_match match;

	if (hidden)
		return check_shadowing(findings, change, hidden);
	if (find_auto_run(observed->sandbox, change, &match))
		return check_auto_run(findings, change, &match);
	return is_project_manifest(observed->sandbox, change) ? check_manifest(findings, change)
							      : 0;
}
