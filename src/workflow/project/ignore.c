#include "workflow/project/ignore.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/text/invisible.h"
#include "base/text/utf8.h"
#include "fs/path.h"
#include "git/gitignore.h"
#include "project/git_dir.h"

struct work_tree {
	char *top; /* absolute */
	bool has_git;
	struct gitdir repository;  /* has no `common` if the .git leads nowhere */
	struct gitignore excludes; /* the user's and the repository's own */
	bool has_read_index;
	bool has_whole_index;
	struct strlist tracked;
};

struct ignore_level {
	char *path; /* absolute */
	size_t tree;
	bool is_ignored;
	struct gitignore patterns;
};

static void leave_level(struct ignore_rules *rules)
{
	gitignore_release(&rules->levels[--rules->depth].patterns);
	free(rules->levels[rules->depth].path);
}

void ignore_rules_release(struct ignore_rules *rules)
{
	while (rules->depth > 0)
		leave_level(rules);
	free(rules->levels);
	for (size_t i = 0; i < rules->tree_count; i++) {
		gitdir_release(&rules->trees[i].repository);
		gitignore_release(&rules->trees[i].excludes);
		strlist_release(&rules->trees[i].tracked);
		free(rules->trees[i].top);
	}
	free(rules->trees);
}

static int add_file(struct gitignore *patterns, const char *directory, const char *name, int flags)
{
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(read_git_file(directory, name, flags, &text));
	return gitignore_add(patterns, (struct slice){ text.data, text.size });
}

static int read_excludes(struct work_tree *tree)
{
	const struct gitdir *repository = &tree->repository;
	const char *setting = gitconfig_get(&repository->config, "core.excludesfile");
	AUTO_GITCONFIG struct gitconfig global = { 0 };
	AUTO_FREE char *path = NULL;

	TRY(gitconfig_read_global(&global, repository->own));
	if (!setting)
		setting = gitconfig_get(&global, "core.excludesfile");
	path = setting ? gitconfig_path(tree->top, setting) : gitconfig_user_file("ignore");
	tree->excludes.ignores_case = gitconfig_is_true(&repository->config, "core.ignorecase");
	TRY(path ? add_file(&tree->excludes, "", path, 0) : -1);
	return add_file(&tree->excludes, repository->common, "info/exclude", 0);
}

static bool has_git(const char *directory)
{
	AUTO_FREE char *git = format_text("%s/.git", directory);

	return git && access(git, F_OK) == 0;
}

/* .gitignore files also count where there is no repository. */
static int find_tree(struct ignore_rules *rules, const char *top, size_t *index)
{
	struct work_tree *tree;
	int found;

	for (*index = 0; *index < rules->tree_count; ++*index)
		if (strcmp(rules->trees[*index].top, top) == 0)
			return 0;
	if (!(tree = ARRAY_ADD(rules->trees, rules->tree_count)) || !(tree->top = strdup(top)))
		return -1;
	tree->has_git = has_git(top);
	TRY(found = gitdir_open(&tree->repository, top));
	return found ? read_excludes(tree) : 0;
}

static const char *below(const char *directory, const char *absolute)
{
	const char *rest = absolute + strlen(directory);

	return rest + (*rest == '/');
}

/* `absolute` is in the last level. The nearest file that has a match decides. */
static bool is_ignored(const struct ignore_rules *rules, const char *absolute, bool is_directory)
{
	const struct ignore_level *last = &rules->levels[rules->depth - 1];
	const struct work_tree *tree = &rules->trees[last->tree];
	enum gitignore_verdict verdict = last->is_ignored ? GITIGNORE_IGNORED : GITIGNORE_UNDECIDED;

	for (size_t i = rules->depth; !verdict && i-- > 0 && rules->levels[i].tree == last->tree;)
		verdict = gitignore_match(&rules->levels[i].patterns,
					  below(rules->levels[i].path, absolute), is_directory);
	if (!verdict)
		verdict =
			gitignore_match(&tree->excludes, below(tree->top, absolute), is_directory);
	return verdict == GITIGNORE_IGNORED;
}

