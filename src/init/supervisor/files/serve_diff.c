/*
 * Walks what can have changed, which is the sandbox's own layers and the mounts in memory, and
 * looks each entry up in the image. The image itself is listed only where a directory hides it.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/transfer/overlay.h"
#include "init/supervisor/files/layer_walk.h"
#include "init/supervisor/files/serve_contents.h"
#include "init/supervisor/files/serve_files.h"
#include "init/supervisor/files/serve_layer.h"
#include "init/supervisor/files/serve_tree.h"

#define BATCH (64U << 10)

/* A directory that the walk is in. */
struct level {
	struct lower_stack lowers;
	bool hides_lowers; /* what it lacks is deleted, with no whiteout to say so */
};

struct differ {
	const struct file_view *view;
	struct diff_request request;
	int root;
	int pipe;
	struct buffer out;
	struct buffer path;   /* of the current entry */
	dev_t device;	      /* of the current layer */
	struct timespec born; /* of the current layer */
	struct layer_walk walk;
	struct level *levels;
	size_t level_count;
};

/* A name in a directory. */
struct node {
	int dir;
	const char *name;
	struct stat st;
};

static bool is_gone(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}

static int send_frame(struct differ *differ, enum diff_frame type, const struct change *change)
{
	TRY(frame_encode(type, change ? change_codec : NULL, change, &differ->out));
	if (differ->out.size >= BATCH || type == DIFF_END) {
		TRY(write_all(differ->pipe, differ->out.data, differ->out.size));
		buffer_resize(&differ->out, 0);
	}
	return 0;
}

