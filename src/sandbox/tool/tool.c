#include "sandbox/tool/tool.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "base/text/set_text.h"
#include "base/text/slice.h"
#include "data/sandbox/tool_prefixes.list.h"
#include "fs/path.h"
#include "fs/program.h"
#include "image/store/store.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/tool/shims.h"
#include "sandbox/tool/tool_mounts.h"

#define LINKS_DIRECTORY "/run/vitro/tools"
/* Debian's /etc/profile replaces PATH, and agents run their commands in login shells. */
#define PROFILE_SCRIPT "/etc/profile.d/vitro-tools.sh"
#define PATH_VARIABLE "VITRO_TOOL_PATH"
#define STANDARD_ENTRIES "bin sbin lib lib32 lib64 libexec include share man"
/* These end a loop of symbolic links, and a set of programs that name each other. */
#define MAX_LINKS 40
#define MAX_PROGRAMS 16

static const struct prefix_kind {
	const char *marker;
	const char *entries;
	const char *needs;
} prefix_kinds[] = { DATA_TOOL_PREFIXES };

struct tool {
	struct sandbox_config *config;
	/* The program and those that it needs. Each is a path, or a name that must be on PATH. */
	struct strlist programs;
	struct vitro_error *err;
};

static void tool_release(struct tool *tool)
{
	strlist_release(&tool->programs);
}

static int need_program(struct tool *tool, const char *program)
{
	if (!program[0] || strlist_has(&tool->programs, program))
		return 0;
	if (tool->programs.count == MAX_PROGRAMS)
		return error_set(tool->err, VITRO_E_TOO_LARGE, "%s needs more than %d programs",
				 tool->programs.items[0], MAX_PROGRAMS);
	return strlist_add(&tool->programs, program) < 0 ? error_no_memory(tool->err) : 0;
}

static bool has_entry(const char *directory, const char *name)
{
	AUTO_CLOSE int dir = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return faccessat(dir, name, F_OK, 0) == 0;
}

static const struct prefix_kind *kind_of(const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefix_kinds); i++)
		if (has_entry(directory, prefix_kinds[i].marker))
			return &prefix_kinds[i];
	return NULL;
}

/* A home directory and ~/.local have bin and lib too, but with all of a user's files in them. */
static bool is_prefix(const char *directory)
{
	AUTO_FREE char *source = NULL;

	return (kind_of(directory) || has_entry(directory, "lib") ||
		has_entry(directory, "libexec")) &&
	       strrchr(directory, '/') != directory && !ends_with(directory, "/.local") &&
	       mount_policy_resolve_source(directory, &source, NULL) == 0;
}

/* pyvenv.cfg names the base installation, which the links may not: they can be copies. */
static int need_base_python(struct tool *tool, const char *prefix)
{
	AUTO_FREE char *config = path_clean(prefix, "pyvenv.cfg");
	AUTO_FREE char *own = path_clean(prefix, "bin/python");
	AUTO_FREE char *base = NULL;
	char text[4096];
	struct slice home;

	if (!config || !own)
		return error_no_memory(tool->err);
	if (!has_entry(prefix, "pyvenv.cfg") || read_text(AT_FDCWD, config, text, sizeof(text)) < 0)
		return 0;
	TRY(need_program(tool, own));
	home = slice_of(text);
	if (!slice_skip_past(&home, "home = /"))
		return 0;
	home = slice_trim(slice_before(home, "\n"));
	base = format_text("/%.*s/python3", (int)home.size, home.at);
	return base ? need_program(tool, base) : error_no_memory(tool->err);
}

/* Mounts the entries that match `globs`, except links that lead out of the directory. */
static int mount_entries(struct tool *tool, const char *directory, const char *globs)
{
	AUTO_FREE char *real = realpath(directory, NULL);
	AUTO_STRLIST struct strlist names = { 0 };

	if (!real || directory_entries(AT_FDCWD, real, &names) < 0)
		return error_from_errno(tool->err, "cannot list %s", directory);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *path = path_clean(directory, names.items[i]);
		AUTO_FREE char *source = NULL;

		if (!path)
			return error_no_memory(tool->err);
		if (matches_any_nocase(names.items[i], globs) && (source = realpath(path, NULL)) &&
		    path_is_within(source, real) && strcmp(source, real) != 0)
			TRY(tool_mount(tool->config, path, false, tool->err));
	}
	return 0;
}

