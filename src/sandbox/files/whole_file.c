/* One file of a sandbox, to or from memory, or to a descriptor. */
#include <string.h>
#include <time.h>

#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/sigpipe.h"
#include "base/text/quantity.h"
#include "fs/path.h"
#include "fs/transfer/stream.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"

/* As many as the kernel follows. */
#define MOST_LINKS 40

struct haul {
	struct sink sink;
	char *path;
	uint64_t room;
	char *next_path; /* where `path` leads, if it is a link */
	bool is_file;
	uint32_t mode;
	struct buffer bytes;
	/* With a label, the bytes go to `fd` instead. */
	const char *label;
	int fd;
	uint64_t written;
};

static void haul_release(struct haul *haul)
{
	free(haul->path);
	free(haul->next_path);
	buffer_release(&haul->bytes);
}

/* The sandbox resolves the joined path, inside its own root. */
static int note_link(struct haul *haul, const char *target, struct vitro_error *err)
{
	const int directory = *target == '/' ? 0 : (int)(path_last_name(haul->path) - haul->path);

	haul->next_path = format_text("%.*s%s", directory, haul->path, target);
	return haul->next_path ? 0 : error_no_memory(err);
}

static int take_record(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct haul *haul = (struct haul *)sink;
	const bool is_first = !haul->is_file && !haul->next_path;

	if (is_first && record->type == RECORD_SYMLINK)
		return note_link(haul, record->target, err);
	if (!is_first || record->type != RECORD_FILE)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is %s", haul->path,
				 record->type == RECORD_DIRECTORY ? "a directory"
								  : "not a plain file");
	haul->is_file = true;
	haul->mode = record->mode;
	if (haul->label)
		return 0;
	if (record->size > haul->room)
		return error_set(err, VITRO_E_TOO_LARGE, "%s has %s, and the most is %s",
				 haul->path, describe_size(record->size).text,
				 describe_size(haul->room).text);
	if (buffer_reserve(&haul->bytes, record->size + 1) < 0)
		return error_no_memory(err);
	memset(haul->bytes.data, 0, record->size);
	buffer_resize(&haul->bytes, record->size);
	return 0;
}

static int check_range(const struct haul *haul, uint64_t offset, uint64_t size,
		       struct vitro_error *err)
{
	if (haul->is_file && offset <= haul->bytes.size && size <= haul->bytes.size - offset)
		return 0;
	return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent more than %s holds", haul->path);
}

/* Writes `bytes` at `offset`, after zeros for the hole before it. */
static int pass_on(struct haul *haul, uint64_t offset, const void *bytes, size_t size,
		   struct vitro_error *err)
{
	static const char zeros[16384];
	int status = 0;

	while (status == 0 && haul->written < offset) {
		const uint64_t gap = offset - haul->written;
		const size_t piece = gap < sizeof(zeros) ? gap : sizeof(zeros);

		status = write_all(haul->fd, zeros, piece);
		haul->written += piece;
	}
	haul->written += size;
	if (status < 0 || write_all(haul->fd, bytes, size) < 0)
		return error_from_errno(err, "cannot write to %s", haul->label);
	return 0;
}

static int take_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		     struct vitro_error *err)
{
	struct haul *haul = (struct haul *)sink;

	if (haul->label)
		return pass_on(haul, offset, bytes, size, err);
	TRY(check_range(haul, offset, size, err));
	memcpy(haul->bytes.data + offset, bytes, size);
	return 0;
}

static int take_end(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct haul *haul = (struct haul *)sink;

	if (haul->label)
		return pass_on(haul, size, "", 0, err);
	TRY(check_range(haul, 0, size, err));
	buffer_resize(&haul->bytes, size);
	return 0;
}

static int finish(struct sink *sink, struct vitro_error *err)
{
	const struct haul *haul = (struct haul *)sink;

	if (haul->is_file || haul->next_path)
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT, "%s is not a plain file", haul->path);
}

/* A file that is being rewritten is read again with the workload frozen, if none has gone out. */
static int fetch(int door, struct haul *haul, struct vitro_error *err)
{
	const struct get_request get = { .path = haul->path };
	struct vitro_error first;
	const int status = files_fetch(door, &get, &haul->sink, &first);

	if (status < 0 && first.cause == ESTALE && !haul->label) {
		haul->is_file = false;
		buffer_release(&haul->bytes);
		return files_fetch_frozen(door, &get, &haul->sink, err);
	}
	if (status < 0)
		error_copy(err, &first);
	return status;
}

