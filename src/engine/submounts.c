#include "engine/submounts.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/mount_table.h"
#include "fs/path.h"

static bool is_below(const char *path, const char *top)
{
	return strcmp(path, top) != 0 && path_is_within(path, top);
}

/* A chroot usually has the host's own file systems mounted at these paths. */
static bool is_runtime_path(const char *path)
{
	static const char *const directories[] = { "/proc", "/sys", "/dev", "/run" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (path_is_within(path, directories[i]))
			return true;
	return false;
}

static int add_mount(const struct mount *mount, const char *path, enum tree_kind kind,
		     struct submounts *found)
{
	struct stat st;
	bool is_hidden;

	if (fstatat(AT_FDCWD, mount->point, &st, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0)
		return errno == EACCES ? strlist_add(&found->hidden_directories, path) : -1;
	is_hidden = mount_is_kernel_interface(mount) ||
		    (kind == TREE_ROOT ? is_runtime_path(path) : !is_public_mode(st.st_mode));
	if (S_ISDIR(st.st_mode))
		return strlist_add(is_hidden ? &found->hidden_directories : &found->directories,
				   path);
	return strlist_add(is_hidden || !S_ISREG(st.st_mode) ? &found->hidden_files : &found->files,
			   path);
}

static int by_point(const void *a, const void *b)
{
	return strcmp(((const struct mount *)a)->point, ((const struct mount *)b)->point);
}

int submounts_find(const char *top, enum tree_kind kind, struct submounts *found)
{
	AUTO(mount_table_release) struct mount_table table = { 0 };
	size_t count = 0;

	TRY(mount_table_read(&table));
	for (size_t i = 0; i < table.count; i++)
		if (is_below(table.mounts[i].point, top) && !mount_is_hidden(&table.mounts[i]))
			table.mounts[count++] = table.mounts[i];
	if (count > 0)
		qsort(table.mounts, count, sizeof(*table.mounts), by_point);
	for (size_t i = 0; i < count; i++) {
		const char *path = table.mounts[i].point + strlen(top);

		if (!path_is_within_any(path, &found->hidden_directories))
			TRY(add_mount(&table.mounts[i], path, kind, found));
	}
	return 0;
}

void submounts_release(struct submounts *found)
{
	strlist_release(&found->directories);
	strlist_release(&found->files);
	strlist_release(&found->hidden_directories);
	strlist_release(&found->hidden_files);
}
