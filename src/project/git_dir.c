#include "project/git_dir.h"

#include <endian.h>

#include "base/text/ascii.h"
#include "base/text/slice.h"
#include "fs/path.h"

/* From gitformat-index(5). */
#define INDEX_HEADER_SIZE 12
#define INDEX_PATH_SIZE_MASK 0xfff
#define MAX_INDEX_PATH_BYTES (256U << 20)
#define INDEX_STAT_SIZE 40
#define INDEX_HAS_MORE_FLAGS 0x40
#define INDEX_INTENT_TO_ADD 0x20

void gitdir_release(struct gitdir *repository)
{
	free(repository->work_tree);
	free(repository->own);
	free(repository->common);
	gitconfig_release(&repository->config);
	*repository = (struct gitdir){ 0 };
}

/* Sets `real` to NULL if the path leads nowhere. */
static int resolve(const char *directory, const char *path, char **real)
{
	AUTO_FREE char *joined = format_text("%s/%s", *path == '/' ? "" : directory, path);

	*real = joined ? realpath(joined, NULL) : NULL;
	return *real || is_inaccessible(errno) ? 0 : -1;
}

/* Resolves the path that follows `prefix` in a file. `real` stays as it is if there is no file. */
static int read_pointer(const char *directory, const char *name, const char *prefix, char **real)
{
	AUTO_BUFFER struct buffer text = { 0 };

	TRY(read_git_file(directory, name, 0, &text));
	if (text.size == 0 || !starts_with(text.data, prefix))
		return 0;
	buffer_resize(&text, strcspn(text.data, "\r\n"));
	free(*real);
	return resolve(directory, text.data + strlen(prefix), real);
}

static int read_config(struct gitdir *repository, const char *directory, const char *name)
{
	AUTO_FREE char *path = format_text("%s/%s", directory, name);

	return path ? gitconfig_read(&repository->config, path, repository->own) : -1;
}

static int confirm(struct gitdir *repository)
{
	const char *setting = gitconfig_get(&repository->config, "core.worktree");
	AUTO_FREE char *dot_git = path_clean(repository->work_tree, ".git");
	AUTO_FREE char *worktrees = path_clean(repository->common, "worktrees");
	AUTO_FREE char *named = NULL;

	if (!dot_git || !worktrees)
		return -1;
	if (strcmp(repository->own, repository->common) != 0) {
		TRY(read_pointer(repository->own, "gitdir", "", &named));
		repository->is_confirmed = path_is_within(repository->own, worktrees) && named &&
					   strcmp(named, dot_git) == 0;
	} else {
		if (setting)
			TRY(resolve(repository->own, setting, &named));
		repository->is_confirmed = path_is_within(repository->own, repository->work_tree) ||
					   (named && strcmp(named, repository->work_tree) == 0);
	}
	return 0;
}

int gitdir_open(struct gitdir *repository, const char *work_tree)
{
	AUTO_FREE char *head = NULL;

	gitdir_release(repository);
	TRY(resolve(work_tree, ".git", &repository->own));
	if (repository->own)
		TRY(read_pointer(work_tree, ".git", "gitdir: ", &repository->own));
	if (repository->own)
		TRY(resolve(repository->own, "HEAD", &head));
	if (!head)
		return 0;
	if (!(repository->work_tree = strdup(work_tree)) ||
	    !(repository->common = strdup(repository->own)))
		return -1;
	TRY(read_pointer(repository->own, "commondir", "", &repository->common));
	if (!repository->common)
		return 0;
	TRY(read_config(repository, repository->common, "config"));
	if (gitconfig_is_true(&repository->config, "extensions.worktreeconfig"))
		TRY(read_config(repository, repository->own, "config.worktree"));
	TRY(confirm(repository));
	return 1;
}

int gitdir_find(struct gitdir *repository, const char *directory)
{
	AUTO_FREE char *path = strdup(directory);
	int found = -1;

	while (path && (found = gitdir_open(repository, path)) == 0 && path[1]) {
		char *slash = strrchr(path, '/');

		slash[slash == path] = '\0';
	}
	return found;
}