static int mount_prefix(struct tool *tool, const char *prefix)
{
	const struct prefix_kind *kind = kind_of(prefix);

	/* A program in /opt may keep its files under any names, unless its kind is known. */
	if (path_is_within(prefix, "/opt") && !kind)
		TRY(tool_mount(tool->config, prefix, true, tool->err));
	TRY(mount_entries(tool, prefix, STANDARD_ENTRIES));
	if (!kind)
		return 0;
	TRY(mount_entries(tool, prefix, kind->entries));
	TRY(need_program(tool, kind->needs));
	return need_base_python(tool, prefix);
}

/* Returns the length of the part of `directory` that is mounted as a whole, or 0. */
static size_t whole_tree_length(const char *directory)
{
	static const char *const trees[] = { "*/node_modules", "*/.local/share/*/versions" };
	AUTO_FREE char *start = strdup(directory);

	for (size_t at = 1; start && directory[at - 1]; at++) {
		if (directory[at] == '/')
			start[at] = '\0';
		if (!start[at] && MATCHES_ANY(start, trees))
			return at;
		start[at] = directory[at];
	}
	return 0;
}

/* Mounts the installation of a program in `directory`, if it has one. */
static int mount_installation(struct tool *tool, const char *directory)
{
	static const char *const program_directories[] = { "*/bin", "*/sbin", "*/condabin",
							   "*/libexec" };
	AUTO_FREE char *parent = path_clean(directory, "..");
	AUTO_FREE char *tree = NULL;
	size_t length = whole_tree_length(directory);
	const bool is_in_opt = length == 0 && starts_with(directory, "/opt/");

	if (!parent)
		return error_no_memory(tool->err);
	if (tool_is_visible(tool->config, directory))
		return 0;
	if (length == 0 && MATCHES_ANY(directory, program_directories) && is_prefix(parent))
		return mount_prefix(tool, parent);
	if (length == 0 && is_prefix(directory))
		return mount_prefix(tool, directory);
	if (is_in_opt && strcmp(directory, "/opt/bin") != 0)
		length = (size_t)(strchrnul(directory + strlen("/opt/"), '/') - directory);
	if (length == 0)
		return 0;
	tree = strndup(directory, length);
	return tree ? tool_mount(tool->config, tree, is_in_opt, tool->err)
		    : error_no_memory(tool->err);
}

/* `pip install --user` puts a script in ~/.local/bin, and its packages in ~/.local/lib. */
static int mount_user_packages(struct tool *tool, const char *script)
{
	AUTO_FREE char *base = path_clean(script, "../..");
	AUTO_FREE char *lib = path_clean(script, "../../lib");

	if (!base || !lib)
		return error_no_memory(tool->err);
	if (!ends_with(base, "/.local") || !has_entry(base, "lib"))
		return 0;
	TRY(mount_entries(tool, lib, "python[0-9]*"));
	if (env_get(&tool->config->settings.env, "PYTHONUSERBASE"))
		return 0;
	return strlist_take(&tool->config->settings.env, format_text("PYTHONUSERBASE=%s", base)) < 0
		       ? error_no_memory(tool->err)
		       : 0;
}

static int need_interpreter(struct tool *tool, const char *program)
{
	char line[SHEBANG_MAX + 1];
	char *rest = NULL;
	const char *word;

	if (read_text(AT_FDCWD, program, line, sizeof(line)) < 0 || !starts_with(line, "#!"))
		return 0;
	line[strcspn(line, "\n")] = '\0';
	word = strtok_r(line + 2, " \t", &rest);
	if (word && ends_with(word, "/env"))
		do
			word = strtok_r(NULL, " \t", &rest);
		while (word && (word[0] == '-' || strchr(word, '=')));
	if (word && starts_with(path_last_name(word), "python"))
		TRY(mount_user_packages(tool, program));
	return word ? need_program(tool, word) : 0;
}

/*
 * Mounts the installations along the chain of symbolic links that starts at `path`. `steps` gets
 * each link, and last the file, in a directory that is free of links.
 */
static int follow_links(struct tool *tool, const char *path, struct strlist *steps,
			struct strlist *written)
{
	AUTO_FREE char *next = strdup(path);

	while (next && steps->count < MAX_LINKS) {
		AUTO_FREE char *directory =
			format_text("%.*s", (int)(path_last_name(next) - next), next);
		AUTO_FREE char *real = directory ? realpath(directory, NULL) : NULL;
		AUTO_FREE char *clean = path_clean(next, "..");
		AUTO_FREE char *same = clean ? realpath(clean, NULL) : NULL;
		char target[PATH_MAX] = "";

		if (!real || !clean ||
		    strlist_take(steps, path_clean(real, path_last_name(next))) < 0 ||
		    strlist_take(written, path_clean(same && strcmp(same, real) == 0 ? clean : real,
						     path_last_name(next))) < 0)
			break;
		TRY(mount_installation(tool, real));
		if (readlink(next, target, sizeof(target) - 1) < 0)
			return 0;
		free(next);
		next = target[0] == '/' ? strdup(target) : format_text("%s/%s", real, target);
	}
	return error_from_path(tool->err, "cannot follow the links of %s", path);
}

