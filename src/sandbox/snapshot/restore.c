#include "sandbox/snapshot/restore.h"

#include <fcntl.h>

#include "base/sigpipe.h"
#include "base/text/affix.h"
#include "fs/transfer/stream.h"
#include "fs/walk.h"
#include "project/applied.h"
#include "sandbox/files/file_request.h"
#include "sandbox/snapshot/applied_links.h"
#include "sandbox/snapshot/file_index.h"
#include "sandbox/snapshot/snapshot.h"

static int remove_indexes(int dir)
{
	AUTO_STRLIST struct strlist names = { 0 };

	TRY(directory_entries(dir, ".", &names));
	for (size_t i = 0; i < names.count; i++)
		if (ends_with(names.items[i], INDEX_SUFFIX))
			TRY(unlinkat(dir, names.items[i], 0));
	return 0;
}

int restore_begin(const struct engine *engine, const struct scratch *state, struct vitro_error *err)
{
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };

	TRY(snapshot_base_load(state->dir, &base, err));
	if (!base.is_pending)
		return 0;
	TRY(engine->reset_files(engine, state, err));
	unapplied_forget(state->dir);
	if (base.label)
		TRY(applied_links_restore(state->dir, base.label, state->dir, err));
	if (remove_indexes(state->dir) < 0 || fsync(state->dir) < 0)
		return error_from_errno(err, "cannot discard the sandbox's files");
	if (!engine->find_snapshot_ids)
		return 1;
	base.is_pending = false;
	return snapshot_base_store(state->dir, &base, err);
}

static int send_stream(int control_fd, uint64_t id, bool is_last, struct vitro_error *err)
{
	const struct put_request put = { (char *)"/", .restores = true, .syncs = is_last };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int stream = -1;
	HOLD_SIGPIPE;

	TRY(snapshot_layer_path(id, SNAPSHOT_STREAM, &path, err));
	if ((stream = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return error_from_errno(err, "cannot open %s", path);
	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return file_request_finish(&transfer, stream_read(stream, -1, transfer.writer, err), err);
}

/* With this index, the next snapshot need not hold the restored files again. */
static int store_index(int control_fd, int dir, uint64_t mark, struct vitro_error *err)
{
	AUTO_FILE_INDEX struct file_index index = { .mark = mark };

	TRY(file_index_fetch(control_fd, NULL, &(struct file_index){ 0 }, false, &index, err));
	return file_index_store(dir, SNAPSHOT_INDEX, &index, err);
}

/* The snapshot has all of the project, and Podman fills a new volume from the image. */
static int empty_project(int control_fd, const char *path, struct vitro_error *err)
{
	const struct put_request put = { (char *)path, .into_directory = true, .is_project = true };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	HOLD_SIGPIPE;

	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return file_request_finish(&transfer, transfer.writer->finish(transfer.writer, err), err);
}

int restore_finish(int control_fd, int sandbox_dir, const char *project, struct vitro_error *err)
{
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };
	const struct snapshot_stack *stack = &base.stack;

	TRY(snapshot_base_load(sandbox_dir, &base, err));
	if (project)
		TRY(empty_project(control_fd, project, err));
	for (size_t i = 0; i < stack->count; i++) {
		const bool is_last = i + 1 == stack->count;

		TRY(send_stream(control_fd, stack->layers[i].id, is_last, err));
		if (is_last)
			TRY(store_index(control_fd, sandbox_dir, stack->layers[i].id, err));
	}
	base.is_pending = false;
	return snapshot_base_store(sandbox_dir, &base, err);
}
