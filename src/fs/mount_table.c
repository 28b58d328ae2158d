#include "fs/mount_table.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/io.h"
#include "data/fs/kernel_file_systems.list.h"

#define MAX_TABLE_SIZE (64U << 20)

/* The kernel writes space, tab, newline and backslash as a backslash and three octal digits. */
static const char *unescape(char *path)
{
	char *to = path;

	for (const char *from = path; *from; from++) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to++ = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + from[3] - '0');
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = '\0';
	return path;
}

static int parse_line(char *line, struct mount *mount)
{
	enum { ID, PARENT, DEVICE, SOURCE, POINT, OPTIONS, FIELD_COUNT };
	char *type = strstr(line, " - ");
	char *field[FIELD_COUNT];

	errno = EBADMSG;
	for (int i = 0; i < FIELD_COUNT; i++)
		if (!(field[i] = strsep(&line, " ")))
			return -1;
	if (!type)
		return -1;
	type += strlen(" - ");
	*mount = (struct mount){ strtoull(field[ID], NULL, 10),
				 field[DEVICE],
				 unescape(field[SOURCE]),
				 unescape(field[POINT]),
				 strsep(&type, " "),
				 strncmp(field[OPTIONS], "ro", 2) == 0 };
	return 0;
}

int mount_table_parse(struct mount_table *table)
{
	char *rest = table->text.data;

	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		struct mount *mount = ARRAY_ADD(table->mounts, table->count);

		if (!mount || parse_line(line, mount) < 0)
			return -1;
	}
	return 0;
}

int mount_table_read(struct mount_table *table)
{
	TRY(read_file(AT_FDCWD, "/proc/self/mountinfo", MAX_TABLE_SIZE, &table->text));
	TRY(mount_table_parse(table));
	errno = ENODATA;
	return table->count > 0 ? 0 : -1;
}

const struct mount *mount_table_root(const struct mount_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		if (strcmp(table->mounts[i].point, "/") == 0)
			return &table->mounts[i];
	errno = ENOENT;
	return NULL;
}

int mount_id_of(int fd, uint64_t *id)
{
	struct statx st;

	TRY(statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &st));
	*id = st.stx_mnt_id;
	errno = ENOSYS;
	return st.stx_mask & STATX_MNT_ID ? 0 : -1;
}

bool mount_is_hidden(const struct mount *mount)
{
	struct statx top;

	if (statx(AT_FDCWD, mount->point, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_MNT_ID,
		  &top) < 0)
		return errno == ENOENT || errno == ENOTDIR;
	return (top.stx_mask & STATX_MNT_ID) && top.stx_mnt_id != mount->id;
}

bool mount_is_kernel_interface(const struct mount *mount)
{
	static const char *const types[] = { DATA_KERNEL_FILE_SYSTEMS };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strcmp(mount->type, types[i]) == 0)
			return true;
	return false;
}

bool is_kernel_interface(int dir, const char *name)
{
	AUTO_CLOSE int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statfs fs;

	return fd >= 0 && fstatfs(fd, &fs) == 0 &&
	       (fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
		fs.f_type == CGROUP_SUPER_MAGIC || fs.f_type == CGROUP2_SUPER_MAGIC);
}

void mount_table_release(struct mount_table *table)
{
	free(table->mounts);
	buffer_release(&table->text);
}

bool is_on_overlay(int fd)
{
	struct statfs fs;

	return fstatfs(fd, &fs) == 0 && fs.f_type == OVERLAYFS_SUPER_MAGIC;
}
