/*
 * A sandbox with a writable mount must not leave a setuid or setgid program on the host, and a
 * filter cannot see which file a chmod() is for. Those bits are harmless on a directory, and on the
 * sandbox's own files, which cannot be renamed or linked into another mount.
 */
#include <fcntl.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "init/supervisor/exec/drop_privileges.h"
#include "init/supervisor/notify/handlers.h"
#include "init/supervisor/notify/mount_origin.h"

int chmod_work(const struct supervisor *sup, struct task *task, const struct watched_call *call)
{
	AUTO_TASK_PATH struct task_path path = { .dir = -1 };
	struct credentials caller;
	AUTO_CLOSE int file = -1;
	struct stat st;

	if (call->path == NO_ARGUMENT)
		path.dir = task_open_fd(task, (int)task_argument(task, 0));
	else
		task_read_path(task, call->path, call->path > 0, &path);
	if (path.dir == -1)
		return errno == EACCES ? EPERM : errno;
	if (task_read_credentials(task, &caller) < 0 || assume_credentials(&caller) < 0)
		return EPERM;
	file = path.text[0] ? open_resolved(path.dir, path.text, O_PATH, RESOLVE_NO_MAGICLINKS)
			    : take_fd(&path.dir);
	if (file < 0 || fstat(file, &st) < 0)
		return errno;
	if (!S_ISDIR(st.st_mode) && mount_origin_of(sup, file) != ORIGIN_SANDBOX)
		return EPERM;
	return chmod(path_of_fd(file).text, (mode_t)task_argument(task, call->argument)) < 0 ? errno
											     : 0;
}
