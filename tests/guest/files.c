/* Calls on files that BusyBox either lacks, or makes with a fallback that would hide a failure. */
#include "guest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_MIB 256

int guest_rename(char **args)
{
	const int status =
		args[2] ? renameat2(AT_FDCWD, args[0], AT_FDCWD, args[1], RENAME_EXCHANGE)
			: rename(args[0], args[1]);

	return status < 0 ? report_errno("rename") : 0;
}

/* The file is created read-only, as Git and linkers create theirs. */
int guest_fallocate(char **args)
{
	const long pieces = args[2] ? parse_number(args[2], 4096) : 1;
	const off_t size = (parse_number(args[1], MOST_MIB) << 20) / pieces;
	const int fd = open(args[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0444);

	if (fd < 0)
		return report_errno("open");
	for (long i = 0; i < pieces; i++)
		if (fallocate(fd, 0, i * size, size) < 0)
			return report_errno("fallocate");
	return 0;
}

/* No call after the first needs more space. A file system may lack a mode, so only ENOSPC counts.
 */
int guest_fallocate_modes(char **args)
{
	static const int modes[] = { FALLOC_FL_KEEP_SIZE, FALLOC_FL_KEEP_SIZE, 0,
				     FALLOC_FL_INSERT_RANGE, FALLOC_FL_INSERT_RANGE };
	const off_t size = parse_number(args[1], MOST_MIB) << 20;
	const int fd = open(args[0], O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	if (fd < 0)
		return report_errno("open");
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (fallocate(fd, modes[i], 0, size) < 0 && errno == ENOSPC)
			return report_errno("fallocate");
	if (fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, 0, 2 * size) < 0 && errno == ENOSPC)
		return report_errno("fallocate");
	return 0;
}

int guest_memfd(char **args)
{
	const off_t size = parse_number(args[0], 4096) << 30;
	const int fd = memfd_create("sparse", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, size) < 0 || pwrite(fd, "x", 1, size - 1) != 1)
		return report_errno("memfd");
	return 0;
}

/* Prints each entry whose device or inode number is not what its directory says. */
int guest_inodes(char **args)
{
	for (; *args; args++) {
		DIR *dir = opendir(*args);
		const struct dirent *entry;
		struct stat top, st;

		if (!dir || fstat(dirfd(dir), &top) < 0)
			return report_errno("opendir");
		while ((entry = readdir(dir)))
			if (entry->d_name[0] != '.' &&
			    (fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
			     st.st_ino != entry->d_ino || st.st_dev != top.st_dev))
				printf("%s/%s\n", *args, entry->d_name);
		closedir(dir);
	}
	return 0;
}
