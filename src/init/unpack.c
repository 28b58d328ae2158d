#include "init/unpack.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/transfer/extractor.h"
#include "fs/transfer/fingerprint.h"
#include "fs/transfer/overlay.h"
#include "fs/transfer/stream.h"
#include "fs/walk.h"
#include "proto/image_limits.h"

/* The checksum detects accidents and is stored, so its key is fixed. */
static const struct fingerprint_key key = { { 0, 0 } };

static int hash_content(const struct walk_entry *entry, uint64_t *hash)
{
	if (S_ISREG(entry->st.st_mode)) {
		AUTO_CLOSE int fd =
			openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

		/* A file that belongs to an id which the caller no longer has counts as changed. */
		if (fd < 0)
			return errno == EACCES ? 0 : -1;
		return fingerprint_file(&key, fd, (uint64_t)entry->st.st_size, hash);
	}
	if (S_ISLNK(entry->st.st_mode)) {
		char target[PATH_MAX];
		const ssize_t size = readlinkat(entry->dir, entry->name, target, sizeof(target));

		if (size < 0)
			return -1;
		*hash = fingerprint_bytes(&key, 0, target, (size_t)size);
	}
	return 0;
}

static int add_entry(const struct walk_entry *entry, uint64_t *sum)
{
	const struct stat *st = &entry->st;
	const uint64_t metadata[] = { st->st_mode, st->st_uid, st->st_gid,
				      S_ISDIR(st->st_mode) ? 0 : (uint64_t)st->st_size };
	uint64_t hash = 0;

	TRY(hash_content(entry, &hash));
	hash = fingerprint_bytes(&key, hash, metadata, sizeof(metadata));
	*sum += fingerprint_bytes(&key, hash, entry->path, strlen(entry->path));
	return 0;
}

/* The hashes are summed, since the order of directory entries depends on the file system. */
int checksum_layer(int dir, struct vitro_error *err)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	/* A tree without the marks that its tar calls for does not match, and so is replaced. */
	uint64_t sum = is_implicit(dir);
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

/* As under containerd, a layer cannot change / itself, which its owner must be able to search. */
int finish_layer(int dir, struct vitro_error *err)
{
	if (fchownat(dir, ".", geteuid(), getegid(), 0) < 0 || fchmodat(dir, ".", 0755, 0) < 0)
		return error_from_errno(err, "cannot finish the layer");
	return checksum_layer(dir, err);
}

/* Records carry no extended attributes, so a layer cannot set overlay attributes. */
int unpack_layer(int dir, int pipe, struct vitro_error *err)
{
	struct extractor_options options = {
		.policy = EXTRACT_LAYER,
		.dir = dir,
		.label = "/",
		.marks_implicit = true,
		.max_bytes = IMAGE_MAX_BYTES,
		.max_entries = IMAGE_MAX_ENTRIES,
		.max_bytes_name = "the limit on a layer",
	};
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&options, &extractor, err));
	TRY(stream_read(pipe, -1, extractor, err));
	return finish_layer(dir, err);
}
