#include "init/supervisor/files/serve_contents.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/frame.h"
#include "base/io.h"
#include "fs/lower_stack.h"
#include "fs/path.h"

#define BATCH (64U << 10)

/* Only as much as the file claims to have is read, which for the kernel's own files is nothing. */
static int read_entry(int dir, const char *name, uint32_t most, struct content *content)
{
	AUTO_CLOSE int fd = -1;
	struct stat st;
	ssize_t size;
	size_t room;

	TRY(fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW));
	content->is_link = S_ISLNK(st.st_mode);
	if (!content->is_link && !S_ISREG(st.st_mode))
		return -1;
	content->is_cut = st.st_size > (off_t)most;
	room = content->is_cut ? most : (size_t)st.st_size;
	TRY(buffer_reserve(&content->bytes, room + 1));
	if (content->is_link) {
		size = readlinkat(dir, name, content->bytes.data, room);
	} else {
		fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
		if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode))
			return -1;
		size = read_full(fd, content->bytes.data, room);
	}
	if (size < 0)
		return -1;
	content->is_binary = memchr(content->bytes.data, '\0', (size_t)size) != NULL;
	buffer_resize(&content->bytes, content->is_binary ? 0 : (size_t)size);
	return 0;
}

static int read_present(int root, const char *path, uint32_t most, struct content *content)
{
	const char *name = path_last_name(path);
	AUTO_FREE char *directory = strndup(path, (size_t)(name - path));
	AUTO_CLOSE int dir = directory ? open_in_root(root, directory, O_PATH | O_DIRECTORY) : -1;

	return dir < 0 ? -1 : read_entry(dir, name, most, content);
}

/* The lower layers are on the host, so neither symbolic links nor ".." are followed. */
static int read_below(const struct file_layer *layer, char *rest, uint32_t most,
		      struct content *content)
{
	AUTO_LOWER_STACK struct lower_stack stack = { 0 };
	const char *name;
	struct stat st;
	int dir;

	TRY(lower_stack_open(&stack, layer->lowers, layer->lower_count));
	for (name = strsep(&rest, "/"); rest; name = strsep(&rest, "/")) {
		AUTO_LOWER_STACK struct lower_stack parent = stack;

		stack = (struct lower_stack){ 0 };
		if (strcmp(name, "..") == 0)
			return -1;
		TRY(lower_stack_enter(&parent, name, &stack));
	}
	if (lower_stack_find(&stack, name, &dir, &st) <= 0)
		return -1;
	return read_entry(dir, name, most, content);
}

static int read_original(const struct file_view *view, char *path, uint32_t most,
			 struct content *content)
{
	for (size_t i = view->layer_count; i-- > 0;) {
		const struct file_layer *layer = &view->layers[i];

		if (path_is_within(path, layer->path)) {
			char *rest = path + strlen(layer->path);

			return read_below(layer, rest + (*rest == '/'), most, content);
		}
	}
	return -1;
}

static int send_all(const struct file_view *view, int root, struct content_request *request,
		    int pipe)
{
	const uint32_t most = request->max_each;
	AUTO_BUFFER struct buffer out = { 0 };

	for (uint32_t i = 0; i < request->paths.count && request->max_total > 0; i++) {
		struct content content = { .index = i };
		char *path = request->paths.items[i];
		int status = 0;

		if ((request->of_image ? read_original(view, path, most, &content)
				       : read_present(root, path, most, &content)) == 0) {
			content_request_charge(request, &content);
			status = frame_encode(DIFF_CONTENT, content_codec, &content, &out);
		}
		buffer_release(&content.bytes);
		TRY(status);
		if (out.size >= BATCH) {
			TRY(write_all(pipe, out.data, out.size));
			buffer_resize(&out, 0);
		}
	}
	TRY(frame_encode(DIFF_END, NULL, NULL, &out));
	return write_all(pipe, out.data, out.size);
}

int serve_contents(const struct file_view *view, int root, struct content_request *request,
		   int pipe, struct vitro_error *err)
{
	if (send_all(view, root, request, pipe) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot send the files' contents");
	return 0;
}
