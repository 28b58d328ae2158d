#include "project/layer_writer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "fs/transfer/attributes.h"
#include "fs/transfer/overlay.h"
#include "fs/walk.h"
#include "project/parallel_walk.h"

#define CHUNK (32 << 20)
#define SECTOR 512
/* A file that is still changing after this many copies, such as a log, stays as the last one. */
#define MAX_COPIES 3
/* syncfs() also waits for what other programs have written, so a small layer avoids it. */
#define MAX_SEPARATE_SYNCS 64

/* A directory of the project, and its counterpart in the layer. */
struct visit {
	struct parallel_walk *walk;
	struct layer_writer *writer;
	const struct tree_place *place;
	int from; /* -1 if it cannot be opened, for the reason `cause` */
	int cause;
	int to;
};

static void visit_close(struct visit *visit)
{
	close_fd(&visit->from);
	close_fd(&visit->to);
}

static bool is_to_write(const struct layer_writer *writer, const struct project_entry *entry)
{
	return entry->mode && entry->layer >= writer->below->count;
}

static struct timespec mtime_of(const struct project_entry *entry)
{
	return (struct timespec){ entry->mtime, entry->mtime_ns };
}

/* The caller must be able to read its cache, and no copy may run with the rights of its owner. */
static int finish_entry(const struct layer_writer *writer, int fd,
			const struct project_entry *entry)
{
	const struct project_request *request = writer->request;
	mode_t mode = entry->mode & (S_ISDIR(entry->mode) ? 01777 : 0777);

	if (request->uid == SAME_OWNER)
		mode |= S_ISDIR(entry->mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
	/* A directory can be renamed into another only if it is writable. */
	if (entry == &writer->scan->top)
		mode |= S_IRWXU;
	TRY(set_owner(fd, "", request->uid, request->gid));
	TRY(fchmod(fd, mode));
	TRY(set_mtime(fd, "", mtime_of(entry)));
	if (writer->syncs_each && S_ISREG(entry->mode))
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return 0;
}

/* copy_file_range() shares the blocks where the file system can, but stays on one of them. */
static int copy_range(struct parallel_walk *walk, int from, int to, off_t start, off_t end)
{
	while (start < end && !walk->has_failed) {
		const size_t size = (size_t)(end - start < CHUNK ? end - start : CHUNK);
		off_t in = start, out = start;
		ssize_t copied = copy_file_range(from, &in, to, &out, size, 0);

		if (copied <= 0 && (copied = lseek(to, start, SEEK_SET)) >= 0)
			copied = sendfile(to, from, &in, size);
		if (copied <= 0)
			return (int)copied;
		start += copied;
		walk->done += (uint64_t)copied;
	}
	return 0;
}

static int copy_data(struct parallel_walk *walk, int from, int to, const struct stat *st)
{
	if (st->st_blocks >= st->st_size / SECTOR)
		return copy_range(walk, from, to, 0, st->st_size);
	for (off_t end = 0; end < st->st_size;) {
		off_t start = lseek(from, end, SEEK_DATA);

		if (start < 0 && errno == ENXIO)
			break;
		if (start < 0)
			start = end;
		end = lseek(from, start, SEEK_HOLE);
		if (end <= start || end > st->st_size)
			end = st->st_size;
		TRY(copy_range(walk, from, to, start, end));
	}
	return ftruncate(to, st->st_size);
}

static int create_file(const struct visit *visit, const struct project_entry *entry)
{
	return openat(visit->to, entry->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static int open_original(const struct visit *visit, const struct project_entry *entry,
			 struct stat *st)
{
	/* It may have become a FIFO since the scan. */
	const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
	AUTO_CLOSE int fd = -1;

	errno = visit->cause;
	if (entry->git_file)
		fd = tree_open(AT_FDCWD, entry->git_file->host_path, flags);
	else if (visit->from >= 0)
		fd = tree_open(visit->from, entry->name, flags);
	TRY(fd);
	TRY(fstat(fd, st));
	errno = ENOENT;
	return S_ISREG(st->st_mode) ? take_fd(&fd) : -1;
}

/* This and the next two return 0 if the original cannot be had, with errno set, and else 1. */
static int write_file(const struct visit *visit, struct project_entry *entry)
{
	AUTO_CLOSE int from = -1;
	AUTO_CLOSE int to = -1;
	struct stat st;

	if ((from = open_original(visit, entry, &st)) < 0)
		return 0;
	TRY(to = create_file(visit, entry));
	for (int copies = 1;; copies++) {
		const struct timespec ctime = st.st_ctim;

		project_entry_set_stat(entry, &st);
		entry->is_racy = is_racy_now(entry->ctime);
		TRY(copy_data(visit->walk, from, to, &st));
		TRY(fstat(from, &st));
		if (copies == MAX_COPIES ||
		    (!is_earlier(ctime, st.st_ctim) && (uint64_t)st.st_size == entry->size))
			break;
		TRY(ftruncate(to, 0));
	}
	TRY(finish_entry(visit->writer, to, entry));
	return 1;
}

static int write_content(const struct visit *visit, const struct project_entry *entry)
{
	AUTO_CLOSE int to = create_file(visit, entry);

	TRY(to);
	TRY(write_all(to, entry->git_file->text.data, entry->git_file->text.size));
	TRY(finish_entry(visit->writer, to, entry));
	return 1;
}

static int write_link(const struct visit *visit, struct project_entry *entry)
{
	const struct project_request *request = visit->writer->request;
	char target[PATH_MAX];
	ssize_t size;

	entry->is_racy = is_racy_now(entry->ctime);
	size = readlinkat(visit->from, entry->git_file ? entry->git_file->host_path : entry->name,
			  target, sizeof(target) - 1);
	if (size < 0) {
		errno = visit->from < 0 ? visit->cause : errno == EINVAL ? ENOENT : errno;
		return 0;
	}
	target[size] = '\0';
	TRY(symlinkat(target, visit->to, entry->name));
	TRY(set_owner(visit->to, entry->name, request->uid, request->gid));
	TRY(set_mtime(visit->to, entry->name, mtime_of(entry)));
	return 1;
}

static int write_leaf(const struct visit *visit, struct project_entry *entry,
		      struct vitro_error *err)
{
	const int written = S_ISLNK(entry->mode) ? write_link(visit, entry)
			    : entry->git_file && !entry->git_file->host_path
				    ? write_content(visit, entry)
				    : write_file(visit, entry);
	const int cause = errno;
	AUTO_TREE_PLACE struct tree_place place = { 0 };

	entry->layer = visit->writer->below->count;
	if (written > 0)
		return 0;
	TRY(tree_place_child(visit->place, entry, &place, err));
	entry->mode = 0;
	if (written == 0 && cause == EACCES)
		return parallel_walk_note(visit->walk, &visit->writer->scan->unreadable, place.path,
					  err);
	if (written == 0 && tree_is_gone(cause)) {
		visit->writer->was_disturbed = true;
		return 0;
	}
	errno = cause;
	return with_hint(
		error_from_errno(err, "cannot copy %.800s into the project cache", place.host), err,
		"--exclude leaves out what the sandbox does not need");
}

/* `above` are the same directory in the layers between `lower` and the new one. */
static int add_whiteouts_for(const struct visit *visit, int lower, const int *above, size_t count)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry old;
	int found;

	TRY(walk_start(&walk, lower, "."));
	while ((found = walk_next(&walk, &old)) > 0) {
		const struct project_entry *entry = tree_find(visit->place->entry, old.name);
		bool is_decided = entry && entry->mode;
		struct stat st;

		walk_skip(&walk);
		for (size_t i = 0; i < count && !is_decided; i++)
			is_decided = fstatat(above[i], old.name, &st, AT_SYMLINK_NOFOLLOW) == 0;
		if (is_decided || is_whiteout(&old.st) ||
		    mknodat(visit->to, old.name, S_IFCHR, 0) == 0)
			continue;
		if (errno == EPERM)
			visit->writer->lacks_whiteouts = true;
		return -1;
	}
	return found;
}

/* Hides what the layers below show in this directory, and the project no longer has. */
static int add_whiteouts(const struct visit *visit)
{
	const struct layer_stack *below = visit->writer->below;
	AUTO(layer_stack_close) struct layer_stack seen = { 0 };

	for (uint32_t i = below->count; i-- > 0;) {
		const int lower =
			tree_open(below->roots[i], visit->place->path, O_RDONLY | O_DIRECTORY);

		if (lower < 0 && errno == ENOENT)
			continue;
		/* Anything but a directory, here or on the way, hides the layers below its own. */
		if (lower < 0)
			return tree_is_gone(errno) ? 0 : -1;
		seen.roots[seen.count++] = lower;
		TRY(add_whiteouts_for(visit, lower, seen.roots, seen.count - 1));
	}
	return 0;
}

static int cannot_write(const struct tree_place *place, struct vitro_error *err)
{
	return error_from_errno(err, "cannot copy %.800s into the project cache", place->host);
}

/* Subdirectories come first, so that other threads have work. */
static int write_directory(struct parallel_walk *walk, const struct tree_place *place,
			   struct vitro_error *err)
{
	struct layer_writer *writer = walk->context;
	struct project_entry *directory = place->entry;
	AUTO(visit_close) struct visit visit = { walk, writer, place, .to = -1 };

	visit.from = tree_open(AT_FDCWD, place->host, O_PATH | O_DIRECTORY);
	visit.cause = errno;
	if ((visit.to = tree_open(writer->root, place->path, O_RDONLY | O_DIRECTORY)) < 0)
		return cannot_write(place, err);
	for (size_t i = 0; i < directory->child_count; i++) {
		struct project_entry *entry = &directory->children[i];
		AUTO_TREE_PLACE struct tree_place child = { 0 };

		if (!S_ISDIR(entry->mode) || !is_to_write(writer, entry))
			continue;
		TRY(tree_place_child(place, entry, &child, err));
		if (mkdirat(visit.to, entry->name, 0700) < 0)
			return cannot_write(&child, err);
		entry->layer = writer->below->count;
		TRY(parallel_walk_add(walk, &child, err));
	}
	for (size_t i = 0; i < directory->child_count; i++) {
		struct project_entry *entry = &directory->children[i];

		TRY(parallel_walk_check(walk, err));
		if (!S_ISDIR(entry->mode) && is_to_write(writer, entry))
			TRY(write_leaf(&visit, entry, err));
	}
	if (add_whiteouts(&visit) < 0 || finish_entry(writer, visit.to, directory) < 0)
		return cannot_write(place, err);
	return 0;
}

static size_t count_to_write(const struct layer_writer *writer, const struct project_entry *entry)
{
	size_t count = is_to_write(writer, entry);

	for (size_t i = 0; count > 0 && i < entry->child_count; i++)
		count += count_to_write(writer, &entry->children[i]);
	return count;
}

/* The writes have all begun, so one commit of the file system's journal serves every call. */
static int sync_each(int root)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, root, "."));
	while ((found = walk_next(&walk, &entry)) > 0) {
		AUTO_CLOSE int fd = -1;

		if (entry.event == WALK_LEAVE || S_ISLNK(entry.st.st_mode) ||
		    is_whiteout(&entry.st))
			continue;
		TRY(fd = tree_open(entry.dir, entry.name, O_RDONLY));
		TRY(fsync(fd));
	}
	return found < 0 ? -1 : fsync(root);
}

int layer_write(struct layer_writer *writer, struct vitro_error *err)
{
	struct project_entry *top = &writer->scan->top;
	struct parallel_walk walk = { .visit = write_directory,
				      .context = writer,
				      .request = writer->request,
				      .activity = "Copying the project",
				      .total = bytes_from_layer(top, writer->below->count) };
	AUTO_TREE_PLACE struct tree_place place = { 0 };

	top->layer = writer->below->count;
	writer->syncs_each = count_to_write(writer, top) <= MAX_SEPARATE_SYNCS;
	TRY(tree_place_top(top, writer->request->settings->source, &place, err));
	TRY(parallel_walk_run(&walk, &place, err));
	if ((writer->syncs_each ? sync_each(writer->root) : syncfs(writer->root)) < 0)
		return error_from_errno(err, "cannot write the project cache to the disk");
	return 0;
}
