#include "fs/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

/* Deeper directories are closed while their children are visited, and found again through "..". */
#define OPEN_LEVELS 48
#define BATCH 8192
#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct walk_level {
	int fd;
	dev_t device;
	ino_t inode;
	size_t path_size;
	off_t resume_at;
	char *batch;
	size_t batch_size;
	size_t batch_used;
};

static void close_level(struct walk_level *level)
{
	close_fd(&level->fd);
	free(take_pointer(&level->batch));
	level->batch_size = level->batch_used = 0;
}

static int push_level(struct walk *walk, int dir, const char *name)
{
	AUTO_CLOSE int fd = openat(dir, name, DIRECTORY_FLAGS);
	struct walk_level *level;
	struct stat st = { 0 };

	if (fd < 0 || (walk->count >= OPEN_LEVELS && fstat(fd, &st) < 0))
		return -1;
	level = ARRAY_ADD(walk->levels, walk->count);
	if (!level)
		return -1;
	level->fd = take_fd(&fd);
	level->device = st.st_dev;
	level->inode = st.st_ino;
	level->path_size = walk->path.size;
	if (walk->count > OPEN_LEVELS + 1)
		close_level(level - 1);
	return 0;
}

static int reopen_level(struct walk_level *level, int child)
{
	struct stat st;

	level->fd = openat(child, "..", DIRECTORY_FLAGS);
	if (level->fd < 0 || fstat(level->fd, &st) < 0)
		return -1;
	if (st.st_dev != level->device || st.st_ino != level->inode) {
		errno = ESTALE;
		return -1;
	}
	return lseek(level->fd, level->resume_at, SEEK_SET) < 0 ? -1 : 0;
}

/* Returns 1 with a name, 0 at the end of the directory, or -1. */
static int next_name(struct walk_level *level, const char **name)
{
	if (!level->batch && !(level->batch = malloc(BATCH)))
		return -1;
	for (;;) {
		const struct dirent64 *entry;

		if (level->batch_used == level->batch_size) {
			ssize_t got = getdents64(level->fd, level->batch, BATCH);

			if (got <= 0)
				return got == 0 || errno == ENOENT ? 0 : -1;
			level->batch_size = (size_t)got;
			level->batch_used = 0;
		}
		entry = (const void *)(level->batch + level->batch_used);
		level->batch_used += entry->d_reclen;
		level->resume_at = entry->d_off;
		*name = entry->d_name;
		if (strcmp(*name, ".") != 0 && strcmp(*name, "..") != 0)
			return 1;
	}
}

/* The entry is the one that `path` ends with, in the deepest level. */
static int report(const struct walk *walk, enum walk_event event, struct walk_entry *entry)
{
	const struct walk_level *level = &walk->levels[walk->count - 1];

	entry->event = event;
	entry->cause = event == WALK_UNREADABLE ? errno : 0;
	entry->dir = level->fd;
	entry->path = walk->path.data;
	entry->name = walk->path.data + level->path_size + (level->path_size > 0);
	entry->depth = walk->count - 1;
	return 1;
}

static int leave_level(struct walk *walk, struct walk_entry *entry)
{
	struct walk_level *level = &walk->levels[walk->count - 1];

	if (walk->count > 1 && level[-1].fd < 0)
		TRY(reopen_level(level - 1, level->fd));
	close_level(level);
	if (--walk->count == 0)
		return 0;
	buffer_resize(&walk->path, level->path_size);
	entry->st = (struct stat){ .st_mode = S_IFDIR };
	return report(walk, WALK_LEAVE, entry);
}

int walk_start(struct walk *walk, int dir, const char *name)
{
	*walk = (struct walk){ 0 };
	TRY(buffer_reserve(&walk->path, 256));
	return push_level(walk, dir, name);
}

int walk_next(struct walk *walk, struct walk_entry *entry)
{
	if (walk->descend) {
		walk->descend = false;
		report(walk, WALK_ENTRY, entry);
		if (push_level(walk, entry->dir, entry->name) < 0)
			return report(walk, WALK_UNREADABLE, entry);
	}
	while (walk->count > 0) {
		struct walk_level *level = &walk->levels[walk->count - 1];
		const char *name;
		int found = next_name(level, &name);

		if (found <= 0)
			return found < 0 ? -1 : leave_level(walk, entry);
		buffer_resize(&walk->path, level->path_size);
		TRY(buffer_append(&walk->path, "/", level->path_size > 0));
		TRY(buffer_append(&walk->path, name, strlen(name)));
		if (fstatat(level->fd, name, &entry->st, AT_SYMLINK_NOFOLLOW) == 0) {
			walk->descend = S_ISDIR(entry->st.st_mode);
			return report(walk, WALK_ENTRY, entry);
		}
		if (errno != ENOENT)
			return report(walk, WALK_UNREADABLE, entry);
	}
	return 0;
}

void walk_skip(struct walk *walk)
{
	walk->descend = false;
}

void walk_release(struct walk *walk)
{
	int saved = errno;

	for (size_t i = 0; i < walk->count; i++)
		close_level(&walk->levels[i]);
	free(walk->levels);
	buffer_release(&walk->path);
	*walk = (struct walk){ 0 };
	errno = saved;
}

bool is_empty_directory(int dir)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;
	const int cause = errno;
	const bool is_empty = walk_start(&walk, dir, ".") == 0 && walk_next(&walk, &entry) == 0;

	errno = cause;
	return is_empty;
}

int directory_entries(int dir, const char *path, struct strlist *entries)
{
	AUTO_CLOSE int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char batch[8192];
	ssize_t size;

	if (fd < 0)
		return errno == ENOENT ? 0 : -1;
	while ((size = getdents64(fd, batch, sizeof(batch))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(batch + at);

			if (entry->d_name[0] != '.')
				TRY(strlist_add(entries, entry->d_name));
			at += entry->d_reclen;
		}
	}
	strlist_sort(entries);
	return size < 0 ? -1 : 0;
}
