#include "project/auto_run.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "base/text/slice.h"
#include "data/project/auto_run_paths.ini.h"
#include "data/project/git_hooks.words.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "project/git_dir.h"

static const struct {
	const char *reason;
	const char *globs, *home, *system; /* each may be NULL */
} kinds[AUTO_RUN_KIND_COUNT] = { DATA_AUTO_RUN_PATHS };

struct auto_run_path {
	char *path; /* folded */
	const char *reason;
};

/* A file system that ignores case also takes these letters for ASCII. None gets longer. */
static const char *const ascii_forms[][2] = {
	{ "\u017f", "s" },  { "\u212a", "k" },	 { "\u00df", "ss" },  { "\u1e9e", "ss" },
	{ "\ufb00", "ff" }, { "\ufb01", "fi" },	 { "\ufb02", "fl" },  { "\ufb05", "st" },
	{ "\ufb06", "st" }, { "\ufb03", "ffi" }, { "\ufb04", "ffl" },
};

static void fold_case(char *text)
{
	char *out = text;

	while (*text) {
		size_t i = (unsigned char)*text < 0x80 ? ARRAY_SIZE(ascii_forms) : 0;

		while (i < ARRAY_SIZE(ascii_forms) && !starts_with(text, ascii_forms[i][0]))
			i++;
		if (i == ARRAY_SIZE(ascii_forms)) {
			*out++ = ascii_lower(*text++);
		} else {
			out = mempcpy(out, ascii_forms[i][1], strlen(ascii_forms[i][1]));
			text += strlen(ascii_forms[i][0]);
		}
	}
	*out = '\0';
}

static bool matches_here(const char *glob, const char *path, bool is_link)
{
	for (; *glob && *path; glob = glob_next_name(glob), path = glob_next_name(path))
		if (!glob_name_matches(glob, path))
			return false;
	return *glob ? is_link : !*path || glob[-1] == '/';
}

/* Tries the start of `path`, and with `at_any_depth` also each later name in it. */
static bool matches_one_of(const char *globs, const char *path, bool at_any_depth, bool is_link)
{
	for (size_t size; globs && *(globs += strspn(globs, WHITE_SPACE)); globs += size) {
		char glob[64];

		size = strcspn(globs, WHITE_SPACE);
		for (const char *rest = path; *rest;
		     rest = at_any_depth ? glob_next_name(rest) : "") {
			if (*globs != '*' && (*globs != rest[0] || globs[1] != rest[1]))
				continue;
			snprintf(glob, sizeof(glob), "%.*s", (int)size, globs);
			if (matches_here(glob, rest, is_link))
				return true;
		}
	}
	return false;
}

int auto_run_find_kind(enum auto_run_scope scope, const char *path, bool is_link)
{
	char folded[PATH_MAX];

	snprintf(folded, sizeof(folded), "%s", path);
	fold_case(folded);
	for (int i = 0; i < AUTO_RUN_KIND_COUNT; i++) {
		const char *const globs[] = { kinds[i].globs, kinds[i].home, kinds[i].system };

		if (matches_one_of(globs[scope], folded, scope == AUTO_RUN_ANYWHERE, is_link))
			return i;
	}
	return -1;
}

const char *auto_run_kind_reason(enum auto_run_kind kind)
{
	return kinds[kind].reason;
}

static const char *find_reason(const struct auto_run *own, const char *path, bool is_link)
{
	char folded[PATH_MAX];

	if (snprintf(folded, sizeof(folded), "%s", path) >= (int)sizeof(folded))
		return "its path is too long to check";
	fold_case(folded);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (matches_one_of(kinds[i].globs, folded, true, is_link) ||
		    ((*folded == '.' || strstr(folded, "/.")) &&
		     matches_one_of(kinds[i].home, folded, true, is_link)))
			return kinds[i].reason;
	for (size_t i = 0; own && i < own->count; i++)
		if (path_is_within(folded, own->paths[i].path) ||
		    (is_link && path_is_within(own->paths[i].path, folded)))
			return own->paths[i].reason;
	return NULL;
}

const char *auto_run_reason(const struct auto_run *own, const char *path)
{
	return find_reason(own, path, false);
}

const char *auto_run_link_reason(const struct auto_run *own, const char *path)
{
	return find_reason(own, path, true);
}

/* `path` is absolute and clean. It is dropped unless it is below `source`. */
static int add_path(struct auto_run *own, const char *source, const char *path, const char *reason)
{
	const size_t skipped = source[1] ? strlen(source) + 1 : 1;
	AUTO_FREE char *relative = NULL;
	struct auto_run_path *added;

	if (!path_is_within(path, source) || strlen(path) <= skipped)
		return 0;
	if (!(relative = strdup(path + skipped)) || !(added = ARRAY_ADD(own->paths, own->count)))
		return -1;
	fold_case(relative);
	*added = (struct auto_run_path){ take_pointer(&relative), reason };
	return 0;
}