/* However it ends, the haul's path is where the links led. */
static int follow(int door, const char *path, struct haul *haul, struct vitro_error *err)
{
	haul->sink = (struct sink){
		.add = take_record, .write = take_data, .end_file = take_end, .finish = finish
	};
	haul->path = strdup(path);
	if (!haul->path)
		return error_no_memory(err);
	for (int links = 0; links <= MOST_LINKS; links++) {
		TRY(fetch(door, haul, err));
		if (!haul->next_path)
			return 0;
		free(haul->path);
		haul->path = take_pointer(&haul->next_path);
	}
	return error_set(err, VITRO_E_BAD_INPUT, "%s leads through too many links", path);
}

int files_read(int door, const char *path, uint64_t room, const struct strlist *secrets,
	       struct buffer *bytes, struct vitro_error *err)
{
	AUTO(haul_release) struct haul haul = { .room = room };
	AUTO(mask_release) struct mask mask = { .secrets = secrets };

	if (!*path)
		return error_set(err, VITRO_E_BAD_INPUT, "the path is empty");
	TRY(follow(door, path, &haul, err));
	if (buffer_reserve(bytes, 1) < 0 ||
	    mask_feed(&mask, haul.bytes.data, haul.bytes.size, true, bytes) < 0)
		return error_no_memory(err);
	buffer_resize(bytes, bytes->size);
	return 0;
}

int files_read_to(int door, const char *path, int fd, const char *label, struct vitro_error *err)
{
	AUTO(haul_release) struct haul haul = { .label = label, .fd = fd };
	int status;
	HOLD_SIGPIPE;

	status = follow(door, path, &haul, err);
	if (status == VITRO_E_BAD_INPUT)
		error_hint(err, "only a file can go to %s; for a tar stream, write -", label);
	return status;
}

static int send_file(struct sink *writer, const struct record *record, const void *bytes,
		     struct vitro_error *err)
{
	TRY(writer->add(writer, record, err));
	if (record->size > 0)
		TRY(writer->write(writer, 0, bytes, record->size, err));
	TRY(writer->end_file(writer, record->size, err));
	return writer->finish(writer, err);
}

/* The kernel will not unlink a file whose owner or group the user namespace does not map. */
static int explain_put(int code, const char *path, struct vitro_error *err)
{
	if (code == 0 || !err || err->cause != EOVERFLOW)
		return code;
	return with_hint(
		error_set(
			err, code,
			"cannot write %s: it or its directory has an owner or group with no id in the sandbox",
			path),
		err, "write to another path");
}

int files_write(int door, const char *path, const void *bytes, size_t size, struct vitro_error *err)
{
	AUTO(haul_release) struct haul old = { .mode = 0644 };
	AUTO_FILE_REQUEST struct file_request asked = FILE_REQUEST_INIT;
	AUTO_SINK struct sink *writer = NULL;
	/* With no room, this learns the mode and the true path, and carries no data. */
	const int found = follow(door, path, &old, err);
	const struct put_request put = { .path = old.path, .make_parents = true };
	const struct record record = {
		.type = RECORD_FILE, .path = "", .mode = old.mode, .mtime = time(NULL), .size = size
	};
	HOLD_SIGPIPE;

	if (!*path)
		return error_set(err, VITRO_E_BAD_INPUT, "the path is empty");
	/* Any hint that came with it is about reading. */
	if (found == VITRO_E_BAD_INPUT && !old.is_file)
		return with_hint(found, err, "name a plain file, or write with a program inside");
	if (found < 0 && found != VITRO_E_NO_SUCH_PATH && !old.is_file)
		return found;
	if (!*path_last_name(old.path))
		return error_set(err, VITRO_E_BAD_INPUT, "'%s' is not the name of a file", path);
	TRY(file_request_open(&asked, door, FRAME_PUT, put_request_codec, &put, err));
	TRY(stream_writer_new(asked.pipe, asked.request.control, &writer, err));
	return explain_put(file_request_finish(&asked, send_file(writer, &record, bytes, err), err),
			   path, err);
}
