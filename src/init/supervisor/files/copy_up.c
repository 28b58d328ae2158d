#include "init/supervisor/files/copy_up.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "fs/path.h"
#include "fs/transfer/attributes.h"
#include "fs/transfer/inode_table.h"
#include "fs/walk.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define TEMPORARY_PREFIX ".vitro-rename-"
#define JOURNAL ".vitro-rename"

/* Under --read-only, only the second can be written. */
static const char *const journal_directories[] = { "/", "/tmp" };

struct temporary {
	char path[64];
	const char *name;
};

/*
 * Returns the new directory, open. Whoever can write to `parent` could have put another in its
 * place, which must not get a new owner.
 */
static int make_temporary(int parent, struct temporary *temporary)
{
	AUTO_CLOSE int dir = -1;

	snprintf(temporary->path, sizeof(temporary->path), "%s/" TEMPORARY_PREFIX "XXXXXX",
		 path_of_fd(parent).text);
	temporary->name = path_last_name(temporary->path);
	if (!mkdtemp(temporary->path))
		return -1;
	TRY(dir = openat(parent, temporary->name, DIRECTORY_FLAGS));
	return is_empty_directory(dir) ? take_fd(&dir) : -1;
}

/*
 * This tries a rename that cannot succeed, onto a directory that is not empty. The kernel checks
 * the permissions first, then the layer, and only then the target.
 */
bool directory_needs_copy_up(int parent, const char *name)
{
	struct temporary target;
	AUTO_CLOSE int dir = make_temporary(parent, &target);
	bool is_lower = false;

	if (dir < 0)
		return false;
	if (mkdirat(dir, "entry", 0700) == 0) {
		if (renameat(parent, name, parent, target.name) == 0)
			renameat(parent, target.name, parent, name);
		else
			is_lower = errno == EXDEV;
		unlinkat(dir, "entry", AT_REMOVEDIR);
	}
	unlinkat(parent, target.name, AT_REMOVEDIR);
	return is_lower;
}

/* Like walk_next(), but an entry that cannot be read is a failure. */
static int next_entry(struct walk *walk, struct walk_entry *entry)
{
	const int found = walk_next(walk, entry);

	if (found <= 0 || entry->event != WALK_UNREADABLE)
		return found;
	errno = entry->cause;
	return -1;
}

static bool has_hard_links(const struct stat *st)
{
	return !S_ISDIR(st->st_mode) && st->st_nlink > 1;
}

int directory_measure(int parent, const char *name, struct timespec since, uint64_t *bytes)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	*bytes = 0;
	TRY(walk_start(&walk, parent, name));
	while ((found = next_entry(&walk, &entry)) > 0) {
		if (entry.event == WALK_LEAVE)
			continue;
		if (S_ISCHR(entry.st.st_mode) || S_ISBLK(entry.st.st_mode) ||
		    is_mount(entry.dir, entry.name))
			return -1;
		if (is_earlier(entry.st.st_ctim, since))
			*bytes += (uint64_t)entry.st.st_blocks * 512 /
				  (has_hard_links(&entry.st) ? entry.st.st_nlink : 1);
	}
	return found;
}

/*
 * Any change to an entry copies it up, even one that sets the time that it has. A file would lose
 * its hard links by that, so those are left to move_entry().
 */
int directory_copy_up_files(int parent, const char *name)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, parent, name));
	while ((found = next_entry(&walk, &entry)) > 0) {
		const struct timespec times[] = { entry.st.st_atim, { .tv_nsec = UTIME_OMIT } };

		if (entry.event == WALK_ENTRY && !has_hard_links(&entry.st))
			TRY(utimensat(entry.dir, entry.name, times, AT_SYMLINK_NOFOLLOW));
	}
	return found;
}

