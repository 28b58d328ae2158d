#include "init/unpack.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fnv.h"
#include "fs/transfer/checksum.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/stream.h"
#include "fs/walk.h"
#include "proto/image_limits.h"

static int checksum_file(const struct walk_entry *entry, struct checksum *checksum)
{
	AUTO_CLOSE int fd = openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	char block[64U << 10];
	off_t at = 0;

	/* A file that belongs to an id which the caller no longer has counts as changed. */
	if (fd < 0)
		return errno == EACCES ? 0 : -1;
	while (at < entry->st.st_size && (at = lseek(fd, at, SEEK_DATA)) >= 0) {
		const ssize_t got = pread(fd, block, sizeof(block), at);

		if (got <= 0)
			return (int)got;
		checksum_add(checksum, (uint64_t)at, block, (size_t)got);
		at += got;
	}
	return at >= 0 || errno == ENXIO ? 0 : -1;
}

static int add_entry(const struct walk_entry *entry, uint64_t *sum)
{
	const struct stat *st = &entry->st;
	const uint64_t length = S_ISDIR(st->st_mode) ? 0 : (uint64_t)st->st_size;
	const uint64_t metadata[] = { st->st_mode, st->st_uid, st->st_gid, length };
	struct checksum content = { 0 };
	uint64_t digest;

	if (S_ISREG(st->st_mode)) {
		TRY(checksum_file(entry, &content));
	} else if (S_ISLNK(st->st_mode)) {
		char target[PATH_MAX];
		const ssize_t size = readlinkat(entry->dir, entry->name, target, sizeof(target));

		if (size < 0)
			return -1;
		checksum_add(&content, 0, target, (size_t)size);
	}
	/* The metadata counts as bytes that follow the content. */
	checksum_add(&content, length, metadata, sizeof(metadata));
	digest = digest_add(DIGEST_START, &content, sizeof(content));
	*sum += digest_add(digest, entry->path, strlen(entry->path));
	return 0;
}

/* The hashes are summed, since the order of directory entries depends on the file system. */
int checksum_layer(int dir, struct vitro_error *err)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	uint64_t sum = 0;
	int found = walk_start(&walk, dir, ".");

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		/* Files owned by IDs that the caller no longer has count as missing. */
		if (entry.event == WALK_ENTRY) {
			found = add_entry(&entry, &sum);
		} else if (entry.event == WALK_UNREADABLE && entry.cause != EACCES) {
			errno = entry.cause;
			found = -1;
		}
	}
	if (found < 0)
		return error_from_errno(err, "cannot read the layer");
	return (int)((sum ^ sum >> 32) & INT32_MAX);
}

/* Records carry no extended attributes, so a layer cannot set overlay attributes. */
int unpack_layer(int dir, int pipe, struct vitro_error *err)
{
	struct extractor_options options = {
		.policy = EXTRACT_LAYER,
		.dir = dir,
		.label = "/",
		.max_bytes = IMAGE_MAX_BYTES,
		.max_entries = IMAGE_MAX_ENTRIES,
		.max_bytes_name = "the limit on a layer",
	};
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&options, &extractor, err));
	TRY(stream_read(pipe, -1, extractor, err));
	/*
	 * As under Docker, a layer cannot change / itself, which its owner must be able to search.
	 */
	if (fchownat(dir, ".", geteuid(), getegid(), 0) < 0 || fchmodat(dir, ".", 0755, 0) < 0)
		return error_from_errno(err, "cannot finish the layer");
	return checksum_layer(dir, err);
}
