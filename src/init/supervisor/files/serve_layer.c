/* Sends the chosen files of all overlays as one tree. */
#include "init/supervisor/files/serve_layer.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "fs/path.h"
#include "fs/transfer/sender.h"
#include "fs/transfer/stream.h"
#include "init/supervisor/files/layer_walk.h"

struct selection {
	const struct file_view *view;
	const struct file_layer *layer;
	const struct diff_request *request;
};

/* Writing a page out protects it, so the next write through a mapping changes the file's ctime. */
static void protect_pages(const struct walk_entry *entry)
{
	AUTO_CLOSE int fd = openat(entry->dir, entry->name,
				   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
}

static bool is_wanted(const struct diff_request *request, const char *path, uint64_t inode)
{
	const uint64_t tag = index_tag(&request->key, path, inode);

	return bsearch(&tag, buffer_text(&request->wanted), request->wanted.size / sizeof(tag),
		       sizeof(tag), compare_tags) != NULL;
}

static enum sender_choice choose_wanted(void *context, const struct walk_entry *entry)
{
	const struct selection *selection = context;
	const char *top = real_path_of(selection->layer);
	const bool is_directory = S_ISDIR(entry->st.st_mode);
	char path[RECORD_MAX_PATH + 1];

	snprintf(path, sizeof(path), "%s/%s", top[1] ? top : "", entry->path);
	if (!is_wanted(selection->request, path, is_directory ? 0 : entry->st.st_ino) ||
	    (is_directory && is_other_overlay(selection->view, selection->layer, entry->path)))
		return SEND_NOTHING;
	if (S_ISREG(entry->st.st_mode) && !selection->layer->is_merged)
		protect_pages(entry);
	return SEND_ALL;
}

static enum sender_choice choose_nothing(void *context, const struct walk_entry *entry)
{
	(void)context;
	(void)entry;
	return SEND_NOTHING;
}

/* Without a selection, it sends the directory alone. */
static int send_part(int dir, const char *path, struct selection *selection, struct sink *sink,
		     struct vitro_error *err)
{
	const struct sender_options options = {
		.label = path,
		.prefix = path + 1,
		.keeps_xattrs = true,
		.choose = selection ? choose_wanted : choose_nothing,
		.context = selection,
	};

	return sender_run(dir, ".", &options, sink, err);
}

static int open_in_first(const int *tops, size_t count, const char *path)
{
	int dir = -1;

	for (size_t i = 0; i < count && dir < 0; i++)
		dir = open_resolved(tops[i], path, O_PATH | O_DIRECTORY,
				    RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
	return dir;
}

/* The merged view will not do: a mount there hides the directory that the overlay has. */
static int open_in_overlay(const struct file_layer *child, const char *path)
{
	const struct file_layer *layer = child - 1;
	int dir;

	while (!path_is_within(path, real_path_of(layer)))
		layer--;
	path += strlen(real_path_of(layer));
	if ((dir = open_in_first(&layer->upper, 1, path)) >= 0 ||
	    (dir = open_in_first(layer->snapshots, layer->snapshot_count, path)) >= 0)
		return dir;
	return open_in_first(layer->lowers, layer->lower_count, path);
}

/* A layer gives each of its directories their attributes, even those that only lead to a mount. */
static int send_parents(const struct file_layer *layer, struct sink *sink, struct vitro_error *err)
{
	const char *top = real_path_of(layer);

	for (const char *slash = top; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *path = strndup(top, (size_t)(slash - top));
		AUTO_CLOSE int dir = path ? open_in_overlay(layer, path) : -1;

		if (!path)
			return error_no_memory(err);
		if (dir >= 0)
			TRY(send_part(dir, path, NULL, sink, err));
	}
	return 0;
}

/*
 * The lowest layer goes first, so that a directory's last record has its present attributes. A
 * commit keeps only the first, so there it goes last.
 */
static int send_overlay(struct selection *selection, struct sink *sink, struct vitro_error *err)
{
	const struct file_layer *layer = selection->layer;
	const struct diff_request *request = selection->request;
	const char *top = real_path_of(layer);

	/* A container may have a read-only root, which no record could be applied to. */
	if (layer->is_merged && !is_wanted(request, top, 0))
		return 0;
	if (!layer->is_merged)
		TRY(send_parents(layer, sink, err));
	if (request->for_commit) {
		TRY(send_part(layer->upper, top, selection, sink, err));
		for (size_t i = 0; i < layer->snapshot_count; i++)
			TRY(send_part(layer->snapshots[i], top, selection, sink, err));
		return 0;
	}
	for (size_t i = request->with_snapshots ? layer->snapshot_count : 0; i-- > 0;)
		TRY(send_part(layer->snapshots[i], top, selection, sink, err));
	return send_part(layer->upper, top, selection, sink, err);
}

int serve_layer(const struct file_view *view, const struct diff_request *request, int pipe,
		struct vitro_error *err)
{
	AUTO_SINK struct sink *writer = NULL;

	TRY(stream_writer_new(pipe, -1, &writer, err));
	for (size_t i = 0; i < view->layer_count; i++)
		TRY(send_overlay(&(struct selection){ view, &view->layers[i], request }, writer,
				 err));
	return writer->finish(writer, err);
}

int adopt_committed_lowers(struct file_layer *layers, size_t layer_count, bool with_image)
{
	for (struct file_layer *layer = layers; layer < layers + layer_count; layer++) {
		size_t count = layer->is_project ? layer->lower_count
			       : with_image	 ? layer->written_count
						 : 0;
		int *own;

		if (count == 0 || layer->is_copy)
			continue;
		own = reallocarray(layer->snapshots, layer->snapshot_count + count, sizeof(*own));
		if (!own)
			return -1;
		memcpy(own + layer->snapshot_count, layer->lowers, count * sizeof(*own));
		layer->snapshots = own;
		layer->snapshot_count += count;
		layer->lowers += count;
		layer->lower_count -= count;
	}
	return 0;
}
