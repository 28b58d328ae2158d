#include "init/supervisor/files/serve_tree.h"

#include <fcntl.h>
#include <string.h>

#include "base/frame.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/transfer/overlay.h"
#include "fs/walk.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

struct server {
	const struct diff_request *request;
	const struct file_layer *overlay; /* NULL if only the merged view can be read */
	int top;
	int pipe;
	struct buffer out;
	struct buffer chunk;
};

static void server_release(struct server *server)
{
	close_fd(&server->top);
	buffer_release(&server->out);
	buffer_release(&server->chunk);
}

static int send_entry(struct server *server, const struct tree_entry *entry)
{
	TRY(frame_encode(entry ? DIFF_ENTRY : DIFF_END, entry ? tree_entry_codec : NULL, entry,
			 &server->out));
	if (server->out.size >= TREE_CHUNK || !entry) {
		TRY(write_all(server->pipe, server->out.data, server->out.size));
		buffer_resize(&server->out, 0);
	}
	return 0;
}

static bool is_gone(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}

static int open_directory(const struct server *server, const char *path)
{
	return open_resolved(server->top, *path ? path : ".", O_PATH | O_DIRECTORY,
			     RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

/* Sends the state in `merged` of each name that the directory `names` has. */
static int send_names(struct server *server, uint32_t index, int names, int merged)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry name;
	int found;

	TRY(walk_start(&walk, names, "."));
	while ((found = walk_next(&walk, &name)) > 0) {
		struct tree_entry entry = { .index = index, .name = (char *)name.name };
		struct stat st;

		walk_skip(&walk);
		if (fstatat(merged, name.name, &st, AT_SYMLINK_NOFOLLOW) == 0) {
			entry.mode = st.st_mode;
			entry.size = (uint64_t)st.st_size;
			entry.is_mount = is_mount(merged, name.name);
		} else if (errno != ENOENT) {
			return -1;
		}
		TRY(send_entry(server, &entry));
	}
	return found;
}

/* Opens `path` in one layer, if it is there. Returns 1 if the layer hides the ones below it. */
static int open_in_layer(int layer, const char *path, int *dir)
{
	AUTO_FREE char *copy = strdup(path);

	TRY(*dir = copy ? openat(layer, ".", DIRECTORY_FLAGS) : -1);
	for (char *rest = *path ? copy : NULL; rest;) {
		AUTO_CLOSE int parent = take_fd(dir);

		*dir = openat(parent, strsep(&rest, "/"), DIRECTORY_FLAGS);
		if (*dir < 0)
			return errno == ENOENT ? 0 : 1;
		if (is_opaque(*dir))
			return 1;
	}
	return 0;
}

/* Sends the names that the layers have in a directory. Returns 1 if one hides those below it. */
static int send_layers(struct server *server, uint32_t index, const char *path, const int *layers,
		       size_t count, int merged)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int own = -1;
		const int hides = open_in_layer(layers[i], path, &own);

		if (hides != 0)
			return hides;
		if (own >= 0)
			TRY(send_names(server, index, own, merged));
	}
	return 0;
}

static int list_directory(struct server *server, uint32_t index, const char *path)
{
	const struct file_layer *overlay = server->overlay;
	const size_t base_count = server->request->tree.base_layer_count;
	AUTO_CLOSE int merged = open_directory(server, path);
	int is_whole = !overlay;

	if (merged < 0)
		return is_gone(errno) ? 0 : -1;
	if (overlay) {
		const size_t above_base =
			overlay->lower_count > base_count ? overlay->lower_count - base_count : 0;

		TRY(is_whole = send_layers(server, index, path, &overlay->upper, 1, merged));
		if (!is_whole)
			TRY(is_whole = send_layers(server, index, path, overlay->snapshots,
						   overlay->snapshot_count, merged));
		if (!is_whole)
			TRY(is_whole = send_layers(server, index, path, overlay->lowers, above_base,
						   merged));
	}
	if (!is_whole)
		return 0;
	TRY(send_entry(server, &(struct tree_entry){ .index = index }));
	return send_names(server, index, merged, merged);
}

static int take_chunk(struct server *server, struct tree_entry *entry, size_t size)
{
	buffer_resize(&server->chunk, size);
	if (server->request->tree.query == TREE_READ)
		return send_entry(server, &(struct tree_entry){ .index = entry->index,
								.bytes = server->chunk });
	entry->fingerprint = fingerprint_bytes(&server->request->key, entry->fingerprint,
					       server->chunk.data, size);
	return 0;
}

static int read_chunks(struct server *server, int dir, const char *name, struct tree_entry *entry)
{
	AUTO_CLOSE int fd = -1;
	ssize_t size;

	TRY(buffer_reserve(&server->chunk, server->chunk.data ? 0 : TREE_CHUNK));
	if (S_ISLNK(entry->mode)) {
		size = readlinkat(dir, name, server->chunk.data, TREE_CHUNK);
		return size < 0 ? -1 : take_chunk(server, entry, (size_t)size);
	}
	TRY(fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
	while ((size = read_full(fd, server->chunk.data, TREE_CHUNK)) > 0)
		TRY(take_chunk(server, entry, (size_t)size));
	return (int)size;
}

static int send_file(struct server *server, uint32_t index, const char *path)
{
	const uint32_t query = server->request->tree.query;
	const char *name = path_last_name(path);
	AUTO_FREE char *parent = strndup(path, (size_t)(name - path));
	AUTO_CLOSE int dir = parent ? open_directory(server, parent) : -1;
	struct tree_entry entry = { .index = index };
	struct stat st;

	if (dir < 0 || fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return is_gone(errno) ? 0 : -1;
	if (!S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode))
		return 0;
	entry.mode = st.st_mode;
	entry.size = (uint64_t)st.st_size;
	if (query != TREE_STAT)
		TRY(read_chunks(server, dir, name, &entry));
	return query == TREE_READ ? 0 : send_entry(server, &entry);
}

int serve_tree(const struct file_view *view, int root, const struct diff_request *request, int pipe,
	       struct vitro_error *err)
{
	const struct tree_request *tree = &request->tree;
	AUTO(server_release) struct server server = { .request = request, .top = -1, .pipe = pipe };

	server.top = open_in_root(root, tree->top, O_PATH | O_DIRECTORY);
	if (server.top < 0)
		return error_from_path(err, "cannot open %s in the sandbox", tree->top);
	for (const struct file_layer *layer = view->layers;
	     layer < view->layers + view->layer_count; layer++)
		if (strcmp(layer->path, tree->top) == 0 && !layer->is_copy && !layer->is_merged)
			server.overlay = layer;
	/* A workload can rename a mount's parent, and reuse the path. */
	if (server.overlay && !is_mount(server.top, ""))
		return error_set(err, VITRO_E_IO, "%s has been moved in the sandbox", tree->top);
	for (uint32_t i = 0; i < tree->paths.count; i++)
		if ((tree->query == TREE_LIST ? list_directory
					      : send_file)(&server, i, tree->paths.items[i]) < 0)
			return error_from_errno(err, "cannot read %s/%.600s in the sandbox",
						tree->top, tree->paths.items[i]);
	if (send_entry(&server, NULL) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot send the files' states");
	return 0;
}