/* The directory is the first `size` bytes of `absolute`. */
static int add_level(struct ignore_rules *rules, const char *absolute, size_t size)
{
	AUTO_FREE char *path = strndup(absolute, size);
	struct ignore_level level = { 0 }, *added;

	if (!path)
		return -1;
	if (rules->depth == 0 || has_git(path)) {
		TRY(find_tree(rules, path, &level.tree));
	} else {
		level.tree = rules->levels[rules->depth - 1].tree;
		level.is_ignored = is_ignored(rules, path, true);
	}
	if (!(added = ARRAY_ADD(rules->levels, rules->depth)))
		return -1;
	*added = level;
	added->path = take_pointer(&path);
	added->patterns.ignores_case = rules->trees[level.tree].excludes.ignores_case;
	return add_file(&added->patterns, added->path, ".gitignore", O_NOFOLLOW);
}

/* Makes the parent of `absolute` the last level. */
static int enter_parent(struct ignore_rules *rules, const char *absolute)
{
	const char *rest;

	while (rules->depth > 1 &&
	       (!path_is_within(absolute, rules->levels[rules->depth - 1].path) ||
		strcmp(absolute, rules->levels[rules->depth - 1].path) == 0))
		leave_level(rules);
	rest = below(rules->levels[rules->depth - 1].path, absolute);
	for (const char *slash; (slash = strchr(rest, '/')); rest = slash + 1)
		TRY(add_level(rules, absolute, (size_t)(slash - absolute)));
	return 0;
}

/* A repository above the project has no say if it ignores the whole project, as one in ~ may. */
static int enter_top(struct ignore_rules *rules)
{
	AUTO_FREE char *top = strdup(rules->source);

	if (!top)
		return -1;
	while (*top && !has_git(top))
		*strrchr(top, '/') = '\0';
	if (*top && strcmp(top, rules->source) != 0) {
		TRY(add_level(rules, top, strlen(top)));
		TRY(enter_parent(rules, rules->source));
		if (!is_ignored(rules, rules->source, true))
			return 0;
		while (rules->depth > 0)
			leave_level(rules);
	}
	return add_level(rules, rules->source, strlen(rules->source));
}

/* Sets `tree` to the work tree whose rules apply to `path`, and `absolute` to its full path. */
static int locate(struct ignore_rules *rules, const char *path, struct work_tree **tree,
		  char **absolute, struct vitro_error *err)
{
	if (!(*absolute = path_clean(rules->source, path)) ||
	    (rules->depth == 0 && enter_top(rules) < 0) || enter_parent(rules, *absolute) < 0)
		return error_from_errno(err, "cannot read the ignore rules of %s", rules->source);
	*tree = &rules->trees[rules->levels[rules->depth - 1].tree];
	return 0;
}

int ignore_matches(struct ignore_rules *rules, const char *path, bool is_directory,
		   struct vitro_error *err)
{
	AUTO_FREE char *absolute = NULL;
	struct work_tree *tree;

	TRY(locate(rules, path, &tree, &absolute, err));
	return is_ignored(rules, absolute, is_directory);
}

/* A new repository has no index yet. */
static int read_index(struct work_tree *tree)
{
	AUTO_BUFFER struct buffer index = { 0 };
	int is_whole;

	tree->has_read_index = true;
	TRY(read_git_file(tree->repository.own, "index", 0, &index));
	TRY(is_whole = index.size > 0 ? index_list_paths(&index, true, &tree->tracked) : 1);
	tree->has_whole_index = is_whole;
	return 0;
}

int ignore_is_tracked(struct ignore_rules *rules, const char *path, struct vitro_error *err)
{
	AUTO_FREE char *absolute = NULL;
	struct work_tree *tree;

	TRY(locate(rules, path, &tree, &absolute, err));
	if (tree->repository.common && !tree->has_read_index && read_index(tree) < 0)
		return error_from_errno(err, "cannot read Git's index of %s", tree->top);
	/* To show an ignored file is better than to lose a tracked one. */
	return tree->has_git &&
	       (!tree->has_whole_index || index_has(&tree->tracked, below(tree->top, absolute)));
}

int ignore_is_repository(struct ignore_rules *rules, const char *path, struct vitro_error *err)
{
	AUTO_FREE char *absolute = NULL;
	struct work_tree *tree;

	TRY(locate(rules, path, &tree, &absolute, err));
	return tree->repository.common && strcmp(tree->repository.common, absolute) == 0;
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
