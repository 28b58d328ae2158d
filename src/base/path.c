#include "base/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/buffer.h"

char *path_clean(const char *base, const char *path)
{
	char *text = format_text("/%s/%s", path[0] == '/' ? "" : base, path);
	size_t size = 0;

	if (!text)
		return NULL;
	for (const char *name = text; *(name += strspn(name, "/"));) {
		size_t length = strcspn(name, "/");

		if (length == 2 && name[0] == '.' && name[1] == '.') {
			while (size > 0 && text[--size] != '/')
				continue;
		} else if (length != 1 || name[0] != '.') {
			text[size++] = '/';
			memmove(text + size, name, length);
			size += length;
		}
		name += length;
	}
	text[size > 0 ? size : 1] = '\0';
	return text;
}

bool path_is_within(const char *path, const char *dir)
{
	size_t length = strcmp(dir, "/") == 0 ? 0 : strlen(dir);

	return strncmp(path, dir, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

const char *path_last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

int open_resolved(int dir, const char *path, int flags, unsigned resolve)
{
	struct open_how how = {
		.flags = (unsigned)flags | O_CLOEXEC,
		.mode = flags & O_CREAT ? 0644 : 0,
		.resolve = resolve,
	};
	long fd = -1;

	/* EAGAIN: a rename or a mount anywhere on the machine raced with a "..". */
	for (int tries = 0; tries < 128; tries++) {
		fd = syscall(SYS_openat2, dir, path, &how, sizeof(how));
		if (fd >= 0 || (errno != EAGAIN && errno != EINTR))
			break;
	}
	return (int)fd;
}

int open_in_root(int root, const char *path, int flags)
{
	return open_resolved(root, path, flags, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

int make_dirs_in_root(int root, const char *path, mode_t mode)
{
	AUTO_CLOSE int dir = open_in_root(root, path, O_PATH | O_DIRECTORY);
	AUTO_FREE char *prefix = NULL;

	if (dir >= 0 || errno != ENOENT)
		return take_fd(&dir);
	prefix = strdup(path);
	if (!prefix)
		return -1;
	dir = open_in_root(root, "/", O_PATH | O_DIRECTORY);
	for (char *name = prefix; dir >= 0 && *(name += strspn(name, "/"));) {
		AUTO_CLOSE int parent = take_fd(&dir);
		char *end = strchrnul(name, '/');
		char separator = *end;

		*end = '\0';
		dir = open_in_root(root, prefix, O_PATH | O_DIRECTORY);
		if (dir < 0 && errno == ENOENT &&
		    (mkdirat(parent, name, mode) == 0 || errno == EEXIST))
			dir = open_in_root(root, prefix, O_PATH | O_DIRECTORY);
		*end = separator;
		name = end;
	}
	return take_fd(&dir);
}

bool is_mount(int dir, const char *name)
{
	struct statx stx;

	return statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, 0, &stx) == 0 &&
	       (stx.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

struct fd_path path_of_fd(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}
