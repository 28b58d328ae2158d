#include "init/native/reclaim.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "base/path.h"
#include "base/walk.h"

static void reclaim(const struct plan *plan, int dir, const char *name, const struct stat *st,
		    struct timespec since)
{
	bool is_setuid = S_ISREG(st->st_mode) && (st->st_mode & (S_ISUID | S_ISGID));
	bool is_astray =
		plan->ids.users.program && (st->st_uid != getuid() || st->st_gid != getgid());
	AUTO_CLOSE int file = -1;

	if ((!is_setuid && !is_astray) || st->st_ctim.tv_sec < since.tv_sec ||
	    (st->st_ctim.tv_sec == since.tv_sec && st->st_ctim.tv_nsec < since.tv_nsec))
		return;
	/* Another sandbox may be at work in the same folder, so no link is followed. */
	file = open_resolved(dir, name, O_PATH | O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
	if (file >= 0 && is_setuid)
		chmod(path_of_fd(file).text, st->st_mode & 0777);
	/* This fails, as it should, for an owner that is not one of the caller's own ids. */
	if (file >= 0 && is_astray && fchownat(file, "", getuid(), getgid(), AT_EMPTY_PATH) < 0)
		return;
}

static void reclaim_tree(const struct plan *plan, const char *path, struct timespec since)
{
	AUTO_CLOSE int top = open_resolved(AT_FDCWD, path, O_PATH, RESOLVE_NO_SYMLINKS);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (top < 0 || fstat(top, &entry.st) < 0)
		return;
	reclaim(plan, AT_FDCWD, path, &entry.st, since);
	if (walk_start(&walk, top, ".") < 0)
		return;
	while (walk_next(&walk, &entry) > 0)
		if (entry.event == WALK_ENTRY)
			reclaim(plan, entry.dir, entry.name, &entry.st, since);
}

void reclaim_shared_folders(const struct plan *plan, struct timespec since)
{
	for (size_t i = 0; i < plan->native.mount_count; i++) {
		const struct plan_mount *mount = &plan->native.mounts[i];

		if (mount->kind == MOUNT_SHARED && !(mount->attributes & MOUNT_ATTR_RDONLY))
			reclaim_tree(plan, mount->source, since);
	}
}
