/* Files that were unlinked, or never linked, take space that no walk of a directory finds. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/buffer.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

struct found {
	dev_t device;
	ino_t inode;
	uint64_t bytes;
	bool in_memory;
};

struct findings {
	struct found *files;
	size_t count;
	struct statfs root;
	bool has_volumes;
};

static void look_at(const char *link, struct findings *findings)
{
	char target[PATH_MAX + 16];
	ssize_t size = readlink(link, target, sizeof(target) - 1);
	struct found *file;
	struct statfs where;
	struct stat st;
	bool in_memory;

	/* The link comes first, so that files on a slow mount are not touched for nothing. */
	target[size < 0 ? 0 : size] = '\0';
	if ((size >= 0 && !strstr(target, " (deleted)")) || stat(link, &st) < 0 ||
	    !S_ISREG(st.st_mode) || st.st_nlink > 0 || statfs(link, &where) < 0)
		return;
	in_memory = findings->has_volumes ? where.f_type == TMPFS_MAGIC
					  : where.f_type != findings->root.f_type;
	/* A tmpfs counts its own unlinked files. */
	if (in_memory && strncmp(target, "/memfd:", strlen("/memfd:")) != 0)
		return;
	file = ARRAY_ADD(findings->files, findings->count);
	if (file)
		*file = (struct found){ st.st_dev, st.st_ino, (uint64_t)st.st_blocks * 512,
					in_memory };
}

static void look_in(pid_t pid, struct findings *findings)
{
	char path[32 + NAME_MAX];
	int length = snprintf(path, sizeof(path), "/proc/%d/fd/", pid);
	DIR *fds = opendir(path);
	const struct dirent *entry;

	if (!fds)
		return;
	while ((entry = readdir(fds))) {
		snprintf(path + length, sizeof(path) - (size_t)length, "%s", entry->d_name);
		if (entry->d_name[0] != '.')
			look_at(path, findings);
	}
	closedir(fds);
}

/* In a container the supervisor may not trace, and sees only the files of its own user. */
static void look_in_as_owner(pid_t pid, struct findings *findings)
{
	char path[32];
	struct stat st;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if (stat(path, &st) < 0)
		return;
	setfsgid(st.st_gid);
	setfsuid(st.st_uid);
	look_in(pid, findings);
	setfsuid(geteuid());
	setfsgid(getegid());
	prctl(PR_SET_DUMPABLE, 0);
}

static int by_identity(const void *left, const void *right)
{
	const struct found *a = left;
	const struct found *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

struct nameless measure_nameless_files(const struct supervisor *sup)
{
	AUTO_CENSUS struct census census = census_begin(sup);
	const struct file_view *files = &sup->premises.files;
	const bool is_merged = files->layer_count > 0 && files->layers[0].is_merged;
	struct findings findings = { 0 };
	struct nameless total = { 0 };
	struct process process;

	if (statfs("/", &findings.root) < 0)
		return total;
	findings.has_volumes = is_merged && files->layer_count > 1;
	while (census_next(&census, &process))
		(is_merged ? look_in_as_owner : look_in)(process.task, &findings);
	if (!findings.files)
		return total;
	qsort(findings.files, findings.count, sizeof(*findings.files), by_identity);
	for (size_t i = 0; i < findings.count; i++) {
		const struct found *file = &findings.files[i];

		if (i == 0 || by_identity(file - 1, file) != 0)
			*(file->in_memory ? &total.in_memory : &total.on_disk) += file->bytes;
	}
	free(findings.files);
	return total;
}
