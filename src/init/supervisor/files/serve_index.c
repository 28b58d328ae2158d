/* Lists the sandbox's own files, each with a stamp that changes whenever the file does. */
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/frame.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/transfer/overlay.h"
#include "fs/transfer/record.h"
#include "init/supervisor/files/layer_walk.h"
#include "init/supervisor/files/serve_layer.h"

#define BATCH (64U << 10)

struct indexer {
	const struct file_view *view;
	const struct diff_request *request;
	int pipe;
	struct buffer out;
	struct buffer path; /* of the current entry */
	/*
	 * A write through a mapping changes the ctime only if its page was write-protected. That
	 * cannot be arranged on a tmpfs or through a merged view, so there the data is read.
	 */
	bool reads_data;
	struct timespec began;
	struct timespec newest; /* of the ctimes until `began` */
};

static int send_frame(struct indexer *indexer, const struct index_entry *entry)
{
	TRY(frame_encode(entry ? DIFF_INDEX_ENTRY : DIFF_END, entry ? index_entry_codec : NULL,
			 entry, &indexer->out));
	if (indexer->out.size >= BATCH || !entry) {
		TRY(write_all(indexer->pipe, indexer->out.data, indexer->out.size));
		buffer_resize(&indexer->out, 0);
	}
	return 0;
}

static int take_stamp(struct indexer *indexer, const struct file_layer *layer,
		      const struct walk_entry *entry, uint64_t *stamp)
{
	const struct stat *st = &entry->st;
	const struct fingerprint_key *key = &indexer->request->key;
	const struct file_state state = file_state_of(st);
	const uint64_t fields[] = { st->st_ino, (uint64_t)st->st_ctim.tv_sec,
				    (uint64_t)st->st_ctim.tv_nsec };
	AUTO_CLOSE int fd = -1;
	uint64_t data = 0;

	*stamp = image_stamp(key, &state);
	if (is_earlier(st->st_ctim, layer->born))
		return 0;
	if (is_earlier(indexer->newest, st->st_ctim) && is_earlier(st->st_ctim, indexer->began))
		indexer->newest = st->st_ctim;
	if (indexer->reads_data && state.size > 0) {
		TRY(fd = openat(entry->dir, entry->name,
				O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
		TRY(fingerprint_file(key, fd, state.size, &data));
	}
	*stamp = fingerprint_bytes(key, *stamp ^ data, fields, sizeof(fields));
	return 0;
}

/* Sockets and devices are not transferred, but they still hide what the image has there. */
static enum index_type type_of(const struct file_layer *layer, const struct walk_entry *entry)
{
	const mode_t mode = entry->st.st_mode;

	if (layer->is_merged && is_mount(entry->dir, entry->name))
		return INDEX_FOREIGN;
	if (S_ISDIR(mode))
		return INDEX_DIRECTORY;
	if (S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode))
		return INDEX_FILE;
	return is_earlier(entry->st.st_ctim, layer->born) ? INDEX_FOREIGN : INDEX_WHITEOUT;
}

/*
 * Overlayfs makes a new directory opaque although nothing is below it. In a layer that holds all
 * overlays, the parent of a mount point would then hide that overlay's earlier files.
 */
static bool hides_lowers(const struct indexer *indexer, const struct layer_walk *walk,
			 const struct walk_entry *entry)
{
	AUTO_CLOSE int directory = -1;

	if (walk->layer->is_merged)
		return false;
	for (size_t i = 0; i < indexer->view->layer_count; i++)
		if (path_is_within(real_path_of(&indexer->view->layers[i]), indexer->path.data))
			return false;
	directory =
		openat(entry->dir, entry->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return is_opaque(directory) || layer_walk_below(walk)->is_closed;
}

static int set_path(struct indexer *indexer, const struct file_layer *layer, const char *rest)
{
	const char *top = real_path_of(layer);

	buffer_resize(&indexer->path, 0);
	return buffer_printf(&indexer->path, "%s%s%s", top, top[1] && *rest ? "/" : "", rest);
}

/* `path` is relative to the layers. A whiteout counts. */
static bool is_in_any(const int *layers, size_t count, const char *path)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_CLOSE int fd = open_resolved(layers[i], path, O_PATH | O_NOFOLLOW,
						  RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);

		if (fd >= 0 || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP))
			return true;
	}
	return false;
}

