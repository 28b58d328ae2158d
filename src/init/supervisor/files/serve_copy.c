/* Serves the requests that copy files into and out of the sandbox. */
#include <fcntl.h>
#include <string.h>

#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/remove.h"
#include "fs/transfer/directory_cursor.h"
#include "fs/transfer/extractor.h"
#include "fs/transfer/sender.h"
#include "fs/transfer/stream.h"
#include "init/supervisor/files/serve_files.h"
#include "proto/files.h"

/* An entry of a directory, or the directory itself if `name` is NULL. */
struct place {
	int root;
	int dir;
	const char *name;
	char *path;
	bool had_slash; /* at the end of the path that was asked for */
};

#define PLACE_INIT                    \
	{                             \
		.root = -1, .dir = -1 \
	}

static void place_release(struct place *place)
{
	close_fd(&place->root);
	close_fd(&place->dir);
	free(place->path);
}

/* ".." is left for the kernel to resolve, since it may come after a symbolic link. */
static int start_place(struct place *place, const struct file_view *view, const char *path,
		       struct vitro_error *err)
{
	const char *base = strcmp(view->workdir, "/") == 0 ? "" : view->workdir;
	size_t size;

	place->root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (place->root < 0)
		return error_from_errno(err, "cannot open the sandbox's root");
	place->path = *path == '/' ? strdup(path) : format_text("%s/%s", base, path);
	if (!place->path)
		return error_no_memory(err);
	size = strlen(place->path);
	while (size > 1 &&
	       (place->path[size - 1] == '/' || strcmp(place->path + size - 2, "/.") == 0)) {
		place->path[--size] = '\0';
		place->had_slash = true;
	}
	place->had_slash |= size == 1 || strcmp(path_last_name(place->path), "..") == 0;
	return 0;
}

static int open_directory(struct place *place)
{
	place->dir = open_in_root(place->root, place->path, O_PATH | O_DIRECTORY);
	return place->dir;
}

static int open_parent(struct place *place)
{
	const char *name = path_last_name(place->path);
	AUTO_FREE char *parent = strndup(place->path, (size_t)(name - place->path));

	place->name = name;
	place->dir = parent ? open_in_root(place->root, parent, O_PATH | O_DIRECTORY) : -1;
	return place->dir;
}

static int make_parents(struct place *place, const struct file_view *view, struct vitro_error *err)
{
	const struct cursor_rules rules = {
		.top = place->root,
		.root = place->root,
		.base = "",
		.uid = view->uid,
		.gid = view->gid,
	};
	AUTO_CURSOR struct cursor cursor = CURSOR_INIT(&rules);
	char *clean = path_clean("/", place->path);
	const char *end;

	if (!clean)
		return error_no_memory(err);
	free(place->path);
	place->path = clean;
	end = place->had_slash ? strchr(clean, '\0') : strrchr(clean, '/');
	if (end > clean && cursor_seek(&cursor, clean + 1, (size_t)(end - clean) - 1, true) < 0)
		return error_from_path(err, "cannot make the directory %.*s in the sandbox",
				       (int)(end - clean), clean);
	return 0;
}

static int enter_name(struct place *place, const char *name, struct vitro_error *err)
{
	char *path = format_text("%s/%s", strcmp(place->path, "/") ? place->path : "", name);

	if (!path)
		return error_no_memory(err);
	free(place->path);
	place->path = path;
	place->name = path_last_name(path);
	place->had_slash = false;
	return 0;
}

static int find_target(struct place *place, const struct put_request *put, struct vitro_error *err)
{
	if (open_directory(place) >= 0)
		return put->name ? enter_name(place, put->name, err) : 0;
	if (put->into_directory || (errno != ENOENT && errno != ENOTDIR && errno != ELOOP))
		return error_from_path(err, "cannot open the directory %s in the sandbox",
				       place->path);
	if (open_parent(place) < 0)
		return error_from_path(err, "cannot open the directory for %s in the sandbox",
				       place->path);
	return 0;
}

/* Returns 0 for no limit. A symbolic link from a mount back to the disk is left to the watchdog. */
static uint64_t room_at(const struct place *place, const struct file_view *view)
{
	AUTO_FREE char *path = path_clean("/", place->path);

	if (path &&
	    (path_is_within_any(path, &view->tmpfs) || path_is_within_any(path, &view->foreign)))
		return 0;
	return view->disk_used < view->disk_limit ? view->disk_limit - view->disk_used : 1;
}