/* A security label is not the workload's to set. The new directory gets its own. */
static int copy_xattrs(int from, int to)
{
	static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
	const ssize_t total = flistxattr(from, names, sizeof(names));

	fremovexattr(to, "system.posix_acl_access");
	fremovexattr(to, "system.posix_acl_default");
	for (const char *name = names; name < names + total; name += strlen(name) + 1) {
		const ssize_t size = fgetxattr(from, name, value, sizeof(value));

		if (size >= 0 && strncmp(name, "security.", strlen("security.")) != 0)
			TRY(fsetxattr(to, name, value, (size_t)size, 0));
	}
	return 0;
}

/* Gives `to` the owner, mode and attributes of the directory `name` in `parent`. */
static int copy_metadata(int parent, const char *name, int to)
{
	AUTO_CLOSE int from = openat(parent, name, DIRECTORY_FLAGS);
	struct stat st;

	TRY(fstat(from, &st));
	TRY(copy_xattrs(from, to));
	TRY(fchown(to, st.st_uid, st.st_gid));
	return fchmod(to, st.st_mode & 07777);
}

static int change_directory(int *dir, const char *name)
{
	const int next = openat(*dir, name, DIRECTORY_FLAGS);

	TRY(next);
	close(*dir);
	return *dir = next;
}

/* Where entries are moved to. It follows the walk of the tree that they come from. */
struct destination {
	int top;
	int dir;
	struct inode_table linked;
	struct timespec
		*mtimes; /* of the directories that the walk is in, before it changed them */
	size_t depth;
};

static void destination_release(struct destination *to)
{
	close_fd(&to->top);
	close_fd(&to->dir);
	inode_table_release(&to->linked);
	free(to->mtimes);
}

static int enter_counterpart(struct destination *to, const struct walk_entry *entry)
{
	struct timespec *mtime;

	if (mkdirat(to->dir, entry->name, 0700) < 0 || !(mtime = ARRAY_ADD(to->mtimes, to->depth)))
		return -1;
	*mtime = entry->st.st_mtim;
	TRY(change_directory(&to->dir, entry->name));
	return copy_metadata(entry->dir, entry->name, to->dir);
}

static int leave_counterpart(struct destination *to, const struct walk_entry *entry)
{
	if (to->depth > 0)
		TRY(set_mtime(to->dir, "", to->mtimes[--to->depth]));
	TRY(change_directory(&to->dir, ".."));
	return unlinkat(entry->dir, entry->name, AT_REMOVEDIR);
}

static int move_entry(struct destination *to, const struct walk_entry *entry)
{
	if (has_hard_links(&entry->st)) {
		const char *first = inode_table_find(&to->linked, &entry->st);

		if (first && linkat(to->top, first, to->dir, entry->name, 0) == 0)
			return unlinkat(entry->dir, entry->name, 0);
		if (!first)
			TRY(inode_table_add(&to->linked, &entry->st, entry->path));
	}
	return renameat2(entry->dir, entry->name, to->dir, entry->name, RENAME_NOREPLACE);
}

/* Moves what the directory `from` has into `into`, replacing nothing. Both are in `parent`. */
static int move_entries(int parent, const char *from, const char *into)
{
	AUTO(destination_release)
	struct destination to = { .top = openat(parent, into, DIRECTORY_FLAGS), .dir = -1 };
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(to.dir = openat(to.top, ".", DIRECTORY_FLAGS));
	TRY(walk_start(&walk, parent, from));
	while ((found = next_entry(&walk, &entry)) > 0) {
		if (entry.event == WALK_LEAVE)
			TRY(leave_counterpart(&to, &entry));
		else if (move_entry(&to, &entry) == 0)
			walk_skip(&walk);
		else if (S_ISDIR(entry.st.st_mode) && errno == EXDEV)
			TRY(enter_counterpart(&to, &entry));
		else
			return -1;
	}
	return found;
}

