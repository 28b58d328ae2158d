/* Reads a file tree from a supervisor into a sink. */
#include <string.h>

#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/snapshot/file_index.h"

/* A sink that keeps the workload frozen for as long as records arrive, and passes them on. */
struct fetch {
	struct sink sink;
	struct sink *next;
	struct freeze_request freeze;
	/* For a layer. Its whiteouts and opaque directories follow from two indexes. */
	struct file_index *index;
	struct index_changes changes;
	json_t *directories; /* for a commit, the set of those that were passed on */
};

static int read_tree(int control_fd, enum frame_type type, wire_codec *codec, const void *body,
		     struct sink *sink, struct vitro_error *err)
{
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	int status;

	TRY(file_request_open(&transfer, control_fd, type, codec, body, err));
	status = stream_read(transfer.pipe, transfer.request.request_fd, sink, err);
	return file_request_finish(&transfer, status, err);
}

static int add_marker(const struct fetch *fetch, enum record_type type, const char *path,
		      struct vitro_error *err)
{
	const struct record record = { .type = type, .path = path + 1 };

	TRY(record_check(&record, err));
	return fetch->next->add(fetch->next, &record, err);
}

static int add_opaque(const struct fetch *fetch, const char *name, struct vitro_error *err)
{
	AUTO_FREE char *path = format_text("/%s", name);
	struct indexed_file *file = path ? file_index_find(fetch->index, path, strlen(path)) : NULL;

	if (!path)
		return error_no_memory(err);
	if (!file || !file->is_replaced || !file->entry.is_opaque)
		return 0;
	/* A directory has a record for each layer that it is in. */
	file->is_replaced = false;
	return add_marker(fetch, RECORD_OPAQUE, path, err);
}

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	/* Docker and Podman refuse a layer that lists a path twice. */
	if (fetch->directories && record->type == RECORD_DIRECTORY) {
		if (json_object_get(fetch->directories, record->path))
			return 0;
		if (json_object_set_new_nocheck(fetch->directories, record->path, json_true()) < 0)
			return error_no_memory(err);
	}
	TRY(fetch->next->add(fetch->next, record, err));
	return fetch->index && record->type == RECORD_DIRECTORY
		       ? add_opaque(fetch, record->path, err)
		       : 0;
}

static int write_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	return fetch->next->write(fetch->next, offset, bytes, size, err);
}

static ssize_t move(struct sink *sink, const struct extent *extent, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	return fetch->next->move(fetch->next, extent, err);
}

static int end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	return fetch->next->end_file(fetch->next, size, err);
}

/* The next sink is finished only if the workload stayed frozen throughout. */
static int finish(struct sink *sink, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	TRY(freeze_request_finish(&fetch->freeze, 0, err));
	for (size_t i = 0; i < fetch->changes.whiteouts.count; i++)
		TRY(add_marker(fetch, RECORD_WHITEOUT, fetch->changes.whiteouts.items[i], err));
	return fetch->next->finish(fetch->next, err);
}

static void fetch_release(struct fetch *fetch)
{
	freeze_request_close(&fetch->freeze);
	buffer_release(&fetch->changes.wanted);
	strlist_release(&fetch->changes.whiteouts);
	json_decref(fetch->directories);
}

static struct fetch fetch_into(struct sink *sink)
{
	return (struct fetch){
		.sink = { add, write_data, sink->move ? move : NULL, end_file, finish, NULL },
		.next = sink,
		.freeze = FREEZE_REQUEST_INIT,
	};
}

int files_fetch(int control_fd, const struct get_request *get, struct sink *sink,
		struct vitro_error *err)
{
	return read_tree(control_fd, FRAME_GET, get_request_codec, get, sink, err);
}

static int read_changes(int control_fd, const struct file_index *since, bool with_snapshots,
			struct fetch *fetch, struct vitro_error *err)
{
	struct diff_request diff = { .as_layer = true, .with_snapshots = with_snapshots };

	TRY(file_index_fetch(control_fd, &fetch->freeze, since, with_snapshots, fetch->index, err));
	TRY(file_index_compare(since, fetch->index, &fetch->changes, err));
	diff.key = fetch->index->key;
	diff.for_commit = fetch->index->for_commit;
	diff.with_image = fetch->index->with_image;
	diff.wanted = fetch->changes.wanted;
	TRY(read_tree(control_fd, FRAME_DIFF, diff_request_codec, &diff, &fetch->sink, err));
	return diff.wanted.size > 0;
}

int files_fetch_changes(int control_fd, const struct file_index *since, bool with_snapshots,
			struct file_index *now, struct sink *sink, struct vitro_error *err)
{
	AUTO(fetch_release) struct fetch fetch = fetch_into(sink);
	int status;

	fetch.index = now;
	if (now->for_commit && !(fetch.directories = json_object()))
		return error_no_memory(err);
	TRY(freeze_request_open(&fetch.freeze, control_fd, err));
	status = read_changes(control_fd, since, with_snapshots, &fetch, err);
	return freeze_request_finish(&fetch.freeze, status, err);
}

int files_fetch_indexed(int control_fd, const struct get_request *get, struct file_index *index,
			struct sink *sink, struct vitro_error *err)
{
	AUTO(fetch_release) struct fetch fetch = fetch_into(sink);
	int status;

	TRY(freeze_request_open(&fetch.freeze, control_fd, err));
	if (index && file_index_fetch(control_fd, &fetch.freeze, &(struct file_index){ 0 }, true,
				      index, NULL) < 0)
		file_index_release(index);
	status = files_fetch(control_fd, get, &fetch.sink, err);
	return freeze_request_finish(&fetch.freeze, status, err);
}

int files_fetch_frozen(int control_fd, const struct get_request *get, struct sink *sink,
		       struct vitro_error *err)
{
	return files_fetch_indexed(control_fd, get, NULL, sink, err);
}