static int receive(const struct place *place, const struct put_request *put,
		   const struct file_view *view, int pipe, struct vitro_error *err)
{
	const struct extractor_options options = {
		.policy = EXTRACT_IN_SANDBOX,
		.dir = place->dir,
		.name = place->name,
		.label = place->path,
		.wants_directory = place->had_slash,
		.undoes_failure = put->undoes_failure,
		.max_bytes = room_at(place, view),
		.max_bytes_name = "what is left of the sandbox's disk limit",
		.root = place->root,
		.uid = view->uid,
		.gid = view->gid,
		.takes_directories = put->is_project,
	};
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&options, &extractor, err));
	return stream_read(pipe, -1, extractor, err);
}

/* An image's symbolic links could have put one of the user's mounts where the volume should be. */
static bool is_own_volume(int dir, const struct file_view *view)
{
	struct stat volume, other;

	if (!is_mount(dir, "") || fstat(dir, &volume) < 0)
		return false;
	for (size_t i = 0; i < view->foreign.count; i++)
		if (stat(view->foreign.items[i], &other) == 0 && is_same_file(&volume, &other))
			return false;
	return true;
}

/* An engine fills a new volume with what the image has at its path. Mount points stay. */
static int empty_volume(const char *path, const struct file_view *view, struct vitro_error *err)
{
	AUTO_CLOSE int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (dir < 0 || walk_start(&walk, dir, ".") < 0)
		return error_from_errno(err, "cannot list %s", path);
	if (!is_own_volume(dir, view))
		return error_set(err, VITRO_E_REFUSED, "another mount covers the project at %s",
				 path);
	while (walk_next(&walk, &entry) > 0) {
		walk_skip(&walk);
		remove_tree(entry.dir, entry.name);
	}
	return 0;
}

/* The image may declare volumes of its own in the project, as for node_modules. */
static int prepare_for_project(const struct place *place, const struct file_view *view,
			       struct vitro_error *err)
{
	for (size_t i = view->layer_count; i-- > 0;)
		if (path_is_within(view->layers[i].path, place->path))
			TRY(empty_volume(view->layers[i].path, view, err));
	umask(0);
	return 0;
}

static int restore(const struct place *place, const struct put_request *put, int pipe,
		   struct vitro_error *err)
{
	const struct extractor_options options = {
		.policy = EXTRACT_MERGED, .dir = place->root, .label = "/", .keeps_xattrs = true
	};
	AUTO_CLOSE int root = openat(place->root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_SINK struct sink *extractor = NULL;

	TRY(extractor_new(&options, &extractor, err));
	TRY(stream_read(pipe, -1, extractor, err));
	if (put->syncs && syncfs(root) < 0)
		return error_from_errno(err, "cannot write the restored files");
	return 0;
}

static int remove_place(struct place *place, struct vitro_error *err)
{
	if (open_parent(place) < 0 ||
	    (unlinkat(place->dir, place->name, 0) < 0 &&
	     (errno != EISDIR || unlinkat(place->dir, place->name, AT_REMOVEDIR) < 0)))
		return error_from_path(err, "cannot remove %s in the sandbox", place->path);
	return 0;
}

static void put_release(struct put_request *put)
{
	wire_free(put_request_codec, put);
}

int serve_put(const struct file_view *view, const struct frame *frame, int pipe,
	      struct vitro_error *err)
{
	AUTO(put_release) struct put_request put = { 0 };
	AUTO(place_release) struct place place = PLACE_INIT;

	if (frame_decode(frame, put_request_codec, &put) < 0 || !put.path ||
	    (put.name && (!*put.name || strchr(put.name, '/'))))
		return error_set(err, VITRO_E_TRANSPORT, "the request to copy in is malformed");
	TRY(start_place(&place, view, put.path, err));
	if (put.removes)
		return remove_place(&place, err);
	if (put.restores)
		return restore(&place, &put, pipe, err);
	if (put.make_parents)
		TRY(make_parents(&place, view, err));
	TRY(find_target(&place, &put, err));
	if (put.is_project)
		TRY(prepare_for_project(&place, view, err));
	return receive(&place, &put, view, pipe, err);
}

static bool is_copy_destination(const struct get_request *get, const struct walk_entry *entry)
{
	struct stat st = entry->st;

	if (get->dest_name &&
	    (strcmp(entry->name, get->dest_name) != 0 || fstat(entry->dir, &st) < 0))
		return false;
	return st.st_dev == get->dest_device && st.st_ino == get->dest_inode;
}

static enum sender_choice choose_for_copy(void *context, const struct walk_entry *entry)
{
	const struct get_request *get = context;

