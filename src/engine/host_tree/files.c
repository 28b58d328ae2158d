#include "engine/host_tree/files.h"

#include <fcntl.h>

#include "base/io.h"
#include "fs/path.h"

#define MAX_FILE_SIZE (64U << 20)

void host_files_release(struct host_files *files)
{
	for (size_t i = 0; i < files->count; i++) {
		free(files->items[i].path);
		buffer_release(&files->items[i].content);
	}
	free(files->items);
	json_decref(files->index);
}

struct host_file *host_files_find(const struct host_files *files, const char *path)
{
	const json_t *position = json_object_get(files->index, path);

	return position ? &files->items[json_integer_value(position)] : NULL;
}

int host_files_add(struct host_files *files, const char *path, const struct stat *st,
		   struct slice content)
{
	AUTO_FREE char *parent = strndup(path, (size_t)(strrchr(path, '/') - path));
	struct host_file *file;

	if (!parent || (!files->index && !(files->index = json_object())))
		return -1;
	if (host_files_find(files, path))
		return 0;
	if (parent[0]) {
		TRY(host_files_make(files, parent, S_IFDIR | 0755, NULL));
		file = host_files_find(files, parent);
		if (!file || !S_ISDIR(file->mode))
			return 0;
	}
	if (!(file = ARRAY_ADD(files->items, files->count)))
		return -1;
	*file = (struct host_file){ strdup(path), st->st_mode, st->st_uid, st->st_gid,
				    .mtime = st->st_mtim };
	if (!file->path ||
	    (content.size > 0 && buffer_append(&file->content, content.at, content.size) < 0))
		return -1;
	return json_object_set_new_nocheck(files->index, path,
					   json_integer((json_int_t)files->count - 1));
}

int host_files_make(struct host_files *files, const char *path, mode_t mode, const char *text)
{
	return host_files_add(files, path, &(struct stat){ .st_mode = mode }, slice_of(text));
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct host_file *)a)->path, ((const struct host_file *)b)->path);
}

void host_files_sort(struct host_files *files)
{
	json_decref(take_pointer(&files->index));
	qsort(files->items, files->count, sizeof(*files->items), by_path);
}

int read_public_file(int dir, const char *name, struct buffer *content)
{
	AUTO_CLOSE int fd =
		openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	buffer_resize(content, 0);
	if (fd < 0)
		return is_inaccessible(errno) || errno == ENXIO ? 0 : -1;
	TRY(fstat(fd, &st));
	if (!S_ISREG(st.st_mode) || !is_public_mode(st.st_mode) || st.st_size > MAX_FILE_SIZE)
		return 0;
	TRY(buffer_reserve(content, (size_t)st.st_size + 1));
	return read_to_end(fd, MAX_FILE_SIZE, content) < 0 ? -1 : 1;
}