/* Adds each step of a chain of links. The last may not exist until the sandbox makes it. */
static int add_chain(struct auto_run *own, const char *source, const char *start,
		     const char *reason)
{
	AUTO_FREE char *path = path_clean(source, start);
	char text[PATH_MAX], parent[PATH_MAX];

	for (unsigned step = 0; path && step < 8; step++) {
		const char *name = path_last_name(path);
		const ssize_t size = readlink(path, text, sizeof(text) - 1);
		AUTO_FREE char *directory = strndup(path, (size_t)(name - path));
		AUTO_FREE char *real = NULL;

		TRY(add_path(own, source, path, reason));
		if (!directory || !realpath(directory, parent))
			return directory ? 0 : -1;
		if (!(real = path_clean(parent, name)))
			return -1;
		if (strcmp(real, path) != 0)
			TRY(add_path(own, source, real, reason));
		if (size < 0)
			return 0;
		text[size] = '\0';
		free(path);
		path = path_clean(parent, text);
	}
	return path ? 0 : -1;
}

/* This enters only the listed directories at the top, so it costs the same for a large project. */
static int add_links(struct auto_run *own, const char *source)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	TRY(walk_start(&walk, AT_FDCWD, source));
	while ((status = walk_next(&walk, &entry)) > 0) {
		const char *reason;

		if (entry.event != WALK_ENTRY || S_ISREG(entry.st.st_mode))
			continue;
		reason = auto_run_link_reason(NULL, entry.path);
		if (S_ISLNK(entry.st.st_mode) && reason)
			TRY(add_chain(own, source, entry.path, reason));
		else if (!reason || strcmp(entry.name, ".git") == 0 || entry.depth > 2)
			walk_skip(&walk);
	}
	return status;
}

/* A hook is often a link to a script in the project. */
static int add_hooks(struct auto_run *own, const char *source, const char *directory)
{
	const char *reason = kinds[AUTO_RUN_GIT_HOOK].reason;

	TRY(add_chain(own, source, directory, reason));
	for (struct slice rest = slice_of(DATA_GIT_HOOKS); rest.size > 0;) {
		const struct slice name = slice_split(&rest, ' ');
		AUTO_FREE char *path = format_text("%s/%.*s", directory, (int)name.size, name.at);

		TRY(path ? add_chain(own, source, path, reason) : -1);
	}
	return 0;
}

static int add_git_paths(struct auto_run *own, const char *source, const struct gitdir *repository)
{
	const char *key = "core.hookspath", *setting = gitconfig_get(&repository->config, key);
	AUTO_GITCONFIG struct gitconfig global = { 0 };
	AUTO_FREE char *hooks = NULL;

	TRY(gitconfig_read_global(&global, repository->own));
	setting = setting ? setting : gitconfig_get(&global, key);
	hooks = setting ? gitconfig_path(repository->work_tree, setting)
			: path_clean(repository->common, "hooks");
	TRY(hooks ? add_hooks(own, source, hooks) : -1);
	for (size_t i = 0; i < repository->config.files.count; i++)
		TRY(add_chain(own, source, repository->config.files.items[i],
			      kinds[AUTO_RUN_GIT_CONFIG].reason));
	return add_chain(own, source, repository->common, kinds[AUTO_RUN_GIT_CONFIG].reason);
}

/* Adds the repository that holds `directory`, and its submodules. */
static int add_repository(struct auto_run *own, const char *source, const char *directory)
{
	AUTO_GITDIR struct gitdir repository = { 0 };
	AUTO_GITCONFIG struct gitconfig modules = { 0 };
	AUTO_FREE char *list = NULL;
	const int found = (directory == source ? gitdir_find : gitdir_open)(&repository, directory);

	if (found <= 0)
		return found;
	TRY(add_git_paths(own, source, &repository));
	list = path_clean(repository.work_tree, ".gitmodules");
	TRY(list ? gitconfig_read(&modules, list, NULL) : -1);
	for (size_t i = 0; i < modules.count; i++) {
		AUTO_FREE char *path = path_clean(repository.work_tree, modules.entries[i].value);
		AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

		if (ends_with(modules.entries[i].key, ".path") && real &&
		    path_is_within(real, directory) && strcmp(real, directory) != 0)
			TRY(add_repository(own, source, real));
	}
	return 0;
}

int auto_run_load(struct auto_run *own, const char *source, struct vitro_error *err)
{
	if (add_links(own, source) < 0 || add_repository(own, source, source) < 0)
		return error_from_path(err, "cannot read the project %s", source);
	return 0;
}

void auto_run_release(struct auto_run *own)
{
	for (size_t i = 0; i < own->count; i++)
		free(own->paths[i].path);
	free(own->paths);
	*own = (struct auto_run){ 0 };
}