	if (!S_ISDIR(entry->st.st_mode))
		return get->listing_depth ? SEND_EMPTY : SEND_ALL;
	if (entry->depth + 1 == get->listing_depth)
		return SEND_EMPTY;
	if (is_copy_destination(get, entry))
		return SEND_NOTHING;
	return is_kernel_interface(entry->dir, entry->name) ? SEND_EMPTY : SEND_ALL;
}

/* Mounts are matched by device and inode, since a symbolic link can give one another path. */
struct mounts {
	struct stat *tops;
	size_t count;
	const struct strlist *host_files; /* these go in, as far as they are public */
};

static void mounts_release(struct mounts *mounts)
{
	free(mounts->tops);
}

static int add_mounts(struct mounts *mounts, int root, const struct strlist *paths,
		      struct vitro_error *err)
{
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_CLOSE int fd = -1;
		struct stat *top;

		if (strlist_has(mounts->host_files, paths->items[i]))
			continue;
		fd = open_in_root(root, paths->items[i], O_PATH);
		top = ARRAY_ADD(mounts->tops, mounts->count);
		if (fd < 0 || !top || fstat(fd, top) < 0)
			return error_from_errno(err, "cannot find the mount %s to leave it out",
						paths->items[i]);
	}
	return 0;
}

static enum sender_choice choose_for_export(void *context, const struct walk_entry *entry)
{
	const struct mounts *mounts = context;

	for (size_t i = 0; i < mounts->count; i++)
		if (is_same_file(&entry->st, &mounts->tops[i]))
			return SEND_EMPTY;
	for (size_t i = 0; i < mounts->host_files->count && !is_public_mode(entry->st.st_mode); i++)
		if (path_is_within(entry->path, mounts->host_files->items[i] + 1))
			return SEND_NOTHING;
	return SEND_ALL;
}

static int send_everything(int root, const struct file_view *view, const struct get_request *get,
			   struct sink *sink, struct vitro_error *err)
{
	static const struct strlist none;
	AUTO(mounts_release)
	struct mounts mounts = { .host_files = get->omits_host_files ? &none : &view->host_files };
	const struct sender_options options = {
		.label = "/",
		/* The rest is the image's, and no program in the sandbox can read it either. */
		.skip_forbidden = true,
		/* In an overlay of the host's /usr, even root's own files may be hidden. */
		.fails_on_own = view->layer_count == 0 || view->layers[0].is_merged,
		.choose = choose_for_export,
		.context = &mounts,
	};

	TRY(add_mounts(&mounts, root, &view->foreign, err));
	TRY(add_mounts(&mounts, root, &view->tmpfs, err));
	return sender_run(root, ".", &options, sink, err);
}

static int send_path(struct place *place, struct get_request *get, struct sink *sink,
		     struct vitro_error *err)
{
	const struct sender_options options = {
		.label = place->path,
		.skip_forbidden = get->listing_depth > 0,
		.choose = choose_for_copy,
		.context = get,
	};
	struct stat st;

	place->name = ".";
	if ((place->had_slash ? open_directory(place) : open_parent(place)) < 0 ||
	    fstatat(place->dir, place->name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return error_from_path(err, "cannot find %s in the sandbox", place->path);
	if (is_kernel_interface(place->dir, place->name))
		return with_hint(error_set(err, VITRO_E_BAD_INPUT,
					   "%s is generated by the kernel, and cannot be copied",
					   place->path),
				 err, "read it with a program inside, such as cat");
	return sender_run(place->dir, place->name, &options, sink, err);
}

static void get_release(struct get_request *get)
{
	wire_free(get_request_codec, get);
}

int serve_get(const struct file_view *view, const struct frame *frame, int pipe,
	      struct vitro_error *err)
{
	AUTO(get_release) struct get_request get = { 0 };
	AUTO(place_release) struct place place = PLACE_INIT;
	AUTO_SINK struct sink *writer = NULL;

	if (frame_decode(frame, get_request_codec, &get) < 0)
		return error_set(err, VITRO_E_TRANSPORT, "the request to copy out is malformed");
	TRY(start_place(&place, view, get.path ? get.path : "/", err));
	TRY(stream_writer_new(pipe, -1, &writer, err));
	return get.path ? send_path(&place, &get, writer, err)
			: send_everything(place.root, view, &get, writer, err);
}
