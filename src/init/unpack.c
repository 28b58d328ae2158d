#include "init/unpack.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fnv.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/stream.h"
#include "fs/walk.h"
#include "proto/image_limits.h"

static uint64_t hash_entry(const struct walk_entry *entry)
{
	const struct stat *st = &entry->st;
	const uint64_t facts[] = { st->st_mode, st->st_uid, st->st_gid,
				   S_ISDIR(st->st_mode) ? 0 : (uint64_t)st->st_size };

	return digest_add(digest_add(DIGEST_START, facts, sizeof(facts)), entry->path,
			  strlen(entry->path));
}

/* A sum, since the order of a directory's entries is the file system's own. */
int checksum_layer(int dir, struct vitro_error *err)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	uint64_t sum = 0;
	int found = walk_start(&walk, dir, ".");

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		/* What belongs to ids that the caller no longer has is as good as missing. */
		if (entry.event == WALK_ENTRY) {
			sum += hash_entry(&entry);
		} else if (entry.event == WALK_UNREADABLE && entry.cause != EACCES) {
			errno = entry.cause;
			found = -1;
		}
	}
	if (found < 0)
		return error_from_errno(err, "cannot read the layer");
	return (int)((sum ^ sum >> 32) & INT32_MAX);
}

/* Records carry no extended attributes, so a layer has no way to speak to the overlay itself. */
int unpack_layer(int dir, int pipe, struct vitro_error *err)
{
	struct placer_options options = {
		.policy = PLACE_LAYER,
		.dir = dir,
		.label = "/",
		.max_bytes = IMAGE_MAX_BYTES,
		.max_entries = IMAGE_MAX_ENTRIES,
		.max_bytes_name = "the limit on a layer",
	};
	AUTO_SINK struct sink *placer = NULL;

	TRY(placer_new(&options, &placer, err));
	TRY(stream_read(pipe, -1, placer, err));
	/* As under Docker, no layer has a say about / itself. Its owner must be able to look in. */
	if (fchownat(dir, ".", geteuid(), getegid(), 0) < 0 || fchmodat(dir, ".", 0755, 0) < 0)
		return error_from_errno(err, "cannot finish the layer");
	return checksum_layer(dir, err);
}
