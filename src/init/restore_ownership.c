#include "init/restore_ownership.h"

#include <fcntl.h>

#include "base/clock.h"
#include "fs/path.h"
#include "fs/walk.h"

#define UNMAPPED_ID 65534

static void restore_file(int dir, const char *name, const struct stat *st,
			 const struct ownership *ownership)
{
	bool is_setuid = S_ISREG(st->st_mode) && (st->st_mode & (S_ISUID | S_ISGID));
	bool has_wrong_owner = (ownership->takes_files && st->st_uid != ownership->uid) ||
			       (ownership->takes_groups && st->st_gid != ownership->gid &&
				st->st_gid != UNMAPPED_ID);
	AUTO_CLOSE int file = -1;

	if ((!is_setuid && !has_wrong_owner) || is_earlier(st->st_ctim, ownership->since))
		return;
	/* Another sandbox may be at work in the same directory, so no symbolic link is followed. */
	file = open_resolved(dir, name, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
	if (file >= 0 && is_setuid)
		chmod(path_of_fd(file).text, st->st_mode & 0777);
	/*
	 * For an ordinary user this fails, as it should, unless the owner is one of their subuids.
	 */
	if (file >= 0 && has_wrong_owner &&
	    fchownat(file, "", ownership->uid, ownership->gid, AT_EMPTY_PATH) < 0)
		return;
}

void restore_ownership(const char *path, const struct ownership *ownership)
{
	AUTO_CLOSE int top = open_resolved(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (top < 0 || fstat(top, &entry.st) < 0)
		return;
	restore_file(AT_FDCWD, path, &entry.st, ownership);
	if (walk_start(&walk, top, ".") < 0)
		return;
	while (walk_next(&walk, &entry) > 0)
		if (entry.event == WALK_ENTRY)
			restore_file(entry.dir, entry.name, &entry.st, ownership);
}