/* A link or a "#!" line may spell a directory through a link, so that path must exist too. */
static int mount_as_written(struct tool *tool, const char *path)
{
	AUTO_FREE char *directory = path_clean(path, "..");

	TRY(directory ? mount_installation(tool, directory) : error_no_memory(tool->err));
	return tool_mount(tool->config, path, false, tool->err);
}

static int add_to_path(struct tool *tool, const char *program, const char *target)
{
	const char *name = path_last_name(program);
	const bool is_linked = strcmp(program, target) != 0;
	AUTO_FREE char *directory =
		is_linked ? path_clean(LINKS_DIRECTORY, name) : path_clean(program, "..");
	struct strlist *path = &tool->config->tool_path;

	if (!is_system_path(program))
		TRY(tool_mount_text(tool->config, PROFILE_SCRIPT,
				    "PATH=${" PATH_VARIABLE "-}$PATH\n", tool->err));
	if (!strlist_has(&tool->config->tools, program) &&
	    strlist_add(&tool->config->tools, program) < 0)
		return error_no_memory(tool->err);
	if (directory && is_linked)
		TRY(tool_mount_link(tool->config, directory, name, target, tool->err));
	return directory && (strlist_has(path, directory) || strlist_add(path, directory) == 0)
		       ? 0
		       : error_no_memory(tool->err);
}

static int add_program(struct tool *tool, const char *path, bool is_on_path)
{
	AUTO_STRLIST struct strlist steps = { 0 }, written = { 0 };
	size_t first = 0;

	TRY(follow_links(tool, path, &steps, &written));
	/* A directory such as ~/.local/bin stays out, and a new link stands for the one in it. */
	while (is_on_path && first + 1 < steps.count &&
	       !tool_is_visible(tool->config, steps.items[first]))
		first++;
	for (size_t i = first; i < steps.count; i++)
		TRY(is_on_path && i == first
			    ? tool_mount(tool->config, steps.items[i], false, tool->err)
			    : mount_as_written(tool, written.items[i]));
	/* The image brings its own interpreter for a script that names one of the system's. */
	if (is_on_path && (path == tool->programs.items[0] || !is_system_path(steps.items[first])))
		TRY(add_to_path(tool, steps.items[0], steps.items[first]));
	return need_interpreter(tool, steps.items[steps.count - 1]);
}

/* The sandbox's own tools come before the caller's PATH. `path` is NULL if neither has `name`. */
static int find_by_name(const struct strlist *tools, const char *name, char **path,
			struct vitro_error *err)
{
	int status;

	for (size_t i = 0; i < tools->count; i++)
		if (strcmp(path_last_name(tools->items[i]), name) == 0 &&
		    is_executable_file(tools->items[i]))
			return set_text(path, tools->items[i], err);
	status = find_behind_shims(name, path, err);
	return status == VITRO_E_NO_SUCH_PATH ? 0 : status;
}

static int add_tool(struct sandbox_config *config, const char *path, struct vitro_error *err)
{
	AUTO(tool_release) struct tool tool = { .config = config, .err = err };

	if (strlist_add(&tool.programs, path) < 0)
		return error_no_memory(err);
	TRY(add_program(&tool, tool.programs.items[0], true));
	/* An interpreter that this machine lacks may be in the image. */
	for (size_t i = 1; i < tool.programs.count; i++) {
		const char *needed = tool.programs.items[i];
		AUTO_FREE char *found = NULL;

		if (needed[0] == '/' && is_executable_file(needed))
			TRY(add_program(&tool, needed, false));
		if (!strchr(needed, '/'))
			TRY(find_by_name(&config->tools, needed, &found, err));
		if (found)
			TRY(add_program(&tool, found, true));
	}
	return 0;
}

int vitro_spec_add_tool(struct vitro_spec *spec, const char *program, struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);
	AUTO_FREE char *path = NULL;

	TRY(find_behind_shims(program, &path, err));
	return add_tool(&spec->config, path, err);
}

