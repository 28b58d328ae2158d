/* Extracts regular files. */
#include <fcntl.h>
#include <inttypes.h>

#include "fs/remove.h"
#include "fs/transfer/extractor_internal.h"

#define NEW_FILE (O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC)

static int check_size_limit(const struct placer *placer, uint64_t size, struct vitro_error *err)
{
	const struct placer_options *options = &placer->options;

	if (options->max_bytes == 0 || size <= options->max_bytes - placer->bytes)
		return 0;
	return error_set(err, VITRO_E_TOO_LARGE,
			 "the files for %s are larger than %s (%" PRIu64 " bytes)", options->label,
			 options->max_bytes_name ? options->max_bytes_name : "the limit",
			 options->max_bytes);
}

static int create_file(struct placer *placer)
{
	placer->file_end = 0;
	if (!placer_is_exact(placer))
		return pending_file_open(&placer->file, placer->dir,
					 placer->attributes.mode & 0777);
	placer->file.fd = openat(placer->dir, placer->name, NEW_FILE, 0600);
	if (placer->file.fd < 0 && errno == EEXIST && remove_tree(placer->dir, placer->name) == 0)
		placer->file.fd = openat(placer->dir, placer->name, NEW_FILE, 0600);
	return placer->file.fd < 0 ? -1 : 0;
}

int placer_begin_file(struct placer *placer, const struct record *record, struct vitro_error *err)
{
	struct stat st;

	TRY(check_size_limit(placer, record_data_size(record), err));
	if (create_file(placer) < 0)
		return placer_fail(placer, err);
	if (placer->options.policy == PLACE_ON_HOST && record->linked &&
	    (fstat(placer->file.fd, &st) < 0 || inode_table_add(&placer->linkable, &st, "") < 0))
		return placer_fail(placer, err);
	return 0;
}

static void count_data(struct placer *placer, uint64_t offset, size_t size)
{
	placer->bytes += size;
	placer->file_end = offset + size;
}

int placer_write(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		 struct vitro_error *err)
{
	struct placer *placer = (struct placer *)sink;

	TRY(check_size_limit(placer, size, err));
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(placer->file.fd, (const char *)bytes + done, size - done,
					 (off_t)(offset + done));

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return placer_fail(placer, err);
	}
	count_data(placer, offset, size);
	return 0;
}

ssize_t placer_move(struct sink *sink, const struct extent *extent, struct vitro_error *err)
{
	struct placer *placer = (struct placer *)sink;
	off_t from = (off_t)extent->offset;
	off_t to = from;
	ssize_t moved;

	TRY(check_size_limit(placer, extent->size, err));
	if (extent->is_pipe)
		moved = splice(extent->fd, NULL, placer->file.fd, &to, extent->size,
			       SPLICE_F_NONBLOCK);
	else
		moved = copy_file_range(extent->fd, &from, placer->file.fd, &to, extent->size, 0);
	/* Fall back to read() and write(), which either work or show which side failed. */
	if (moved <= 0)
		return 0;
	count_data(placer, extent->offset, (size_t)moved);
	return moved;
}

static int complete_file(struct placer *placer, uint64_t size)
{
	const struct attributes *attributes = &placer->attributes;
	struct pending_file *file = &placer->file;
	int is_taken;

	if (size != placer->file_end)
		TRY(ftruncate(file->fd, (off_t)size));
	if (placer_is_exact(placer)) {
		TRY(set_attributes(file->fd, attributes));
		return close(take_fd(&file->fd));
	}
	TRY(set_owner(file->fd, "", attributes->uid, attributes->gid));
	TRY(set_mtime(file->fd, "", attributes->mtime));
	is_taken = pending_file_publish(file, placer->name, false);
	if (is_taken <= 0)
		return is_taken;
	TRY(placer_check_replaceable(placer));
	return pending_file_publish(file, placer->name, true);
}

int placer_end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct placer *placer = (struct placer *)sink;

	return complete_file(placer, size) < 0 ? placer_fail(placer, err) : 0;
}

int placer_copy_file(struct placer *placer, int dir, const char *name, struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char bytes[16384];
	struct stat st;
	ssize_t got = 0;

	if (fd < 0 || fstat(fd, &st) < 0 || create_file(placer) < 0)
		return placer_fail(placer, err);
	for (off_t at = 0; at < st.st_size; at += got) {
		got = TEMP_FAILURE_RETRY(pread(fd, bytes, sizeof(bytes), at));
		if (got < 0)
			return placer_fail(placer, err);
		if (got == 0)
			break;
		TRY(placer_write(&placer->sink, (uint64_t)at, bytes, (size_t)got, err));
	}
	return placer_end_file(&placer->sink, placer->file_end, err);
}

void placer_drop_file(struct placer *placer)
{
	if (placer_is_exact(placer) && placer->file.fd >= 0)
		unlinkat(placer->dir, placer->name, 0);
	pending_file_release(&placer->file);
}
