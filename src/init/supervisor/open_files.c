#include "init/supervisor/open_files.h"

#include <limits.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

static void visit_process(pid_t pid, open_file_visitor *visit, void *context)
{
	char path[32 + NAME_MAX];
	const struct dirent *entry;
	int length;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/cwd", pid);
	visit(path, context);
	length = snprintf(path, sizeof(path), "/proc/%d/fd/", pid);
	if (!(fds = opendir(path)))
		return;
	while ((entry = readdir(fds))) {
		snprintf(path + length, sizeof(path) - (size_t)length, "%s", entry->d_name);
		if (entry->d_name[0] != '.')
			visit(path, context);
	}
	closedir(fds);
}

/* In a container the supervisor may not trace, and sees only the files of its own user. */
static void visit_as_owner(pid_t pid, open_file_visitor *visit, void *context)
{
	char path[32];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (stat(path, &st) < 0)
		return;
	setfsgid(st.st_gid);
	setfsuid(st.st_uid);
	visit_process(pid, visit, context);
	setfsuid(geteuid());
	setfsgid(getegid());
	prctl(PR_SET_DUMPABLE, 0);
}

void open_files_visit(const struct supervisor *sup, open_file_visitor *visit, void *context)
{
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	const struct file_view *files = &sup->options.files;
	const bool is_container = files->layer_count > 0 && files->layers[0].is_merged;
	struct process process;

	while (process_scan_next(&scan, &process))
		(is_container ? visit_as_owner : visit_process)(process.task, visit, context);
}
