#include "sandbox/snapshot/layer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/random.h>

#include "base/descriptor.h"
#include "base/sigpipe.h"
#include "fs/transfer/stream.h"
#include "host/helper.h"
#include "host/scratch.h"
#include "sandbox/files/files.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static int cannot_write(struct vitro_error *err)
{
	return error_from_errno(err, "cannot write the snapshot");
}

void layer_unstage(int sandbox_dir)
{
	if (faccessat(sandbox_dir, STAGED_LAYER, F_OK, 0) == 0 &&
	    scratch_discard(sandbox_dir, STAGED_LAYER, NULL) == 0)
		scratch_sweep_in_background();
}

/* Returns a descriptor of the layer's directory. */
static int begin_layer(int sandbox_dir, struct snapshot_layer *layer)
{
	layer_unstage(sandbox_dir);
	TRY(getentropy(&layer->id, sizeof(layer->id)));
	TRY(mkdirat(sandbox_dir, STAGED_LAYER, 0700));
	return openat(sandbox_dir, STAGED_LAYER, DIRECTORY_FLAGS);
}

/* Like an upper directory, a tree has the sandbox's own ids, and so needs no id-mapped mount. */
static int make_root(int dir, const struct id_maps *ids)
{
	TRY(mkdirat(dir, SNAPSHOT_ROOT, 0700));
	if (ids->privileged)
		TRY(fchownat(dir, SNAPSHOT_ROOT, ids->users.ranges[0].outside,
			     ids->groups.ranges[0].outside, 0));
	return openat(dir, SNAPSHOT_ROOT, DIRECTORY_FLAGS);
}

static int start_tree(struct helper *helper, const struct id_maps *ids, const int *fds,
		      size_t count, struct vitro_error *err)
{
	const struct helper_task task = { .kind = HELPER_TASK_SNAPSHOT, .ids = *ids };

	return helper_task_start_as(helper, &task, fds, count, err);
}

static int await_tree(struct helper *helper, int dir, struct snapshot_layer *layer,
		      struct vitro_error *err)
{
	const int size = helper_task_wait(helper, err);

	TRY(size);
	layer->size = (uint64_t)size << 10;
	return fsync(dir) < 0 ? cannot_write(err) : 0;
}

static int fetch_to(int fd, int control_fd, const struct file_index *since, struct file_index *now,
		    struct vitro_error *err)
{
	AUTO_SINK struct sink *writer = NULL;
	HOLD_SIGPIPE;

	TRY(stream_writer_new(fd, -1, &writer, err));
	return files_fetch_changes(control_fd, since, false, now, writer, err);
}

static int fetch_tree(int dir, int control_fd, const struct id_maps *ids,
		      const struct file_index *since, struct file_index *now,
		      struct snapshot_layer *layer, struct vitro_error *err)
{
	AUTO_HELPER struct helper helper = HELPER_INIT;
	AUTO_CLOSE int root = make_root(dir, ids);
	AUTO_CLOSE int reader = -1, writer = -1;
	struct vitro_error why;
	int has_changed;

	if (root < 0 || make_pipe(&reader, &writer) < 0)
		return cannot_write(err);
	TRY(start_tree(&helper, ids, (int[]){ root, reader }, 2, err));
	close_fd(&reader);
	has_changed = fetch_to(writer, control_fd, since, now, err);
	close_fd(&writer);
	/* A failure on either side breaks the pipe for the other. */
	if (await_tree(&helper, dir, layer, &why) < 0 &&
	    (has_changed >= 0 || why.code != VITRO_E_TRANSPORT))
		return error_copy(err, &why);
	return has_changed;
}

int layer_stage_changes(int sandbox_dir, int control_fd, const struct id_maps *ids,
			const struct file_index *since, struct file_index *now,
			struct snapshot_layer *layer, struct vitro_error *err)
{
	AUTO_CLOSE int dir = begin_layer(sandbox_dir, layer);
	AUTO_CLOSE int stream = -1;
	int has_changed;

	if (dir < 0)
		return cannot_write(err);
	if (ids)
		return fetch_tree(dir, control_fd, ids, since, now, layer, err);
	stream = openat(dir, SNAPSHOT_STREAM, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (stream < 0)
		return cannot_write(err);
	TRY(has_changed = fetch_to(stream, control_fd, since, now, err));
	layer->size = (uint64_t)lseek(stream, 0, SEEK_CUR);
	return fsync(stream) < 0 || fsync(dir) < 0 ? cannot_write(err) : has_changed;
}

static int open_parts(const struct snapshot_stack *parts, int *fds, struct vitro_error *err)
{
	for (size_t i = 0; i < parts->count; i++) {
		AUTO_FREE char *path = NULL;

		TRY(snapshot_layer_path(parts->layers[i].id, SNAPSHOT_ROOT, &path, err));
		if ((fds[i] = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
			return error_from_errno(err, "cannot open %s", path);
	}
	return 0;
}

/* The files are copied. Hard links would show in the link counts of every sandbox that has them. */
int layer_stage_merged(int sandbox_dir, const struct id_maps *ids,
		       const struct snapshot_stack *parts, struct snapshot_layer *layer,
		       struct vitro_error *err)
{
	const size_t count = 1 + parts->count;
	AUTO_HELPER struct helper helper = HELPER_INIT;
	AUTO_CLOSE int dir = begin_layer(sandbox_dir, layer);
	AUTO_FREE int *fds = dir < 0 ? NULL : malloc(count * sizeof(*fds));
	int status;

	if (!fds)
		return cannot_write(err);
	memset(fds, -1, count * sizeof(*fds));
	fds[0] = make_root(dir, ids);
	status = fds[0] < 0 ? cannot_write(err) : open_parts(parts, fds + 1, err);
	if (status == 0)
		status = start_tree(&helper, ids, fds, count, err);
	close_fds(fds, count);
	return status < 0 ? status : await_tree(&helper, dir, layer, err);
}