static int open_to_read(const struct node *node)
{
	return openat(node->dir, node->name,
		      O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* Returns 0 if it cannot be read, or has just become something else. */
static int take_fingerprint(const struct differ *differ, const struct node *node, uint64_t *result)
{
	const struct fingerprint_key *key = &differ->request.key;
	AUTO_CLOSE int fd = -1;
	struct stat st;

	if (S_ISLNK(node->st.st_mode)) {
		char target[PATH_MAX];
		ssize_t size = readlinkat(node->dir, node->name, target, sizeof(target));

		if (size >= 0)
			*result = fingerprint_bytes(key, 0, target, (size_t)size);
		return size >= 0;
	}
	fd = open_to_read(node);
	if (fd < 0)
		return is_gone(errno) || errno == EACCES || errno == EAGAIN || errno == ENXIO ? 0
											      : -1;
	TRY(fstat(fd, &st));
	if (!S_ISREG(st.st_mode))
		return 0;
	TRY(fingerprint_file(key, fd, (uint64_t)node->st.st_size, result));
	return 1;
}

static bool is_wanted(const struct diff_request *request, const struct change *change)
{
	size_t count = request->wanted.size / sizeof(uint64_t);
	uint64_t tag = change_tag(&request->key, change);

	return request->fingerprint_all ||
	       (count > 0 && bsearch(&tag, request->wanted.data, count, sizeof(tag), compare_tags));
}

/* `original` may be NULL. */
static int report(struct differ *differ, enum change_kind kind, const struct node *node,
		  const struct node *original)
{
	const struct stat *st = &node->st;
	struct change change = {
		.path = differ->path.data,
		.kind = kind,
		.state = file_state_of(st),
		.original = original ? file_state_of(&original->st) : (struct file_state){ 0 },
	};

	/* Every write updates the ctime, so files that are still the image's need not be read. */
	if (kind != CHANGE_DELETED &&
	    (S_ISLNK(st->st_mode) ||
	     (change.state.size > 0 && !is_earlier(st->st_ctim, differ->born) &&
	      is_wanted(&differ->request, &change))))
		TRY(take_fingerprint(differ, node, &change.fingerprint));
	return send_frame(differ, DIFF_CHANGE, &change);
}

/*
 * Timestamps are not compared: a workload can set them, and a file can be copied up without a
 * change.
 */
static int differs(const struct differ *differ, const struct node *now, const struct node *was)
{
	uint64_t prints[2] = { 0 };
	int status;

	if (now->st.st_mode != was->st.st_mode || now->st.st_uid != was->st.st_uid ||
	    now->st.st_gid != was->st.st_gid)
		return 1;
	if (!S_ISREG(now->st.st_mode) && !S_ISLNK(now->st.st_mode))
		return 0;
	if (now->st.st_size != was->st.st_size)
		return 1;
	status = take_fingerprint(differ, now, &prints[0]);
	if (status > 0)
		status = take_fingerprint(differ, was, &prints[1]);
	return status < 0 ? -1 : status == 0 || prints[0] != prints[1];
}

/* The lists alone will not do: a workload can rename a mount's parent, and reuse the path. */
static bool is_covered(const struct differ *differ)
{
	const struct file_view *view = differ->view;
	const char *path = differ->path.data;
	bool listed = strlist_has(&view->foreign, path) || strlist_has(&view->tmpfs, path);
	AUTO_CLOSE int fd = -1;

	for (size_t i = 0; i < view->layer_count; i++)
		listed |= strcmp(view->layers[i].path, path) == 0;
	if (listed)
		fd = open_in_root(differ->root, path, O_PATH | O_NOFOLLOW);
	return fd >= 0 && is_mount(fd, "");
}

/* Replaces what follows the first `keep` bytes of the path. */
static int set_path(struct differ *differ, size_t keep, const char *rest)
{
	buffer_resize(&differ->path, keep == 1 ? 0 : keep);
	TRY(buffer_append(&differ->path, "/", 1));
	return buffer_append(&differ->path, rest, strlen(rest));
}

/* Reports what `lower`, one of the `lowers`, shows and the sandbox's own layers do not have. */
static int report_missing(struct differ *differ, const struct lower_stack *lowers, int lower,
			  int upper, size_t keep)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	TRY(walk_start(&walk, lower, "."));
	while ((found = walk_next(&walk, &entry)) > 0) {
		struct node was = { .name = entry.name };

		walk_skip(&walk);
		if (fstatat(upper, entry.name, &was.st, AT_SYMLINK_NOFOLLOW) == 0 ||
		    errno != ENOENT || lower_stack_has(layer_walk_below(&differ->walk), entry.name))
			continue;
		TRY(found = lower_stack_find(lowers, entry.name, &was.dir, &was.st));
		if (found && was.dir == lower) {
			TRY(set_path(differ, keep, entry.name));
			TRY(report(differ, CHANGE_DELETED, &was, NULL));
		}
	}
	return found;
}

/* Takes ownership of `lowers`. The current path must be that of `directory`. */
static int push_level(struct differ *differ, const struct node *directory,
		      struct lower_stack *lowers, bool hides_lowers)
{
	struct level *level = ARRAY_ADD(differ->levels, differ->level_count);
	size_t keep = differ->path.size;
	AUTO_CLOSE int upper = -1;

	if (!level)
		return -1;
	level->lowers = *lowers;
	*lowers = (struct lower_stack){ 0 };
	if (level->lowers.count == 0)
		return 0;
	upper = openat(directory->dir, directory->name,
		       O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (upper < 0)
		return is_gone(errno) || errno == EACCES ? 0 : -1;
	level->hides_lowers =
		hides_lowers || is_opaque(upper) || layer_walk_below(&differ->walk)->is_closed;
	for (size_t i = 0;
	     level->hides_lowers && !differ->walk.is_repeated && i < level->lowers.count; i++)
		TRY(report_missing(differ, &level->lowers, level->lowers.directories[i], upper,
				   keep));
	return 0;
}

static void pop_levels(struct differ *differ, size_t keep)
{
	while (differ->level_count > keep)
		lower_stack_release(&differ->levels[--differ->level_count].lowers);
}

static int report_if_changed(struct differ *differ, const struct lower_stack *lowers,
			     struct node *now)
{
	struct node was = { .name = now->name };
	int status;

	TRY(status = lower_stack_find(lowers, now->name, &was.dir, &was.st));
	if (is_whiteout(&now->st))
		return status ? report(differ, CHANGE_DELETED, &was, NULL) : 0;
	if (status == 0)
		return report(differ, CHANGE_ADDED, now, NULL);
	TRY(status = differs(differ, now, &was));
	return status ? report(differ, CHANGE_MODIFIED, now, &was) : 0;
}

/* Returns 1 for a directory whose contents are to be visited. */
static int compare_entry(struct differ *differ, struct node *now)
{
	const struct level *level = &differ->levels[differ->level_count - 1];
	AUTO_LOWER_STACK struct lower_stack lowers = { 0 };
	bool is_directory = S_ISDIR(now->st.st_mode);

	/* A directory that is mounted on itself, as under --read-only, hides nothing. */
	if (is_covered(differ) ||
	    (is_directory && now->st.st_dev != differ->device && is_mount(now->dir, now->name)))
		return 0;
	if (!differ->walk.is_repeated)
		TRY(report_if_changed(differ, &level->lowers, now));
	if (!is_directory ||
	    (differ->path.size > DIFF_MAX_PATH && !differ->request.lists_any_depth))
		return 0;
	TRY(lower_stack_enter(&level->lowers, now->name, &lowers));
	TRY(push_level(differ, now, &lowers, level->hides_lowers));
	return 1;
}

static bool is_read_only(int fd)
{
	struct statvfs fs;

	return fstatvfs(fd, &fs) == 0 && (fs.f_flag & ST_RDONLY);
}

static int compare_layer(struct differ *differ, const struct file_layer *layer)
{
	AUTO_LOWER_STACK struct lower_stack lowers = { 0 };
	struct node top = { .dir = layer->upper, .name = "." };
	struct walk_entry entry;
	int status;

	pop_levels(differ, 0);
	layer_walk_release(&differ->walk);
	differ->walk = (struct layer_walk){ .view = differ->view, .layer = layer };
	TRY(set_path(differ, 0, layer->path + 1));
	TRY(fstat(top.dir, &top.st));
	differ->device = top.st.st_dev;
	differ->born = layer->born;
	TRY(report(differ, CHANGE_MODIFIED, &top, NULL));
	if (differ->request.skips_read_only && layer->is_merged && is_read_only(top.dir))
		return 0;
	TRY(lower_stack_open(&lowers, layer->lowers, layer->lower_count));
	TRY(push_level(differ, &top, &lowers, layer->is_copy));
	while ((status = layer_walk_next(&differ->walk, &entry)) > 0) {
		TRY(set_path(differ, strlen(layer->path), entry.path));
		if (entry.event == WALK_UNREADABLE) {
			errno = entry.cause;
			if (!is_gone(errno))
				return -1;
			continue;
		}
		pop_levels(differ, entry.depth + 1);
		TRY(status = compare_entry(differ,
					   &(struct node){ entry.dir, entry.name, entry.st }));
		if (status == 0)
			walk_skip(&differ->walk.walk);
	}
	return status;
}

static int compare(struct differ *differ, const struct file_layer *layer, struct vitro_error *err)
{
	if (compare_layer(differ, layer) < 0)
		return error_from_errno(err, "cannot compare %.600s to the image",
					buffer_text(&differ->path));
	return 0;
}

static int compare_tmpfs(struct differ *differ, const char *path, struct vitro_error *err)
{
	AUTO_CLOSE int top = open_in_root(differ->root, path, O_PATH | O_DIRECTORY);
	struct statfs fs;

	/* To go on without it would let a workload hide files. */
	if (top < 0 || fstatfs(top, &fs) < 0 || fs.f_type != TMPFS_MAGIC || !is_mount(top, ""))
		return error_set(err, VITRO_E_IO,
				 "cannot list the changes in the tmpfs %s: it has been moved",
				 path);
	return compare(differ, &(struct file_layer){ .path = path, .upper = top }, err);
}

/* A container's /dev is a tmpfs that its root can write. */
static bool has_writable_dev(const struct file_view *view)
{
	struct statfs fs;

	return view->layer_count > 0 && view->layers[0].is_merged && statfs("/dev", &fs) == 0 &&
	       fs.f_type == TMPFS_MAGIC;
}

static void differ_release(struct differ *differ)
{
	pop_levels(differ, 0);
	free(differ->levels);
	layer_walk_release(&differ->walk);
	buffer_release(&differ->path);
	buffer_release(&differ->out);
	close_fd(&differ->root);
	wire_free(diff_request_codec, &differ->request);
}

int serve_diff(const struct file_view *view, const struct frame *frame, int pipe,
	       struct vitro_error *err)
{
	AUTO(differ_release) struct differ differ = { .view = view, .root = -1, .pipe = pipe };

	if (frame_decode(frame, diff_request_codec, &differ.request) < 0)
		return error_set(err, VITRO_E_TRANSPORT, "the request for changes is malformed");
	if (differ.request.for_commit &&
	    adopt_committed_lowers(view->layers, view->layer_count, differ.request.with_image) < 0)
		return error_no_memory(err);
	if (differ.request.as_index)
		return serve_index(view, &differ.request, pipe, err);
	if (differ.request.as_layer)
		return serve_layer(view, &differ.request, pipe, err);
	differ.root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (differ.root < 0)
		return error_from_errno(err, "cannot open the sandbox's root");
	if (differ.request.tree.top)
		return serve_tree(view, differ.root, &differ.request, pipe, err);
	if (differ.request.contents.paths.count > 0)
		return serve_contents(view, differ.root, &differ.request.contents, pipe, err);
	for (size_t i = 0; i < view->layer_count; i++)
		TRY(compare(&differ, &view->layers[i], err));
	for (size_t i = 0; i < view->tmpfs.count; i++)
		if (!strlist_has(&view->foreign, view->tmpfs.items[i]))
			TRY(compare_tmpfs(&differ, view->tmpfs.items[i], err));
	if (has_writable_dev(view))
		TRY(compare_tmpfs(&differ, "/dev", err));
	if (send_frame(&differ, DIFF_END, NULL) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot send the list of changes");
	return 0;
}
