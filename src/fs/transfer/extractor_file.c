/* Extracts regular files. */
#include <fcntl.h>
#include <inttypes.h>

#include "fs/remove.h"
#include "fs/transfer/extractor_internal.h"

#define NEW_FILE (O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC)

static int check_size_limit(const struct extractor *extractor, uint64_t size,
			    struct vitro_error *err)
{
	const struct extractor_options *options = &extractor->options;

	if (options->max_bytes == 0 || size <= options->max_bytes - extractor->bytes)
		return 0;
	return error_set(err, VITRO_E_TOO_LARGE,
			 "the files for %s are larger than %s (%" PRIu64 " bytes)", options->label,
			 options->max_bytes_name ? options->max_bytes_name : "the limit",
			 options->max_bytes);
}

static int create_file(struct extractor *extractor)
{
	extractor->file_end = 0;
	if (!extractor_is_exact(extractor))
		return pending_file_open(&extractor->file, extractor->dir,
					 extractor->attributes.mode & 0777);
	extractor->file.fd = openat(extractor->dir, extractor->name, NEW_FILE, 0600);
	if (extractor->file.fd < 0 && errno == EEXIST &&
	    remove_tree(extractor->dir, extractor->name) == 0)
		extractor->file.fd = openat(extractor->dir, extractor->name, NEW_FILE, 0600);
	return extractor->file.fd < 0 ? -1 : 0;
}

int extractor_begin_file(struct extractor *extractor, const struct record *record,
			 struct vitro_error *err)
{
	struct stat st;

	TRY(check_size_limit(extractor, record_data_size(record), err));
	if (create_file(extractor) < 0 || (extractor->options.keeps_xattrs &&
					   xattrs_write(extractor->file.fd, &record->xattrs) < 0))
		return extractor_fail(extractor, err);
	if (extractor->options.policy == EXTRACT_ON_HOST && record->linked &&
	    (fstat(extractor->file.fd, &st) < 0 ||
	     inode_table_add(&extractor->linkable, &st, "") < 0))
		return extractor_fail(extractor, err);
	return 0;
}

static void count_data(struct extractor *extractor, uint64_t offset, size_t size)
{
	extractor->bytes += size;
	extractor->file_end = offset + size;
}

int extractor_write(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		    struct vitro_error *err)
{
	struct extractor *extractor = (struct extractor *)sink;

	TRY(check_size_limit(extractor, size, err));
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(extractor->file.fd, (const char *)bytes + done,
					 size - done, (off_t)(offset + done));

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return extractor_fail(extractor, err);
	}
	count_data(extractor, offset, size);
	return 0;
}

ssize_t extractor_move(struct sink *sink, const struct extent *extent, struct vitro_error *err)
{
	struct extractor *extractor = (struct extractor *)sink;
	off_t from = (off_t)extent->offset;
	off_t to = from;
	ssize_t moved;

	TRY(check_size_limit(extractor, extent->size, err));
	if (extent->is_pipe)
		moved = splice(extent->fd, NULL, extractor->file.fd, &to, extent->size,
			       SPLICE_F_NONBLOCK);
	else
		moved = copy_file_range(extent->fd, &from, extractor->file.fd, &to, extent->size,
					0);
	/* Fall back to read() and write(), which either work or show which side failed. */
	if (moved <= 0)
		return 0;
	count_data(extractor, extent->offset, (size_t)moved);
	return moved;
}

static int complete_file(struct extractor *extractor, uint64_t size)
{
	const struct attributes *attributes = &extractor->attributes;
	struct pending_file *file = &extractor->file;
	int is_taken;

	if (size != extractor->file_end)
		TRY(ftruncate(file->fd, (off_t)size));
	if (extractor_is_exact(extractor)) {
		TRY(set_attributes(file->fd, attributes));
		return close(take_fd(&file->fd));
	}
	TRY(set_owner(file->fd, "", attributes->uid, attributes->gid));
	TRY(set_mtime(file->fd, "", attributes->mtime));
	is_taken = pending_file_publish(file, extractor->name, false);
	if (is_taken <= 0)
		return is_taken;
	TRY(extractor_check_replaceable(extractor));
	return pending_file_publish(file, extractor->name, true);
}

int extractor_end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct extractor *extractor = (struct extractor *)sink;

	return complete_file(extractor, size) < 0 ? extractor_fail(extractor, err) : 0;
}

int extractor_copy_file(struct extractor *extractor, int dir, const char *name,
			struct vitro_error *err)
{
	AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char bytes[16384];
	struct stat st;
	ssize_t got = 0;

	if (fd < 0 || fstat(fd, &st) < 0 || create_file(extractor) < 0)
		return extractor_fail(extractor, err);
	for (off_t at = 0; at < st.st_size; at += got) {
		const off_t data = lseek(fd, at, SEEK_DATA);

		if (data < 0 && errno == ENXIO)
			break;
		at = data > at ? data : at;
		got = TEMP_FAILURE_RETRY(pread(fd, bytes, sizeof(bytes), at));
		if (got < 0)
			return extractor_fail(extractor, err);
		if (got == 0)
			break;
		TRY(extractor_write(&extractor->sink, (uint64_t)at, bytes, (size_t)got, err));
	}
	return extractor_end_file(&extractor->sink, (uint64_t)st.st_size, err);
}

void extractor_drop_file(struct extractor *extractor)
{
	if (extractor_is_exact(extractor) && extractor->file.fd >= 0)
		unlinkat(extractor->dir, extractor->name, 0);
	pending_file_release(&extractor->file);
}
