/*
 * The kernel would resolve /proc/self to the supervisor, and follow the links in /proc out of the
 * sandbox. So it gets only paths without links, and any link is read here as text.
 */
#include "init/supervisor/observe/resolve.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/text/affix.h"
#include "base/text/slice.h"
#include "fs/path.h"

/* As in the kernel. */
#define MAX_LINKS 40
#define WALK_MAX (3 * PATH_MAX)

static bool read_link(const char *path, char link[PATH_MAX])
{
	const ssize_t size = readlink(path, link, PATH_MAX - 1);

	link[size < 0 ? 0 : size] = '\0';
	return size > 0;
}

bool read_fd_link(pid_t thread, int fd, char link[PATH_MAX])
{
	char path[48];

	snprintf(path, sizeof(path), fd == AT_FDCWD ? "/proc/%d/cwd" : "/proc/%d/fd/%d", thread,
		 fd);
	return read_link(path, link);
}

/* Applies one component to `path`, in which the root is empty. */
static bool append_name(char path[PATH_MAX], struct slice name)
{
	const size_t size = strlen(path);

	if (slice_is(name, "..") && size > 0)
		*strrchr(path, '/') = '\0';
	if (name.size == 0 || slice_is(name, ".") || slice_is(name, ".."))
		return true;
	if (size + name.size + 2 > PATH_MAX)
		return false;
	path[size] = '/';
	*(char *)mempcpy(path + size + 1, name.at, name.size) = '\0';
	return true;
}

static bool finish(struct resolved *file)
{
	if (!file->path[0])
		stpcpy(file->path, "/");
	return true;
}

static bool is_nameless(const char *link)
{
	return link[0] != '/' || ends_with(link, " (deleted)");
}

/* Takes three calls for most paths. Returns 1 if it is resolved, and -1 if it has a link. */
static int resolve_without_links(char *whole, bool follows, struct resolved *file)
{
	char *slash = strrchr(whole, '/');
	AUTO_CLOSE int parent = -1;

	*slash = '\0';
	parent = open_resolved(AT_FDCWD, *whole ? whole : "/", O_PATH | O_DIRECTORY,
			       RESOLVE_NO_SYMLINKS);
	*slash = '/';
	if (parent < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	file->exists =
		fstatat(parent, slash + 1, &file->st, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
	if (file->exists && follows && S_ISLNK(file->st.st_mode))
		return -1;
	file->path[0] = '\0';
	for (struct slice rest = slice_of(whole); rest.size > 0;)
		if (!append_name(file->path, slice_split(&rest, '/')))
			return 0;
	return finish(file);
}

static bool read_link_as(pid_t thread, const char *path, char link[PATH_MAX])
{
	if (strcmp(path, "/proc/self") != 0 && strcmp(path, "/proc/thread-self") != 0)
		return read_link(path, link);
	snprintf(link, PATH_MAX, "/proc/%d", thread);
	return true;
}

/* Puts `link` before what is left of `whole`, in place of the last component of `path`. */
static bool enter_link(char whole[WALK_MAX], struct slice *rest, char *path, const char *link)
{
	const size_t size = strlen(link);

	if (size + rest->size + 2 > WALK_MAX)
		return false;
	memmove(whole + size + 1, rest->at, rest->size);
	*(char *)mempcpy(whole, link, size) = '/';
	*rest = (struct slice){ whole, size + 1 + rest->size };
	*(link[0] == '/' ? path : strrchr(path, '/')) = '\0';
	return true;
}

static bool walk(pid_t thread, char whole[WALK_MAX], bool follows, struct resolved *file)
{
	struct slice rest = slice_of(whole);
	char link[PATH_MAX];
	int links = 0;

	file->path[0] = '\0';
	while (rest.size > 0) {
		if (!append_name(file->path, slice_split(&rest, '/')))
			return false;
		file->exists = lstat(file->path[0] ? file->path : "/", &file->st) == 0;
		if (!file->exists)
			return rest.size == 0;
		if (!S_ISLNK(file->st.st_mode) || (rest.size == 0 && !follows))
			continue;
		if (++links > MAX_LINKS || !read_link_as(thread, file->path, link))
			return false;
		if (rest.size == 0 && starts_with(file->path, "/proc/") &&
		    strstr(file->path, "/fd/") && is_nameless(link)) {
			stpcpy(file->path, link);
			file->exists = false;
			return true;
		}
		if (!enter_link(whole, &rest, file->path, link))
			return false;
	}
	return finish(file);
}

bool resolve_path(pid_t thread, int dir, const char *path, bool follows, struct resolved *file)
{
	char whole[WALK_MAX];
	char *end = whole;
	int status;

	file->exists = false;
	if (strlen(path) >= PATH_MAX || (path[0] != '/' && !read_fd_link(thread, dir, file->path)))
		return false;
	if (path[0] != '/' && is_nameless(file->path))
		return !path[0];
	if (path[0] != '/')
		end = stpcpy(stpcpy(whole, file->path), path[0] ? "/" : "");
	end = stpcpy(end, path);
	while (end > whole + 1 && end[-1] == '/')
		*--end = '\0';
	status = resolve_without_links(whole, follows, file);
	return status < 0 ? walk(thread, whole, follows, file) : status;
}
