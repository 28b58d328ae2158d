#include "init/measure.h"

#include <fcntl.h>

#include "fs/path.h"
#include "fs/transfer/inode_table.h"
#include "fs/walk.h"

struct meter {
	struct inode_table tops;   /* of the paths so far */
	struct inode_table linked; /* the files with several hard links */
};

static void meter_release(struct meter *meter)
{
	inode_table_release(&meter->tops);
	inode_table_release(&meter->linked);
}

static int add_entry(struct meter *meter, const struct stat *st, struct tree_size *size)
{
	const uint64_t bytes = (uint64_t)st->st_blocks * S_BLKSIZE;
	const nlink_t links = S_ISDIR(st->st_mode) ? 1 : st->st_nlink;
	const int seen = links > 1 ? inode_table_add(&meter->linked, st, "") : 0;

	TRY(seen);
	size->bytes += seen == 0 ? bytes : 0;
	size->freed += (nlink_t)seen + 1 == links ? bytes : 0;
	return 0;
}

static int measure(struct meter *meter, int dir, const char *path, struct tree_size *size)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int status;

	TRY(fstatat(dir, path, &entry.st, AT_SYMLINK_NOFOLLOW));
	status = inode_table_add(&meter->tops, &entry.st, "");
	if (status != 0)
		return status;
	TRY(add_entry(meter, &entry.st, size));
	if (!S_ISDIR(entry.st.st_mode))
		return 0;
	TRY(walk_start(&walk, dir, path));
	while ((status = walk_next(&walk, &entry)) > 0) {
		if (entry.event != WALK_ENTRY)
			continue;
		if (inode_table_find(&meter->tops, &entry.st))
			walk_skip(&walk);
		else
			TRY(add_entry(meter, &entry.st, size));
	}
	return status;
}

int measure_trees(int dir, const struct strlist *paths, struct tree_sizes *sizes,
		  struct vitro_error *err)
{
	AUTO(meter_release) struct meter meter = { 0 };

	for (size_t i = 0; i < paths->count; i++) {
		struct tree_size *size = ARRAY_ADD(sizes->items, sizes->count);

		if (!size)
			return error_no_memory(err);
		/* A running sandbox may move a directory away from under the walk. */
		if (measure(&meter, dir, paths->items[i], size) < 0 && !is_inaccessible(errno) &&
		    errno != ESTALE)
			return error_from_errno(err, "cannot measure %s", paths->items[i]);
	}
	return 0;
}
