/*
 * Overlayfs refuses with EXDEV to rename a directory that is in a lower layer, unless the machine's
 * root has mounted it with redirect_dir. So such a directory is first replaced with an equal one in
 * the upper layer. The call then always continues: the kernel makes it, and checks it as usual.
 *
 * One worker copies the files up, which is slow but changes nothing that a program can see. A
 * second replaces the directories while the workload is frozen, so that no program finds the tree
 * in part.
 */
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/missing.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "init/supervisor/exec/drop_privileges.h"
#include "init/supervisor/files/copy_up.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/notify/mount_origin.h"
#include "init/supervisor/open_files.h"
#include "init/supervisor/state.h"

enum side { OLD, NEW };

/* One of the call's two paths. */
struct operand {
	int parent;
	char name[NAME_MAX + 1];
};

static void operand_close(struct operand *operand)
{
	close_fd(&operand->parent);
}

static int operand_open(struct task *task, const struct watched_call *call, enum side side,
			struct operand *operand)
{
	const bool has_dir = call->path > 0;
	AUTO_TASK_PATH struct task_path path = { .dir = -1 };
	char copy[sizeof(path.text)];
	const char *name;

	TRY(task_read_path(task, call->path + (int)side * (has_dir ? 2 : 1), has_dir, &path));
	name = basename(memcpy(copy, path.text, strlen(path.text) + 1));
	if (strlen(name) > NAME_MAX || strcmp(name, "/") == 0 || strcmp(name, ".") == 0 ||
	    strcmp(name, "..") == 0)
		return -1;
	stpcpy(operand->name, name);
	return operand->parent = open_resolved(path.dir, dirname(path.text), O_PATH | O_DIRECTORY,
					       RESOLVE_NO_MAGICLINKS);
}

/* A directory that is in several layers has a link count of 1. On Btrfs, so has every other. */
static bool may_be_lower(const struct supervisor *sup, const struct operand *operand)
{
	struct statx st;
	struct statfs fs;

	if (statx(operand->parent, operand->name, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC,
		  STATX_TYPE | STATX_NLINK | STATX_BTIME, &st) < 0 ||
	    !S_ISDIR(st.stx_mode))
		return false;
	if (st.stx_nlink > 1 && (st.stx_mask & STATX_BTIME) &&
	    is_earlier(sup->created,
		       (struct timespec){ st.stx_btime.tv_sec, st.stx_btime.tv_nsec }))
		return false;
	return mount_origin_of(sup, operand->parent) == ORIGIN_SANDBOX &&
	       fstatfs(operand->parent, &fs) == 0 &&
	       (fs.f_type == OVERLAYFS_SUPER_MAGIC || fs.f_type == FUSE_SUPER_MAGIC);
}

static bool is_exchange(const struct task *task)
{
	return task->notification->data.nr == SYS_renameat2 &&
	       (task_argument(task, 4) & RENAME_EXCHANGE);
}

int rename_decide(const struct supervisor *sup, struct task *task, const struct watched_call *call)
{
	for (enum side side = OLD; side <= (is_exchange(task) ? NEW : OLD); side++) {
		AUTO(operand_close) struct operand operand = { .parent = -1 };

		if (operand_open(task, call, side, &operand) >= 0 && may_be_lower(sup, &operand))
			return CALL_NEEDS_WORKER;
	}
	return CALL_CONTINUES;
}

static int find_path(const struct operand *operand, char path[PATH_MAX])
{
	AUTO_CLOSE int dir =
		openat(operand->parent, operand->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	const ssize_t size = readlink(path_of_fd(dir).text, path, PATH_MAX - 1);

	if (size >= 0)
		path[size] = '\0';
	return size < 0 ? -1 : 0;
}

struct holder_search {
	char path[PATH_MAX];
	bool is_found;
};

static void check_holder(const char *link, void *context)
{
	struct holder_search *search = context;
	char target[PATH_MAX] = "";
	struct stat st;

	if (readlink(link, target, sizeof(target) - 1) > 0 &&
	    path_is_within(target, search->path) && stat(link, &st) == 0 && S_ISDIR(st.st_mode))
		search->is_found = true;
}

/* A process that works in the tree, or has one of its directories open, would lose it. */
static bool is_in_use(const struct supervisor *sup, const struct operand *operand)
{
	struct holder_search search = { 0 };

	if (find_path(operand, search.path) < 0)
		return true;
	open_files_visit(sup, check_holder, &search);
	return search.is_found;
}

/* Files that are the sandbox's own, such as a snapshot's, count once whichever layer has them. */
static bool has_room_to_copy(struct supervisor *sup, const struct operand *operand, uint64_t bytes)
{
	char path[PATH_MAX];
	uint64_t own;

	if (disk_has_room(sup, bytes))
		return true;
	own = find_path(operand, path) < 0 ? 0 : disk_used_in(sup, path, sup->created);
	return own >= bytes || disk_has_room(sup, bytes - own);
}

static int make_movable(struct supervisor *sup, const struct credentials *caller,
			const struct operand *operand)
{
	uint64_t bytes;

	if (!may_be_lower(sup, operand) || assume_credentials(caller) < 0 ||
	    !directory_needs_copy_up(operand->parent, operand->name) || resume_credentials() < 0 ||
	    is_in_use(sup, operand) ||
	    directory_measure(operand->parent, operand->name, sup->created, &bytes) < 0)
		return CALL_CONTINUES;
	if (!has_room_to_copy(sup, operand, bytes))
		return CALL_OVER_DISK_LIMIT;
	if (sup->freeze.is_held
		    ? directory_copy_up(operand->parent, operand->name, sup->deferred.copy_up,
					is_kept(sup->settings) && sup->options.is_confining) < 0
		    : directory_copy_up_files(operand->parent, operand->name) < 0)
		return errno == ENOSPC ? ENOSPC : CALL_CONTINUES;
	return sup->freeze.is_held ? CALL_CONTINUES : CALL_NEEDS_FREEZE;
}

int rename_work(struct supervisor *sup, struct task *task, const struct watched_call *call)
{
	AUTO(operand_close) struct operand old = { .parent = -1 }, new = { .parent = -1 };
	uint64_t old_mount, new_mount;
	struct credentials caller;
	int result, second;

	if (operand_open(task, call, OLD, &old) < 0 || operand_open(task, call, NEW, &new) < 0 ||
	    mount_id_of(old.parent, &old_mount) < 0 || mount_id_of(new.parent, &new_mount) < 0 ||
	    old_mount != new_mount || task_read_credentials(task, &caller) < 0)
		return CALL_CONTINUES;
	result = make_movable(sup, &caller, &old);
	if (!is_exchange(task) || (result != CALL_CONTINUES && result != CALL_NEEDS_FREEZE))
		return result;
	second = make_movable(sup, &caller, &new);
	return second == CALL_CONTINUES ? result : second;
}
