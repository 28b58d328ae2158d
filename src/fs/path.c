#include "fs/path.h"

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

bool path_is_within_any(const char *path, const struct strlist *dirs)
{
	for (size_t i = 0; i < dirs->count; i++)
		if (path_is_within(path, dirs->items[i]))
			return true;
	return false;
}

const char *path_last_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static bool is_own_root(int dir)
{
	struct stat root;
	struct stat st;

	return stat("/", &root) == 0 && fstat(dir, &st) == 0 && is_same_file(&st, &root);
}

static int open_without_symlinks(int dir, const char *path, int flags, bool is_beneath)
{
	AUTO_FREE char *copy = strdup(path);
	AUTO_CLOSE int at = -1;

	errno = EXDEV;
	if (!copy || (is_beneath && path[0] == '/'))
		return -1;
	at = openat(dir, path[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	for (char *rest = copy; at >= 0 && rest;) {
		AUTO_CLOSE int parent = take_fd(&at);
		const char *name = strsep(&rest, "/");

		errno = EXDEV;
		if (!is_beneath || strcmp(name, "..") != 0)
			at = openat(parent, name[0] ? name : ".",
				    (rest ? O_PATH | O_DIRECTORY : flags) | O_NOFOLLOW | O_CLOEXEC,
				    0644);
	}
	return take_fd(&at);
}

/* gVisor has no openat2(). This covers what a supervisor needs, whose root is the sandbox's. */
static int open_without_openat2(int dir, const char *path, int flags, unsigned resolve)
{
	if (resolve & RESOLVE_NO_SYMLINKS)
		return open_without_symlinks(dir, path, flags,
					     resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT));
	if ((resolve & RESOLVE_IN_ROOT) && is_own_root(dir))
		return openat(dir, path, flags | O_CLOEXEC, 0644);
	errno = ENOSYS;
	return -1;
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
	return fd < 0 && errno == ENOSYS ? open_without_openat2(dir, path, flags, resolve)
					 : (int)fd;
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
	const int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
	struct statx above;
	struct statx stx;

	if (statx(dir, name, flags, 0, &stx) < 0)
		return false;
	if (stx.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)
		return stx.stx_attributes & STATX_ATTR_MOUNT_ROOT;
	/* gVisor lacks STATX_ATTR_MOUNT_ROOT, but gives each mount its own device number. */
	return statx(dir,
		     !name[0] && S_ISDIR(stx.stx_mode) ? ".."
		     : name[0]			       ? ""
						       : "/",
		     flags, 0, &above) == 0 &&
	       (above.stx_dev_major != stx.stx_dev_major ||
		above.stx_dev_minor != stx.stx_dev_minor);
}

bool is_public_mode(mode_t mode)
{
	return (mode & S_IROTH) && (!S_ISDIR(mode) || (mode & S_IXOTH));
}

bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_inaccessible(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP || cause == EACCES;
}
