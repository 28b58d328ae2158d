#include "fs/remove.h"

#include <fcntl.h>

#include "fs/walk.h"

/* Returns 1 if the entry is a directory that must be emptied first. */
static int remove_entry(int dir, const char *name, mode_t mode)
{
	if (unlinkat(dir, name, S_ISDIR(mode) ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT)
		return 0;
	/* A mount point gives EBUSY, and so is not entered. */
	if (errno != ENOTEMPTY && errno != EEXIST)
		return -1;
	/* Overlays leave a directory of mode 000, and programs leave read-only ones. */
	if ((mode & S_IRWXU) != S_IRWXU)
		TRY(fchmodat(dir, name, S_IRWXU, 0));
	return 1;
}

/* Returns whether anything was removed. It continues past entries that cannot be removed. */
static int remove_contents(int dir, const char *name)
{
	AUTO_WALK struct walk walk;
	struct walk_entry entry;
	int removed = 0;
	int cause = 0;
	int found;

	TRY(walk_start(&walk, dir, name));
	while ((found = walk_next(&walk, &entry)) > 0) {
		int status = -1;

		if (entry.event == WALK_ENTRY)
			status = remove_entry(entry.dir, entry.name, entry.st.st_mode);
		else if (entry.event == WALK_LEAVE)
			status = unlinkat(entry.dir, entry.name, AT_REMOVEDIR);
		if (status < 0 && errno != ENOTEMPTY && !cause)
			cause = entry.event == WALK_UNREADABLE ? entry.cause : errno;
		if (status <= 0)
			walk_skip(&walk);
		removed |= status == 0;
	}
	if (found < 0 || !cause)
		return found < 0 ? -1 : removed;
	errno = cause;
	return -1;
}

int remove_tree(int dir, const char *name)
{
	struct stat st;
	int status;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : -1;
	/* Some file systems skip entries of a directory that shrinks while it is read. */
	while ((status = remove_entry(dir, name, st.st_mode)) > 0) {
		status = remove_contents(dir, name);
		if (status == 0)
			return unlinkat(dir, name, AT_REMOVEDIR);
		if (status < 0)
			break;
	}
	return status;
}
