/* Removes what an unfinished extraction has created. */
#include <fcntl.h>

#include "fs/transfer/extractor_internal.h"

#define MAX_CREATED_BYTES (256U << 20)

int extractor_note_entry(struct extractor *extractor, struct vitro_error *err)
{
	struct stat st;

	if (!extractor->options.undoes_failure ||
	    fstatat(extractor->dir, extractor->name, &st, AT_SYMLINK_NOFOLLOW) == 0 ||
	    errno != ENOENT)
		return 0;
	extractor->created_bytes += sizeof(char *) + extractor->path.size;
	if (extractor->created_bytes > MAX_CREATED_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE,
				 "the paths of the files for %s take more than %u MiB",
				 extractor->options.label, MAX_CREATED_BYTES >> 20);
	return strlist_add(&extractor->created, extractor->path.data) < 0 ? error_no_memory(err)
									  : 0;
}

/* This avoids remove_tree(), because a workload may be changing the tree. */
void extractor_undo(struct extractor *extractor)
{
	for (size_t i = extractor->created.count; i-- > 0;) {
		const char *name;
		const int dir = extractor_seek_parent(&extractor->cursor,
						      extractor->created.items[i], false, &name);

		if (dir >= 0 && unlinkat(dir, name, 0) < 0 && errno == EISDIR)
			unlinkat(dir, name, AT_REMOVEDIR);
	}
	strlist_release(&extractor->created);
}
