#include "workflow/scheduler/tree_digest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/fnv.h"
#include "base/io.h"
#include "fs/walk.h"

#define BLOCK_SIZE (32U << 10)
/*
 * Jobs may read only a small part of a mounted data set, so starting a run must not read all of it.
 */
#define MAX_CONTENT_BYTES (256U << 20)

struct pass {
	struct tree_reader *reader;
	const char *top;
	bool reads_content;
	bool is_program_directory;
	uint64_t bytes;
	uint64_t sum; /* a sum, because directory order is arbitrary */
};

int tree_reader_ignore(struct tree_reader *reader, const struct stat *st)
{
	struct file_id *id = ARRAY_ADD(reader->ignored, reader->ignored_count);

	if (!id)
		return -1;
	*id = (struct file_id){ st->st_dev, st->st_ino };
	return 0;
}

int tree_reader_ignore_path(struct tree_reader *reader, const char *path)
{
	struct stat st;

	return stat(path, &st) < 0 ? 0 : tree_reader_ignore(reader, &st);
}

void tree_reader_release(struct tree_reader *reader)
{
	free(reader->ignored);
	buffer_release(&reader->newest);
}

static int compare_ids(const void *left, const void *right)
{
	const struct file_id *a = left, *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

static bool is_ignored(const struct tree_reader *reader, const struct stat *st)
{
	return reader->ignored &&
	       bsearch(&(struct file_id){ st->st_dev, st->st_ino }, reader->ignored,
		       reader->ignored_count, sizeof(*reader->ignored), compare_ids);
}

/* A zero byte only multiplies the digest by a constant, so a run of them is a power of that. */
static uint64_t digest_add_zeros(uint64_t digest, uint64_t count)
{
	for (uint64_t factor = digest_add(1, "", 1); count > 0; count /= 2, factor *= factor)
		if (count % 2)
			digest *= factor;
	return digest;
}

/* Moves the file's offset past a hole, if one starts there, and returns the hole's size. */
static uint64_t skip_hole(int fd)
{
	const off_t start = lseek(fd, 0, SEEK_CUR);
	off_t end = lseek(fd, start, SEEK_DATA);

	if (end < 0 && errno == ENXIO && start < lseek(fd, 0, SEEK_END))
		end = lseek(fd, 0, SEEK_CUR);
	return end > start ? (uint64_t)(end - start) : 0;
}

int file_digest_add(int dir, const char *name, const struct vitro_cancel *cancel, uint64_t *digest)
{
	AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	char block[BLOCK_SIZE];
	ssize_t got;

	if (fd < 0)
		return errno == EACCES || errno == ENOENT ? 1 : -1;
	while ((got = read_full(fd, block, sizeof(block))) > 0 && !cancel_has_fired(cancel)) {
		*digest = digest_add(*digest, block, (size_t)got);
		if (got == sizeof(block) && block[got - 1] == 0)
			*digest = digest_add_zeros(*digest, skip_hole(fd));
	}
	return got < 0 ? -1 : 0;
}

static int track_newest(const struct pass *pass, const struct walk_entry *entry)
{
	struct tree_reader *reader = pass->reader;

	if (reader->newest.size > 0 && !is_earlier(reader->newest_at, entry->st.st_ctim))
		return 0;
	reader->newest_at = entry->st.st_ctim;
	buffer_resize(&reader->newest, 0);
	return buffer_printf(&reader->newest, "%s%s%s", pass->top, entry->path[0] ? "/" : "",
			     entry->path);
}

static int add_entry(struct pass *pass, const struct walk_entry *entry)
{
	const struct stat *st = &entry->st;
	const bool has_content = S_ISREG(st->st_mode) && st->st_size > 0;
	uint64_t digest = digest_add(DIGEST_START, entry->path, strlen(entry->path) + 1);
	char text[PATH_MAX];
	ssize_t size = snprintf(text, sizeof(text), "%o ", st->st_mode);

	digest = digest_add(digest, text, (size_t)size);
	size = 0;
	if (S_ISLNK(st->st_mode))
		size = readlinkat(entry->dir, entry->name, text, sizeof(text));
	else if (has_content && pass->reads_content)
		TRY(file_digest_add(entry->dir, entry->name, pass->reader->cancel, &digest));
	else if (has_content)
		size = snprintf(text, sizeof(text), "%" PRId64 " %" PRId64 ".%ld",
				(int64_t)st->st_size, (int64_t)st->st_mtim.tv_sec,
				st->st_mtim.tv_nsec);
	pass->sum += digest_add(digest, text, size > 0 ? (size_t)size : 0);
	if (has_content && pass->bytes <= MAX_CONTENT_BYTES)
		pass->bytes += (uint64_t)st->st_size;
	return S_ISDIR(st->st_mode) ? 0 : track_newest(pass, entry);
}

/* Detects, for example, a /proc mounted below a root directory. Its files change all the time. */
static bool is_kernel_mount(const struct walk_entry *entry, dev_t top)
{
	AUTO_CLOSE int fd = -1;
	struct statfs fs;

	if (entry->st.st_dev == top)
		return false;
	fd = openat(entry->dir, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return fd >= 0 && fstatfs(fd, &fs) == 0 && fs.f_blocks == 0;
}

static int add_tree(struct pass *pass)
{
	struct walk_entry entry = { .dir = AT_FDCWD, .name = pass->top, .path = "" };
	AUTO_WALK struct walk walk = { 0 };
	dev_t top;
	int found;

	TRY(stat(pass->top, &entry.st));
	if (!S_ISDIR(entry.st.st_mode))
		return is_ignored(pass->reader, &entry.st) ? 0 : add_entry(pass, &entry);
	top = entry.st.st_dev;
	/* A directory that can only be searched can still be mounted. */
	if (walk_start(&walk, AT_FDCWD, pass->top) < 0)
		return errno == EACCES ? 0 : -1;
	while ((found = walk_next(&walk, &entry)) > 0 && !cancel_has_fired(pass->reader->cancel)) {
		if (entry.event != WALK_ENTRY)
			continue;
		/* Skip vitro's own executable, so that a later release can resume a run. */
		if (is_ignored(pass->reader, &entry.st) ||
		    (pass->is_program_directory && strcmp(entry.name, "vitro") == 0) ||
		    (S_ISDIR(entry.st.st_mode) && is_kernel_mount(&entry, top)))
			walk_skip(&walk);
		else
			TRY(add_entry(pass, &entry));
	}
	return found < 0 ? -1 : 0;
}

int tree_digest(struct tree_reader *reader, const char *path, uint64_t *digest)
{
	struct pass pass = { .reader = reader, .top = path };

	if (reader->ignored)
		qsort(reader->ignored, reader->ignored_count, sizeof(*reader->ignored),
		      compare_ids);
	TRY(add_tree(&pass));
	if (pass.bytes <= MAX_CONTENT_BYTES) {
		pass = (struct pass){ .reader = reader, .top = path, .reads_content = true };
		TRY(add_tree(&pass));
	}
	*digest = pass.sum;
	return 0;
}

int host_programs_digest(const struct vitro_cancel *cancel, uint64_t *digest)
{
	static const char *const directories[] = { "/usr/local/bin/", "/usr/bin/", "/usr/sbin/" };
	struct tree_reader own = { .cancel = cancel };
	struct pass pass = { .reader = &own, .is_program_directory = true };
	int status = 0;

	for (size_t i = 0; i < ARRAY_SIZE(directories) && status == 0; i++) {
		pass.top = directories[i];
		if (access(pass.top, F_OK) == 0)
			status = add_tree(&pass);
	}
	tree_reader_release(&own);
	*digest = pass.sum;
	return status;
}