/* Undoes move_entries(). It replaces nothing, and one entry that must stay keeps no other back. */
static void move_back(int parent, const char *from, const char *into)
{
	AUTO_CLOSE int to = openat(parent, into, DIRECTORY_FLAGS);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (to < 0 || walk_start(&walk, parent, from) < 0)
		return;
	while (walk_next(&walk, &entry) > 0) {
		if (entry.event != WALK_ENTRY) {
			if (entry.event == WALK_UNREADABLE || change_directory(&to, "..") < 0)
				return;
			unlinkat(entry.dir, entry.name, AT_REMOVEDIR);
		} else if (renameat2(entry.dir, entry.name, to, entry.name, RENAME_NOREPLACE) ==
				   0 ||
			   !S_ISDIR(entry.st.st_mode) || change_directory(&to, entry.name) < 0) {
			walk_skip(&walk);
		}
	}
	unlinkat(parent, from, AT_REMOVEDIR);
}

static int begin_record(struct copy_up_record *record, int parent, const char *name,
			const char *temporary)
{
	*record = (struct copy_up_record){ 0 };
	TRY((int)readlink(path_of_fd(parent).text, record->parent, sizeof(record->parent) - 1));
	snprintf(record->name, sizeof(record->name), "%s", name);
	snprintf(record->temporary, sizeof(record->temporary), "%s", temporary);
	record->is_moving = true;
	return 0;
}

static int open_directory(const char *path)
{
	return open_resolved(AT_FDCWD, path, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
}

static int write_journal(const struct copy_up_record *record)
{
	for (size_t i = 0; i < ARRAY_SIZE(journal_directories); i++) {
		AUTO_CLOSE int dir = open_directory(journal_directories[i]);
		AUTO_CLOSE int fd =
			openat(dir, JOURNAL, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (fd >= 0 && write_all(fd, record, sizeof(*record)) == 0)
			return 0;
	}
	return -1;
}

static void remove_journals(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(journal_directories); i++) {
		AUTO_CLOSE int dir = open_directory(journal_directories[i]);

		unlinkat(dir, JOURNAL, 0);
	}
}

int directory_copy_up(int parent, const char *name, struct copy_up_record *record,
		      bool uses_journal)
{
	struct temporary copy;
	AUTO_CLOSE int dir = -1;
	struct stat st;
	int cause = 0;

	TRY(fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW));
	TRY(dir = make_temporary(parent, &copy));
	if (begin_record(record, parent, name, copy.name) < 0 ||
	    (uses_journal && write_journal(record) < 0) || copy_metadata(parent, name, dir) < 0 ||
	    move_entries(parent, name, copy.name) < 0 ||
	    renameat(parent, copy.name, parent, name) < 0) {
		cause = errno;
		move_back(parent, copy.name, name);
	}
	if (uses_journal)
		remove_journals();
	errno = cause;
	return cause ? -1 : set_mtime(dir, "", st.st_mtim);
}

void directory_copy_up_undo(const struct copy_up_record *record)
{
	AUTO_CLOSE int parent = open_directory(record->parent);

	move_back(parent, record->temporary, record->name);
	remove_journals();
}

/* A workload can write a journal too, so it may name only a directory that it could have made. */
static bool read_journal(int dir, struct copy_up_record *record)
{
	AUTO_CLOSE int fd = openat(dir, JOURNAL, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat st;

	if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || st.st_uid != geteuid() ||
	    read(fd, record, sizeof(*record)) != sizeof(*record))
		return false;
	record->parent[PATH_MAX - 1] = record->name[NAME_MAX] = record->temporary[NAME_MAX] = '\0';
	return starts_with(record->temporary, TEMPORARY_PREFIX) &&
	       !strchr(record->temporary, '/') && !strchr(record->name, '/') &&
	       strcmp(record->name, "..") != 0;
}

void directory_copy_up_recover(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(journal_directories); i++) {
		AUTO_CLOSE int dir = open_directory(journal_directories[i]);
		struct copy_up_record record;

		if (read_journal(dir, &record))
			directory_copy_up_undo(&record);
	}
	remove_journals();
}
