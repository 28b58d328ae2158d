/*
 * Reads a file tree from a supervisor into a sink.
 *
 * A record without `is_verified` comes from an older supervisor, which pads with zeros if a large
 * file shrinks while it is read. Such a file is fetched a second time and compared before it is
 * accepted.
 */
#include <string.h>

#include "base/buffer.h"
#include "fs/transfer/checksum.h"
#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"
#include "sandbox/files/freeze_request.h"

/* Such a supervisor reads files below this size in one call, so it never pads them. */
#define MIN_PADDED_SIZE (128U << 10)

struct fetch {
	struct sink sink;
	struct sink *next;
	int control_fd;
	const char *top;
	struct freeze_request freeze;
	char *unverified; /* path of the current file if it needs verifying, or NULL */
	struct checksum checksum;
};

/* Computes the checksum of the first `size` bytes of one file. */
struct verifier {
	struct sink sink;
	uint64_t size;
	bool is_long_enough;
	struct checksum checksum;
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

static int expect_file(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	(void)sink;
	return record->type == RECORD_FILE ? 0 : error_set(err, VITRO_E_NO_SUCH_PATH, "it is gone");
}

static int checksum_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
			 struct vitro_error *err)
{
	struct verifier *verifier = (struct verifier *)sink;

	(void)err;
	if (offset < verifier->size)
		checksum_add(&verifier->checksum, offset, bytes,
			     size < verifier->size - offset ? size : verifier->size - offset);
	return 0;
}

static int check_size(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct verifier *verifier = (struct verifier *)sink;

	(void)err;
	verifier->is_long_enough = size >= verifier->size;
	return 0;
}

static int finish_nothing(struct sink *sink, struct vitro_error *err)
{
	(void)sink, (void)err;
	return 0;
}

static int verify(const struct fetch *fetch, uint64_t size, struct vitro_error *err)
{
	const struct get_request get = { .path = fetch->unverified };
	struct verifier verifier = {
		.sink = { .add = expect_file,
			  .write = checksum_data,
			  .end_file = check_size,
			  .finish = finish_nothing },
		.size = size,
	};
	const int status = read_tree(fetch->control_fd, FRAME_GET, get_request_codec, &get,
				     &verifier.sink, err);

	if (status < 0 && status != VITRO_E_NO_SUCH_PATH)
		return status;
	if (verifier.is_long_enough && checksum_equal(&verifier.checksum, &fetch->checksum))
		return 0;
	return with_hint(file_has_changed(fetch->unverified, "", err), err,
			 "an older vitro started this sandbox, and cannot freeze it; restart it");
}

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	if (record->type == RECORD_FILE && !record->is_verified &&
	    record->size >= MIN_PADDED_SIZE) {
		fetch->checksum = (struct checksum){ 0 };
		fetch->unverified =
			format_text("%s%s%s", fetch->top, *record->path ? "/" : "", record->path);
		if (!fetch->unverified)
			return error_no_memory(err);
	}
	return fetch->next->add(fetch->next, record, err);
}

static int write_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	if (fetch->unverified)
		checksum_add(&fetch->checksum, offset, bytes, size);
	return fetch->next->write(fetch->next, offset, bytes, size, err);
}

static ssize_t move(struct sink *sink, const struct extent *extent, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	freeze_request_renew(&fetch->freeze);
	return fetch->unverified ? 0 : fetch->next->move(fetch->next, extent, err);
}

static int end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct fetch *fetch = (struct fetch *)sink;

	if (fetch->unverified)
		TRY(verify(fetch, size, err));
	free(take_pointer(&fetch->unverified));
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
	free(fetch->unverified);
}

/* If `get` is NULL, this fetches the changes as a layer. */
static int fetch_tree(int control_fd, const struct get_request *get, bool freezes,
		      struct sink *sink, struct vitro_error *err)
{
	const struct diff_request diff = { .as_layer = true };
	AUTO(fetch_release)
	struct fetch fetch = {
		.sink = { add, write_data, sink->move ? move : NULL, end_file, finish, NULL },
		.next = sink,
		.control_fd = control_fd,
		.top = get && get->path ? get->path : "",
		.freeze = FREEZE_REQUEST_INIT,
	};
	int status;

	if (freezes)
		TRY(freeze_request_open(&fetch.freeze, control_fd, err));
	status = get ? read_tree(control_fd, FRAME_GET, get_request_codec, get, &fetch.sink, err)
		     : read_tree(control_fd, FRAME_DIFF, diff_request_codec, &diff, &fetch.sink,
				 err);
	return freeze_request_finish(&fetch.freeze, status, err);
}

int files_fetch(int control_fd, const struct get_request *get, struct sink *sink,
		struct vitro_error *err)
{
	return fetch_tree(control_fd, get, false, sink, err);
}

int files_fetch_frozen(int control_fd, const struct get_request *get, struct sink *sink,
		       struct vitro_error *err)
{
	return fetch_tree(control_fd, get, true, sink, err);
}

int files_fetch_layer(int control_fd, struct sink *sink, struct vitro_error *err)
{
	return fetch_tree(control_fd, NULL, true, sink, err);
}
