/* Reads a file tree from a supervisor into a sink. */
#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/files/freeze_request.h"

/* A sink that keeps the workload frozen for as long as records arrive, and passes them on. */
struct fetch {
	struct sink sink;
	struct sink *next;
	struct freeze_request freeze;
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

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	return fetch->next->add(fetch->next, record, err);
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
	return fetch->next->finish(fetch->next, err);
}

static void fetch_release(struct fetch *fetch)
{
	freeze_request_close(&fetch->freeze);
}

static int read_frozen_tree(int control_fd, enum frame_type type, wire_codec *codec,
			    const void *body, struct sink *sink, struct vitro_error *err)
{
	AUTO(fetch_release)
	struct fetch fetch = {
		.sink = { add, write_data, sink->move ? move : NULL, end_file, finish, NULL },
		.next = sink,
		.freeze = FREEZE_REQUEST_INIT,
	};
	int status;

	TRY(freeze_request_open(&fetch.freeze, control_fd, err));
	status = read_tree(control_fd, type, codec, body, &fetch.sink, err);
	return freeze_request_finish(&fetch.freeze, status, err);
}

int files_fetch(int control_fd, const struct get_request *get, struct sink *sink,
		struct vitro_error *err)
{
	return read_tree(control_fd, FRAME_GET, get_request_codec, get, sink, err);
}

int files_fetch_frozen(int control_fd, const struct get_request *get, struct sink *sink,
		       struct vitro_error *err)
{
	return read_frozen_tree(control_fd, FRAME_GET, get_request_codec, get, sink, err);
}

int files_fetch_layer(int control_fd, struct sink *sink, struct vitro_error *err)
{
	const struct diff_request diff = { .as_layer = true };

	return read_frozen_tree(control_fd, FRAME_DIFF, diff_request_codec, &diff, sink, err);
}
