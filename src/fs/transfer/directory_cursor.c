#include "fs/transfer/directory_cursor.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "fs/transfer/attributes.h"
#include "fs/transfer/overlay.h"

static struct cursor_mark last_mark(const struct cursor *cursor)
{
	return cursor->mark_count > 0 ? cursor->marks[cursor->mark_count - 1]
				      : (struct cursor_mark){ 0, cursor->rules->top };
}

static int current(const struct cursor *cursor)
{
	return cursor->fd >= 0 ? cursor->fd : last_mark(cursor).fd;
}

static int open_below(int dir, const char *path)
{
	return open_resolved(dir, path, O_PATH | O_DIRECTORY,
			     RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int cursor_mark_implicit(const struct cursor_rules *rules, int dir, const char *name)
{
	AUTO_CLOSE int made = -1;

	if (!rules->marks_implicit)
		return 0;
	TRY(made = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	if (fsetxattr(made, IMPLICIT_ATTRIBUTE, "y", 1, 0) < 0)
		return errno == EOPNOTSUPP ? 0 : -1;
	return fsetxattr(rules->top, IMPLICIT_ATTRIBUTE, "y", 1, 0);
}

/* Opens `name`, which is currently the last component of the cursor's path. */
static int step(const struct cursor *cursor, const char *name, bool make)
{
	const struct cursor_rules *rules = cursor->rules;
	AUTO_FREE char *in_root = NULL;
	int dir = current(cursor);
	int fd = open_below(dir, name);

	if (fd < 0 && errno == ENOENT && make) {
		if (mkdirat(dir, name, 0755) == 0) {
			TRY(set_owner(dir, name, rules->uid, rules->gid));
			TRY(cursor_mark_implicit(rules, dir, name));
		} else if (errno != EEXIST) {
			return -1;
		}
		fd = open_below(dir, name);
	}
	if (fd >= 0 || errno != ELOOP || rules->root < 0)
		return fd;
	in_root = format_text("%s/%s", rules->base, cursor->path.data + rules->skip);
	return in_root ? open_in_root(rules->root, in_root, O_PATH | O_DIRECTORY) : -1;
}

static int move_to(struct cursor *cursor, int fd)
{
	if (fd < 0)
		return -1;
	close_fd(&cursor->fd);
	cursor->fd = fd;
	return 0;
}

/* Descends in one system call, or component by component if that fails. */
static int descend(struct cursor *cursor, const char *path, size_t size, bool make)
{
	char *name;

	TRY(buffer_append(&cursor->path, "/", cursor->path.size > 0));
	TRY(buffer_append(&cursor->path, path, size));
	name = cursor->path.data + cursor->path.size - size;
	if (move_to(cursor, open_below(current(cursor), name)) == 0)
		return 0;
	for (char *slash; (slash = strchr(name, '/')); name = slash + 1) {
		*slash = '\0';
		TRY(move_to(cursor, step(cursor, name, make)));
		*slash = '/';
	}
	return move_to(cursor, step(cursor, name, make));
}

/* Returns whether the first `length` bytes of the cursor's path are `path` or an ancestor of it. */
static bool is_ancestor(const struct cursor *cursor, size_t length, const char *path, size_t size)
{
	return length == 0 || (length <= size && (length == size || path[length] == '/') &&
			       memcmp(path, cursor->path.data, length) == 0);
}

static void back_up(struct cursor *cursor, const char *path, size_t size)
{
	close_fd(&cursor->fd);
	while (!is_ancestor(cursor, last_mark(cursor).path_size, path, size))
		close_fd(&cursor->marks[--cursor->mark_count].fd);
	buffer_resize(&cursor->path, last_mark(cursor).path_size);
}

int cursor_seek(struct cursor *cursor, const char *path, size_t size, bool make)
{
	if (!is_ancestor(cursor, cursor->path.size, path, size))
		back_up(cursor, path, size);
	for (size_t done; (done = cursor->path.size) < size;) {
		const char *rest = path + done + (done > 0);
		const char *end = path + size;

		if (end - rest > CURSOR_MARK_GAP)
			end = memrchr(rest, '/', CURSOR_MARK_GAP);
		if (!end)
			errno = ENAMETOOLONG;
		if (!end || descend(cursor, rest, (size_t)(end - rest), make) < 0) {
			back_up(cursor, "", 0);
			return -1;
		}
		if (cursor->path.size >= last_mark(cursor).path_size + CURSOR_MARK_GAP &&
		    cursor->mark_count < CURSOR_MAX_MARKS)
			cursor->marks[cursor->mark_count++] =
				(struct cursor_mark){ cursor->path.size, take_fd(&cursor->fd) };
	}
	return current(cursor);
}

void cursor_release(struct cursor *cursor)
{
	back_up(cursor, "", 0);
	buffer_release(&cursor->path);
}
