/* Measures open files that have no name, whose space no directory walk can find. */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/buffer.h"
#include "init/supervisor/open_files.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

struct open_file {
	dev_t device;
	ino_t inode;
	uint64_t bytes;
	bool in_memory;
};

struct open_files {
	struct open_file *files;
	size_t count;
	struct statfs root;
	bool has_volumes;
};

static void check_fd(const char *link, void *context)
{
	struct open_files *open_files = context;
	char target[PATH_MAX + 16];
	ssize_t size = readlink(link, target, sizeof(target) - 1);
	struct open_file *file;
	struct statfs where;
	struct stat st;
	bool in_memory;

	/* The link comes first, so that files on a slow mount are not touched for nothing. */
	target[size < 0 ? 0 : size] = '\0';
	if ((size >= 0 && !strstr(target, " (deleted)")) || stat(link, &st) < 0 ||
	    !S_ISREG(st.st_mode) || st.st_nlink > 0 || statfs(link, &where) < 0)
		return;
	in_memory = open_files->has_volumes ? where.f_type == TMPFS_MAGIC
					    : where.f_type != open_files->root.f_type;
	/* A tmpfs counts its own unlinked files. */
	if (in_memory && strncmp(target, "/memfd:", strlen("/memfd:")) != 0)
		return;
	file = ARRAY_ADD(open_files->files, open_files->count);
	if (file)
		*file = (struct open_file){ st.st_dev, st.st_ino, (uint64_t)st.st_blocks * 512,
					    in_memory };
}

static int by_identity(const void *left, const void *right)
{
	const struct open_file *a = left;
	const struct open_file *b = right;

	if (a->device != b->device)
		return a->device < b->device ? -1 : 1;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

struct unlinked_usage measure_unlinked_files(const struct supervisor *sup)
{
	const struct file_view *files = &sup->options.files;
	const bool is_merged = files->layer_count > 0 && files->layers[0].is_merged;
	struct open_files open_files = { 0 };
	struct unlinked_usage total = { 0 };

	if (statfs("/", &open_files.root) < 0)
		return total;
	open_files.has_volumes = is_merged && files->layer_count > 1;
	open_files_visit(sup, check_fd, &open_files);
	if (!open_files.files)
		return total;
	qsort(open_files.files, open_files.count, sizeof(*open_files.files), by_identity);
	for (size_t i = 0; i < open_files.count; i++) {
		const struct open_file *file = &open_files.files[i];

		if (i == 0 || by_identity(file - 1, file) != 0)
			*(file->in_memory ? &total.in_memory : &total.on_disk) += file->bytes;
	}
	free(open_files.files);
	return total;
}
