#include "workflow/project/ignore.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/io.h"
#include "base/text/invisible.h"
#include "base/text/utf8.h"
#include "fs/path.h"
#include "git/libgit2.h"
#include "workflow/project/base.h"

#define MAX_IGNORE_FILE (16U << 20)

struct work_tree {
	char *top; /* absolute */
	bool has_git;
	git_repository *repository;
	bool has_read_index;
	git_index *index; /* NULL if it cannot be read */
};

static void tree_release(const struct libgit2 *git, struct work_tree *tree)
{
	git->git_index_free(tree->index);
	git->git_repository_free(tree->repository);
	free(tree->top);
}

void ignore_rules_release(struct ignore_rules *rules)
{
	for (size_t i = 0; i < rules->tree_count; i++)
		tree_release(rules->git, &rules->trees[i]);
	free(rules->trees);
	free(rules->directory);
}

static int cannot_read(const struct ignore_rules *rules, struct vitro_error *err)
{
	return error_set(err, VITRO_E_IO, "cannot read the ignore rules of %s: %s", rules->source,
			 libgit2_reason(rules->git));
}

/*
 * .gitignore files also count where there is no repository, or one that libgit2 refuses because of
 * its format or its owner.
 */
static int open_tree(struct ignore_rules *rules, const char *top, bool has_git,
		     struct vitro_error *err)
{
	const struct libgit2 *git = rules->git;
	struct work_tree tree = { .top = strdup(top), .has_git = has_git };
	struct work_tree *added = NULL;
	int status = 0;

	if (!has_git || git->git_repository_open_ext(&tree.repository, top,
						     GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) < 0)
		status = git->git_repository_new(&tree.repository);
	/* This fails if the host's directory is gone, which then has no rules. */
	if (status == 0 && git->git_repository_set_workdir(tree.repository, top, false) < 0)
		git->git_repository_free(take_pointer(&tree.repository));
	if (status == 0 && tree.top)
		added = ARRAY_ADD(rules->trees, rules->tree_count);
	if (!added) {
		tree_release(git, &tree);
		return error_no_memory(err);
	}
	*added = tree;
	return 0;
}

static const char *below(const struct work_tree *tree, const char *absolute)
{
	const char *rest = absolute + strlen(tree->top);

	return rest + (*rest == '/');
}

/* Cuts `directory` to the nearest of itself and its parents that has a .git, above `limit`. */
static bool find_top(char *directory, size_t limit)
{
	for (char *end = strchr(directory, '\0'); end && (size_t)(end - directory) > limit;
	     end = strrchr(directory, '/')) {
		AUTO_FREE char *git = NULL;

		*end = '\0';
		git = format_text("%s/.git", directory);
		if (git && access(git, F_OK) == 0)
			return true;
	}
	return false;
}

/*
 * libgit2 drops a line such as !keep.log unless an earlier line of the same file matches the name,
 * whereas Git lets it override the files above.
 */
static bool is_excepted(const struct work_tree *tree, const char *absolute)
{
	const char *name = path_last_name(absolute);

	for (const char *slash = below(tree, absolute) - 1; slash; slash = strchr(slash + 1, '/')) {
		AUTO_FREE char *path =
			format_text("%.*s/.gitignore", (int)(slash - absolute), absolute);
		AUTO_BUFFER struct buffer text = { 0 };

		if (!path || read_file(AT_FDCWD, path, MAX_IGNORE_FILE, &text) < 0 || !text.size)
			continue;
		for (char *rest = text.data + utf8_bom_size(text.data, text.size); rest;) {
			char *line = strsep(&rest, "\r\n");
			char *end = strchr(line, '\0');

			while (end > line && (end[-1] == ' ' || end[-1] == '/'))
				*--end = '\0';
			if (*line++ == '!' && (strcmp(line, name) == 0 ||
					       strcmp(line, *line == '/' ? slash : slash + 1) == 0))
				return true;
		}
	}
	return false;
}

static int tree_ignores(const struct ignore_rules *rules, const struct work_tree *tree,
			const char *absolute, bool is_directory, struct vitro_error *err)
{
	AUTO_FREE char *path = format_text("%s%s", below(tree, absolute), is_directory ? "/" : "");
	int is_ignored = 0;

	if (!path)
		return error_no_memory(err);
	if (tree->repository &&
	    rules->git->git_ignore_path_is_ignored(&is_ignored, tree->repository, path) < 0)
		return cannot_read(rules, err);
	return is_ignored && !is_excepted(tree, absolute);
}