/* Undoes tools_set_path(). */
static int restore_path(struct sandbox_config *config)
{
	struct strlist *env = &config->settings.env;
	const char *path = env_get(env, "PATH"), *added = env_get(env, PATH_VARIABLE);

	strlist_release(&config->tool_path);
	if (!path || !added || !starts_with(path, added))
		return 0;
	TRY(strlist_take(env, format_text("PATH=%s", path + strlen(added))));
	TRY(strlist_add(env, PATH_VARIABLE "="));
	return env_deduplicate(env);
}

static bool has_name(const struct strlist *paths, const char *name)
{
	for (size_t i = 0; i < paths->count; i++)
		if (strcmp(path_last_name(paths->items[i]), name) == 0)
			return true;
	return false;
}

static int find_again(struct sandbox_config *config, const struct strlist *added,
		      struct vitro_error *err)
{
	AUTO_STRLIST struct strlist old = config->tools;
	size_t count;

	config->tools = (struct strlist){ 0 };
	if (strlist_extend(&config->tools, added) < 0 || restore_path(config) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < old.count; i++)
		if (!has_name(added, path_last_name(old.items[i])) &&
		    strlist_add(&config->tools, old.items[i]) < 0)
			return error_no_memory(err);
	tool_unmount_all(config);
	count = config->tools.count;
	for (size_t i = 0; i < count; i++) {
		const char *path = config->tools.items[i];
		AUTO_FREE char *found = NULL;

		TRY(is_executable_file(path)
			    ? set_text(&found, path, err)
			    : find_by_name(&config->tools, path_last_name(path), &found, err));
		if (found && (!is_system_path(found) || has_host_files(config)))
			TRY(add_tool(config, found, err));
	}
	return tools_set_path(config, err);
}

/* Gives one line for each mount, sorted. */
static int list_mounts(const struct sandbox_config *config, struct strlist *list)
{
	for (size_t i = 0; i < config->share_count; i++)
		TRY(strlist_take(list, format_text("%s\n%s", config->shares[i].source,
						   config->shares[i].target)));
	strlist_sort(list);
	return 0;
}

static int check_unchanged(const struct sandbox_config *config, const struct strlist *added,
			   struct vitro_error *err)
{
	for (size_t i = 0; i < added->count; i++)
		if (!is_system_path(added->items[i]) &&
		    !has_name(&config->tools, path_last_name(added->items[i])))
			return with_hint(
				error_set(
					err, VITRO_E_USAGE,
					"cannot add the tool %s to a sandbox with a writable mount",
					added->items[i]),
				err, "leave the flag out, or apply the work and choose a new name");
	return tool_check_masks(config, err);
}

int tools_renew(struct sandbox_config *config, const struct strlist *added, struct vitro_error *err)
{
	static const struct strlist none;
	AUTO_STRLIST struct strlist before = { 0 }, after = { 0 };

	added = added ? added : &none;
	if (config->tools.count + added->count == 0)
		return 0;
	/* Through a writable mount, the workload may have pointed a tool's links elsewhere. */
	if (config->settings.writes_to_host)
		return check_unchanged(config, added, err);
	if (list_mounts(config, &before) < 0)
		return error_no_memory(err);
	TRY(find_again(config, added, err));
	if (list_mounts(config, &after) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < after.count; i++)
		if (!strlist_has_sorted(&before, after.items[i]))
			return 1;
	return before.count != after.count;
}

int tools_set_path(struct sandbox_config *config, struct vitro_error *err)
{
	struct strlist *env = &config->settings.env;
	const char *own = env_get(env, "PATH");
	AUTO_FREE char *path = format_text(":%s:", own ? own : DEFAULT_PATH);
	AUTO_BUFFER struct buffer added = { 0 };

	if (!path)
		return error_no_memory(err);
	for (size_t i = 0; i < config->tool_path.count; i++) {
		const char *directory = config->tool_path.items[i];
		AUTO_FREE char *entry = format_text(":%s:", directory);

		if (strchr(directory, ':'))
			return error_set(err, VITRO_E_USAGE, "%s cannot be on PATH: it has a colon",
					 directory);
		if (is_system_path(directory) && !has_host_files(config))
			return with_hint(
				error_set(err, VITRO_E_USAGE,
					  "a --tool is in %s, which only the image host has",
					  directory),
				err, "use --image host, or install the program in your image");
		if (!entry || (!strstr(path, entry) && buffer_printf(&added, "%s", entry + 1) < 0))
			return error_no_memory(err);
	}
	if (added.size == 0)
		return 0;
	if (strlist_take(env, format_text("PATH=%s%s", added.data, own ? own : DEFAULT_PATH)) < 0 ||
	    strlist_take(env, format_text(PATH_VARIABLE "=%s", added.data)) < 0)
		return error_no_memory(err);
	return 0;
}
