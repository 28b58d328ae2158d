#include "project/git_refs.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#include "base/io.h"
#include "base/text/ascii.h"
#include "fs/path.h"
#include "fs/walk.h"

#define NO_ID "0000000000000000000000000000000000000000"

bool take_ref_id(struct slice *text, char id[static REF_ID_SIZE])
{
	struct slice rest = *text;
	size_t size;

	slice_skip_any(&rest, DIGITS "abcdef");
	size = text->size - rest.size;
	if (size != 40 && size != 64)
		return false;
	*(char *)mempcpy(id, text->at, size) = '\0';
	*text = slice_between(rest.at + (rest.size > 0), slice_end(rest));
	return true;
}

bool take_packed_ref(struct slice *text, char id[static REF_ID_SIZE], struct slice *name)
{
	while (text->size > 0) {
		*name = slice_split(text, '\n');
		if (take_ref_id(name, id))
			return true;
	}
	return false;
}

/* A line of packed-refs has one id, or a ^ and one. A line of a reflog has two. */
static int add_ids(const char *directory, const char *name, struct strlist *ids)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char id[REF_ID_SIZE];

	TRY(read_git_file(directory, name, O_NOFOLLOW, &text));
	for (struct slice rest = { text.data, text.size }; rest.size > 0;) {
		struct slice line = slice_split(&rest, '\n');

		for (slice_skip(&line, "^"); take_ref_id(&line, id);)
			TRY(strlist_add(ids, id));
	}
	return 0;
}

int list_ref_ids(const char *git_dir, struct strlist *ids)
{
	AUTO_FREE char *refs = path_clean(git_dir, "refs");
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	TRY(refs ? add_ids(git_dir, "HEAD", ids) : -1);
	TRY(add_ids(git_dir, "packed-refs", ids));
	TRY(add_ids(git_dir, "logs/refs/stash", ids));
	if (walk_start(&walk, AT_FDCWD, refs) < 0)
		return is_inaccessible(errno) ? 0 : -1;
	while ((status = walk_next(&walk, &entry)) > 0)
		if (entry.event == WALK_ENTRY && S_ISREG(entry.st.st_mode))
			TRY(add_ids(refs, entry.path, ids));
	return status;
}

/* A branch that is being rebased counts as checked out. */
static int worktree_uses(const char *git_dir, const char *ref)
{
	for (const char *const *name =
		     WORDS("HEAD", "rebase-merge/head-name", "rebase-apply/head-name");
	     *name; name++) {
		AUTO_BUFFER struct buffer text = { 0 };
		struct slice named;

		TRY(read_git_file(git_dir, *name, 0, &text));
		named = slice_of(buffer_text(&text));
		slice_skip(&named, "ref:");
		if (slice_is(slice_trim(named), ref))
			return 1;
	}
	return 0;
}

static int is_checked_out(const struct gitdir *repository, const char *ref)
{
	AUTO_FREE char *worktrees = path_clean(repository->common, "worktrees");
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status = worktrees ? worktree_uses(repository->common, ref) : -1;

	if (status != 0 || walk_start(&walk, AT_FDCWD, worktrees) < 0)
		return status != 0 || errno == ENOENT ? status : -1;
	while ((status = walk_next(&walk, &entry)) > 0) {
		AUTO_FREE char *git_dir = path_clean(worktrees, entry.name);

		walk_skip(&walk);
		if ((status = git_dir ? worktree_uses(git_dir, ref) : -1) != 0)
			break;
	}
	return status;
}

