#include "init/snapshot_tasks.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"
#include "fs/transfer/stream.h"
#include "fs/walk.h"

/*
 * One syncfs() costs less than an fsync() of each file, but it also waits for every other writer.
 * So a small layer is synced file by file while the machine has much to write.
 */
#define FEW_ENTRIES 200
#define MUCH_DIRTY_KIB (16 << 10)

static int add_source(int source, bool is_pipe, int root, struct vitro_error *err)
{
	const struct extractor_options to = {
		.policy = EXTRACT_STACKED, .dir = root, .label = "/", .keeps_xattrs = true
	};
	const struct sender_options from = { .label = "/", .layer = true, .keeps_xattrs = true };
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&to, &extractor, err));
	return is_pipe ? stream_read(source, -1, extractor, err)
		       : sender_run(source, ".", &from, extractor, err);
}

struct tally {
	size_t entries;
	uint64_t blocks;
};

/* The first pass starts all writes, so that the second waits for them together. */
static int flush_entry(const struct walk_entry *entry, bool waits)
{
	AUTO_CLOSE int fd = -1;

	if (!S_ISREG(entry->st.st_mode) && !S_ISDIR(entry->st.st_mode))
		return 0;
	TRY(fd = openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
	if (!waits)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return waits ? fsync(fd) : 0;
}

static int flush_tree(int root, bool waits, struct tally *tally)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	*tally = (struct tally){ 0 };
	TRY(walk_start(&walk, root, "."));
	while ((found = walk_next(&walk, &entry)) > 0) {
		if (entry.event != WALK_ENTRY)
			continue;
		tally->blocks += (uint64_t)entry.st.st_blocks /
				 (S_ISDIR(entry.st.st_mode) ? 1 : entry.st.st_nlink);
		if (++tally->entries <= FEW_ENTRIES)
			TRY(flush_entry(&entry, waits));
	}
	return found;
}

static int sync_layer(int root, struct tally *tally)
{
	TRY(flush_tree(root, false, tally));
	if (tally->entries > FEW_ENTRIES ||
	    read_number(AT_FDCWD, "/proc/meminfo", "Dirty:") < MUCH_DIRTY_KIB)
		return syncfs(root);
	TRY(flush_tree(root, true, tally));
	return fsync(root);
}

int write_snapshot_layer(int root, struct vitro_error *err)
{
	struct tally tally;
	struct stat st;

	/* The descriptor after the last source is this program's file. */
	for (int source = root + 1; fstat(source, &st) == 0 && !S_ISREG(st.st_mode); source++)
		TRY(add_source(source, S_ISFIFO(st.st_mode), root, err));
	if (sync_layer(root, &tally) < 0)
		return error_from_errno(err, "cannot write the snapshot");
	return tally.blocks / 2 < INT32_MAX ? (int)(tally.blocks / 2) : INT32_MAX;
}

int move_uppers(int sandbox_dir, int scratch_dir, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };
	int status = directory_entries(sandbox_dir, ".", &names);

	for (size_t i = 0; i < names.count && status == 0; i++) {
		const char *name = names.items[i];

		if (starts_with(name, "upper") || starts_with(name, "work"))
			status = renameat(sandbox_dir, name, scratch_dir, name);
	}
	return status < 0 ? error_from_errno(err, "cannot discard the sandbox's files") : 0;
}