/* A repository above the project has no say if it ignores the whole project, as one in ~ may. */
static int open_own_tree(struct ignore_rules *rules, struct vitro_error *err)
{
	AUTO_FREE char *top = strdup(rules->source);
	int is_ignored = 0;

	TRY(top ? libgit2_load(&rules->git, err) : error_no_memory(err));
	if (find_top(top, 0)) {
		TRY(open_tree(rules, top, true, err));
		if (strcmp(top, rules->source) != 0)
			is_ignored = tree_ignores(rules, rules->trees, rules->source, true, err);
		if (is_ignored <= 0)
			return is_ignored;
		tree_release(rules->git, &rules->trees[--rules->tree_count]);
	}
	return open_tree(rules, rules->source, false, err);
}

/* Sets `tree` to the work tree whose rules apply to `path`, and `absolute` to its full path. */
static int locate(struct ignore_rules *rules, const char *path, struct work_tree **tree,
		  char **absolute, struct vitro_error *err)
{
	AUTO_FREE char *directory = project_parent(path);
	AUTO_FREE char *top = directory ? path_clean(rules->source, directory) : NULL;

	if (!top || !(*absolute = path_clean(rules->source, path)))
		return error_no_memory(err);
	if (rules->tree_count == 0)
		TRY(open_own_tree(rules, err));
	if (!rules->directory || strcmp(rules->directory, directory) != 0) {
		const bool is_nested = find_top(top, strlen(rules->source));
		size_t index = 0;

		while (is_nested && index < rules->tree_count &&
		       strcmp(rules->trees[index].top, top) != 0)
			index++;
		if (index == rules->tree_count)
			TRY(open_tree(rules, top, true, err));
		rules->tree = index;
		free(rules->directory);
		rules->directory = take_pointer(&directory);
	}
	*tree = &rules->trees[rules->tree];
	return 0;
}

int ignore_matches(struct ignore_rules *rules, const char *path, bool is_directory,
		   struct vitro_error *err)
{
	AUTO_FREE char *absolute = NULL;
	struct work_tree *tree;

	TRY(locate(rules, path, &tree, &absolute, err));
	return tree_ignores(rules, tree, absolute, is_directory, err);
}

static void read_index(const struct libgit2 *git, struct work_tree *tree)
{
	const char *own = tree->repository ? git->git_repository_path(tree->repository) : NULL;
	AUTO_FREE char *path =
		own ? format_text("%sindex", own) : format_text("%s/.git/index", tree->top);

	tree->has_read_index = true;
	if (path && (own || access(path, R_OK) == 0) && git->git_index_open(&tree->index, path) < 0)
		tree->index = NULL;
}

int ignore_is_tracked(struct ignore_rules *rules, const char *path, bool is_directory,
		      struct vitro_error *err)
{
	AUTO_FREE char *absolute = NULL;
	AUTO_FREE char *prefix = NULL;
	struct work_tree *tree;
	size_t position;

	TRY(locate(rules, path, &tree, &absolute, err));
	if (!tree->has_git)
		return 0;
	if (!tree->has_read_index)
		read_index(rules->git, tree);
	/* To show an ignored file is better than to lose a tracked one. A submodule is one entry.
	 */
	if (!tree->index ||
	    rules->git->git_index_find(&position, tree->index, below(tree, absolute)) == 0)
		return 1;
	if (!(prefix = format_text("%s/", below(tree, absolute))))
		return error_no_memory(err);
	return is_directory &&
	       rules->git->git_index_find_prefix(&position, tree->index, prefix) == 0;
}

int ignore_is_repository(struct ignore_rules *rules, const char *path, struct vitro_error *err)
{
	AUTO_FREE char *absolute = NULL;
	AUTO_FREE char *repository = NULL;
	struct work_tree *tree;
	const char *common;

	TRY(locate(rules, path, &tree, &absolute, err));
	common = tree->repository ? rules->git->git_repository_commondir(tree->repository) : NULL;
	if (common && !(repository = path_clean("/", common)))
		return error_no_memory(err);
	return repository && strcmp(repository, absolute) == 0;
}

/* HFS+ skips invisible characters. NTFS has short names, and drops what follows the name here. */
static bool spells(const char *name, const char *word)
{
	for (const char *end = strchr(name, '\0'); name < end;) {
		uint32_t code;
		const int size = utf8_decode(name, (size_t)(end - name), &code);

		if (size > 1 && is_invisible(code))
			name += size;
		else if (*word && tolower((unsigned char)*name) == *word)
			name++, word++;
		else
			break;
	}
	name += strspn(name, ". ");
	return !*word && (!*name || *name == ':' || *name == '\\');
}

bool is_git_name(const char *name)
{
	for (const char *part = name; part; part = strchr(part, '\\')) {
		part += *part == '\\';
		if (spells(part, ".git") || spells(part, "git~1"))
			return true;
	}
	return false;
}