int branch_read(const struct gitdir *repository, const char *branch, char id[static REF_ID_SIZE])
{
	AUTO_FREE char *ref = format_text("refs/heads/%s", branch);
	AUTO_FREE char *path = ref ? path_clean(repository->common, ref) : NULL;
	AUTO_BUFFER struct buffer text = { 0 };
	struct slice rest, name;
	char packed[REF_ID_SIZE];
	struct stat st;

	*id = '\0';
	if (!path)
		return -1;
	if (lstat(path, &st) == 0 || errno != ENOENT) {
		TRY(read_git_file(repository->common, ref, O_NOFOLLOW, &text));
		rest = slice_of(buffer_text(&text));
		return take_ref_id(&rest, id) ? is_checked_out(repository, ref) : 1;
	}
	TRY(read_git_file(repository->common, "packed-refs", 0, &text));
	for (rest = slice_of(buffer_text(&text)); take_packed_ref(&rest, packed, &name);) {
		const size_t size = strlen(ref);

		if (slice_is(name, ref))
			memcpy(id, packed, sizeof(packed));
		/* One ref cannot be a directory of another. */
		else if (memcmp(name.at, ref, name.size < size ? name.size : size) == 0 &&
			 (name.size < size ? ref[name.size] : name.at[size]) == '/')
			return 1;
	}
	return is_checked_out(repository, ref);
}

/* Returns a descriptor for writing to `top`/`branch``suffix`. */
static int create(int git_dir, const char *top, const char *branch, const char *suffix, int flags)
{
	AUTO_FREE char *path = format_text("%s/%s%s", top, branch, suffix);

	for (char *slash = path; slash && (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		if (mkdirat(git_dir, path, 0777) < 0 && errno != EEXIST)
			return -1;
	}
	return path ? openat(git_dir, path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags,
			     flags & O_EXCL ? S_ISVTX | 0666 : 0666)
		    : -1;
}

/* The reflog keeps a commit that an amend in the sandbox has replaced. */
static int write_branch(int git_dir, int lock, const char *branch, const char *previous,
			const char *id)
{
	AUTO_CLOSE int log = create(git_dir, "logs/refs/heads", branch, "", O_APPEND);

	TRY(log);
	TRY(dprintf(log, "%s %s vitro <vitro@localhost> %lld +0000\tvitro apply\n",
		    *previous ? previous : NO_ID, id, (long long)time(NULL)));
	return dprintf(lock, "%s\n", id);
}

/*
 * Git never removes a lock file, so one that a kill left would stop every later attempt. Those of
 * vitro have the sticky bit, and exist only while their maker holds a lock on the directory.
 */
static int lock_branch(int git_dir, const char *branch, const char *lock_path)
{
	struct stat st;

	if (flock(git_dir, LOCK_EX) == 0 &&
	    fstatat(git_dir, lock_path, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_mode & S_ISVTX)
		unlinkat(git_dir, lock_path, 0);
	return create(git_dir, "refs/heads", branch, ".lock", O_EXCL);
}

int branch_move(const struct gitdir *repository, const char *branch, const char *previous,
		const char *id, struct vitro_error *err)
{
	AUTO_CLOSE int git_dir = open(repository->common, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FREE char *ref = format_text("refs/heads/%s", branch);
	AUTO_FREE char *lock_path = format_text("refs/heads/%s.lock", branch);
	AUTO_CLOSE int lock = -1;
	char now[REF_ID_SIZE];
	int status;

	if (!ref || !lock_path)
		return error_no_memory(err);
	if (git_dir < 0 || (lock = lock_branch(git_dir, branch, lock_path)) < 0)
		return error_from_errno(err, "cannot create %s/%s", repository->common, lock_path);
	status = branch_read(repository, branch, now);
	if (status > 0 || (status == 0 && strcmp(now, previous) != 0))
		status = with_hint(
			error_set(err, VITRO_E_IO, "the branch %s has just changed", branch), err,
			"run the command again");
	else if (status < 0 || write_branch(git_dir, lock, branch, previous, id) < 0 ||
		 renameat(git_dir, lock_path, git_dir, ref) < 0)
		status = error_from_errno(err, "cannot write %s/%s", repository->common, ref);
	if (status < 0)
		unlinkat(git_dir, lock_path, 0);
	return status;
}