static bool has_other_than(const struct gitdir *repository, const char *key, const char *usual)
{
	const char *value = gitconfig_get(&repository->config, key);

	return value && strcmp(value, usual) != 0;
}

bool gitdir_has_sha256(const struct gitdir *repository)
{
	return has_other_than(repository, "extensions.objectformat", "sha1");
}

bool gitdir_has_reftable(const struct gitdir *repository)
{
	return has_other_than(repository, "extensions.refstorage", "files");
}

/* Version 4 starts a path with the number of bytes to drop from the end of the previous one. */
static bool drop_suffix(const char **at, struct buffer *path)
{
	size_t count = (size_t)-1;

	do
		count = ((count + 1) << 7) | (**at & 0x7f);
	while (*(*at)++ & 0x80 && count <= path->size);
	if (count > path->size)
		return false;
	buffer_resize(path, path->size - count);
	return true;
}

/* Returns 0 if the index is damaged. The NUL after the buffer ends any path or number in it. */
static int list_entries(const struct buffer *index, size_t hash_size, bool with_intended,
			struct strlist *paths)
{
	const size_t flags_at = INDEX_STAT_SIZE + hash_size;
	const char *at = index->data + INDEX_HEADER_SIZE, *end = index->data + index->size;
	AUTO_BUFFER struct buffer path = { 0 };
	uint32_t header[3];
	size_t total = 0;

	memcpy(header, index->data, sizeof(header));
	if (!starts_with(index->data, "DIRC") || be32toh(header[1]) < 2 || be32toh(header[1]) > 4)
		return 0;
	TRY(buffer_reserve(&path, 1));
	for (uint32_t left = be32toh(header[2]); left > 0; left--) {
		const bool is_compressed = be32toh(header[1]) == 4;
		const char *entry = at;
		bool has_more_flags;
		uint16_t flags;

		if (end - at < (ptrdiff_t)flags_at + 8)
			return 0;
		has_more_flags = entry[flags_at] & INDEX_HAS_MORE_FLAGS;
		at += flags_at + (has_more_flags ? 4 : 2);
		if (!is_compressed)
			buffer_resize(&path, 0);
		else if (!drop_suffix(&at, &path) || at >= end)
			return 0;
		TRY(buffer_append(&path, at, strlen(at)));
		memcpy(&flags, entry + flags_at, sizeof(flags));
		if (path.size == 0 || path.size != (be16toh(flags) & INDEX_PATH_SIZE_MASK) ||
		    (total += path.size) > MAX_INDEX_PATH_BYTES)
			return 0;
		at += strlen(at) + 1;
		if (!is_compressed)
			at += (entry - at) & 7;
		if (with_intended || !has_more_flags ||
		    !(entry[flags_at + 2] & INDEX_INTENT_TO_ADD))
			TRY(strlist_add(paths, path.data));
	}
	/* This extension names the file that has the rest of a split index. */
	return at < end && !starts_with(at, "link");
}

/* An index does not say whether its ids are SHA-1 or SHA-256, but only one fits its entries. */
int index_list_paths(const struct buffer *index, bool with_intended, struct strlist *paths)
{
	for (size_t hash_size = 20; hash_size <= 32 && index->size >= INDEX_HEADER_SIZE;
	     hash_size += 12) {
		const int is_whole = list_entries(index, hash_size, with_intended, paths);

		if (is_whole)
			return is_whole;
		strlist_release(paths);
	}
	return 0;
}

/* Compares as if `directory` ended with a slash, and the item right after that. */
static int compare_directory(const void *directory, const void *item)
{
	const char *path = *(char *const *)item;
	const size_t size = strlen(directory);
	const int order = strncmp(directory, path, size);

	return order ? order : '/' - (unsigned char)path[size];
}

bool index_has(const struct strlist *paths, const char *path)
{
	return paths->count > 0 &&
	       (strlist_has_sorted(paths, path) ||
		bsearch(path, paths->items, paths->count, sizeof(char *), compare_directory));
}

int gitdir_list_tracked(const struct gitdir *repository, struct strlist *paths)
{
	AUTO_BUFFER struct buffer index = { 0 };

	TRY(read_git_file(repository->own, "index", 0, &index));
	return index_list_paths(&index, false, paths);
}