static int index_entry(struct indexer *indexer, struct layer_walk *walk,
		       const struct walk_entry *entry)
{
	struct index_entry item = { .path = indexer->path.data,
				    .type = type_of(walk->layer, entry) };

	/* Overlayfs would list a whiteout in a directory that no other layer of the image has. */
	if (item.type == INDEX_WHITEOUT && indexer->request->for_commit &&
	    !is_in_any(walk->layer->lowers, walk->layer->lower_count, entry->path))
		return 0;
	if (walk->layer->is_copy && item.type == INDEX_DIRECTORY && is_mount(AT_FDCWD, item.path))
		item.type = INDEX_FOREIGN;
	if (item.type == INDEX_FOREIGN)
		walk_skip(&walk->walk);
	if (item.type == INDEX_FILE) {
		item.inode = entry->st.st_ino;
		item.is_linked = entry->st.st_nlink > 1;
	}
	if (item.type == INDEX_FILE || item.type == INDEX_DIRECTORY)
		TRY(take_stamp(indexer, walk->layer, entry, &item.stamp));
	item.is_opaque = item.type == INDEX_DIRECTORY && hides_lowers(indexer, walk, entry);
	return send_frame(indexer, &item);
}

static int index_layer(struct indexer *indexer, const struct file_layer *layer)
{
	AUTO_LAYER_WALK struct layer_walk walk = { .view = indexer->view, .layer = layer };
	struct walk_entry entry = { .dir = layer->upper, .name = "." };
	struct index_entry top = { .type = INDEX_DIRECTORY, .is_top = true };
	struct statfs fs;
	int found;

	TRY(set_path(indexer, layer, ""));
	top.path = indexer->path.data;
	if (fstatfs(layer->upper, &fs) < 0 || fstat(layer->upper, &entry.st) < 0)
		return -1;
	if (layer->is_merged && (fs.f_flags & ST_RDONLY)) {
		top.type = INDEX_FOREIGN;
		return send_frame(indexer, &top);
	}
	indexer->reads_data = layer->is_merged || fs.f_type == TMPFS_MAGIC;
	TRY(take_stamp(indexer, layer, &entry, &top.stamp));
	TRY(send_frame(indexer, &top));
	while ((found = layer_walk_next(&walk, &entry)) > 0) {
		TRY(set_path(indexer, layer, entry.path));
		errno = entry.event == WALK_UNREADABLE ? entry.cause : ENAMETOOLONG;
		if (entry.event == WALK_UNREADABLE || indexer->path.size > RECORD_MAX_PATH)
			return -1;
		if (S_ISDIR(entry.st.st_mode) && is_other_overlay(indexer->view, layer, entry.path))
			walk_skip(&walk.walk);
		else if (!walk.is_repeated)
			TRY(index_entry(indexer, &walk, &entry));
	}
	return found;
}

/*
 * A change in the same tick of the clock as the last one would leave the ctime as it is. A ctime
 * without a fraction may come from a file system that keeps whole seconds.
 */
static void wait_for_later_tick(struct timespec newest)
{
	const uint64_t deadline = clock_now() + 2 * SECOND;
	struct timespec now;

	if (newest.tv_nsec == 0)
		newest.tv_sec++;
	while (clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 && !is_earlier(newest, now) &&
	       clock_now() < deadline)
		clock_sleep(MILLISECOND / 2);
}

static int check_layer(const struct file_layer *layer, bool allows_copy, struct vitro_error *err)
{
	AUTO_CLOSE int top = open(layer->path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (layer->is_copy && !allows_copy)
		return with_hint(
			error_set(err, VITRO_E_REFUSED,
				  "the sandbox's files are a copy of its image, not an overlay"),
			err, "put VITRO_HOME on a file system that supports overlayfs");
	if (layer->path[1] && (top < 0 || !is_mount(top, "")))
		return error_set(err, VITRO_E_IO, "cannot list the files in %s: it has been moved",
				 layer->path);
	return 0;
}

static void indexer_release(struct indexer *indexer)
{
	buffer_release(&indexer->out);
	buffer_release(&indexer->path);
}

int serve_index(const struct file_view *view, const struct diff_request *request, int pipe,
		struct vitro_error *err)
{
	AUTO(indexer_release)
	struct indexer indexer = { view, request, pipe, .began = file_time_now() };

	for (size_t i = 0; i < view->layer_count; i++) {
		struct file_layer layer = view->layers[i];

		TRY(check_layer(&layer, request->with_image, err));
		if (!request->with_snapshots)
			layer.snapshot_count = 0;
		if (index_layer(&indexer, &layer) < 0)
			return error_from_errno(err, "cannot list %.600s",
						buffer_text(&indexer.path));
	}
	wait_for_later_tick(indexer.newest);
	if (send_frame(&indexer, NULL) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot send the list of files");
	return 0;
}
