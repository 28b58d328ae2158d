/* Reads one file of a sandbox into memory or to a descriptor, or writes one from memory. */
#include <string.h>
#include <time.h>

#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/sigpipe.h"
#include "base/text/quantity.h"
#include "fs/path.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"

/* The same limit as the kernel's. */
#define MAX_SYMLINKS 40

struct file_reader {
	struct sink sink;
	char *path;
	uint64_t max_size;
	char *next_path; /* the target of `path`, if that is a symbolic link */
	bool is_file;
	uint32_t mode;
	struct buffer bytes;
	/* If `label` is set, the bytes go to `fd` instead. */
	const char *label;
	int fd;
	uint64_t written;
};

static void file_reader_release(struct file_reader *reader)
{
	free(reader->path);
	free(reader->next_path);
	buffer_release(&reader->bytes);
}

/* The sandbox resolves the joined path, inside its own root. */
static int set_link_target(struct file_reader *reader, const char *target, struct vitro_error *err)
{
	const int directory =
		*target == '/' ? 0 : (int)(path_last_name(reader->path) - reader->path);

	reader->next_path = format_text("%.*s%s", directory, reader->path, target);
	return reader->next_path ? 0 : error_no_memory(err);
}

static int on_record(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct file_reader *reader = (struct file_reader *)sink;
	const bool is_first = !reader->is_file && !reader->next_path;

	if (is_first && record->type == RECORD_SYMLINK)
		return set_link_target(reader, record->target, err);
	if (!is_first || record->type != RECORD_FILE)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is %s", reader->path,
				 record->type == RECORD_DIRECTORY ? "a directory"
								  : "not a plain file");
	reader->is_file = true;
	reader->mode = record->mode;
	if (reader->label)
		return record->size - record_data_size(record) <= RECORD_MAX_FILLED
			       ? 0
			       : with_hint(file_is_too_sparse(reader->path, "a stream has no holes",
							      err),
					   err, "copy it to a file, or to - for a tar archive");
	if (record->size > reader->max_size)
		return error_set(err, VITRO_E_TOO_LARGE, "%s is %s, which is over the limit of %s",
				 reader->path, describe_size(record->size).text,
				 describe_size(reader->max_size).text);
	if (buffer_reserve(&reader->bytes, record->size + 1) < 0)
		return error_no_memory(err);
	memset(reader->bytes.data, 0, record->size);
	buffer_resize(&reader->bytes, record->size);
	return 0;
}

static int check_range(const struct file_reader *reader, uint64_t offset, uint64_t size,
		       struct vitro_error *err)
{
	if (reader->is_file && offset <= reader->bytes.size && size <= reader->bytes.size - offset)
		return 0;
	return error_set(err, VITRO_E_TRANSPORT, "the sandbox sent more than %s holds",
			 reader->path);
}

/* Writes `bytes` at `offset`, after zeros for the hole before it. */
static int write_to_fd(struct file_reader *reader, uint64_t offset, const void *bytes, size_t size,
		       struct vitro_error *err)
{
	static const char zeros[16384];
	int status = 0;

	while (status == 0 && reader->written < offset) {
		const uint64_t gap = offset - reader->written;
		const size_t piece = gap < sizeof(zeros) ? gap : sizeof(zeros);

		status = write_all(reader->fd, zeros, piece);
		reader->written += piece;
	}
	reader->written += size;
	if (status < 0 || write_all(reader->fd, bytes, size) < 0)
		return error_from_errno(err, "cannot write to %s", reader->label);
	return 0;
}

static int on_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		   struct vitro_error *err)
{
	struct file_reader *reader = (struct file_reader *)sink;

	if (reader->label)
		return write_to_fd(reader, offset, bytes, size, err);
	TRY(check_range(reader, offset, size, err));
	memcpy(reader->bytes.data + offset, bytes, size);
	return 0;
}

static int on_end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct file_reader *reader = (struct file_reader *)sink;

	if (reader->label)
		return write_to_fd(reader, size, "", 0, err);
	TRY(check_range(reader, 0, size, err));
	buffer_resize(&reader->bytes, size);
	return 0;
}

static int finish(struct sink *sink, struct vitro_error *err)
{
	const struct file_reader *reader = (struct file_reader *)sink;

	if (reader->is_file || reader->next_path)
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT, "%s is not a plain file", reader->path);
}

/*
 * A file that changes during the read is read again with the workload frozen, unless its bytes are
 * being streamed out.
 */
static int fetch(int control_fd, struct file_reader *reader, struct vitro_error *err)
{
	const struct get_request get = { .path = reader->path };
	struct vitro_error first;
	const int status = files_fetch(control_fd, &get, &reader->sink, &first);

	if (status < 0 && first.cause == ESTALE && !reader->label) {
		reader->is_file = false;
		buffer_release(&reader->bytes);
		return files_fetch_frozen(control_fd, &get, &reader->sink, err);
	}
	return status < 0 ? error_copy(err, &first) : 0;
}

/* Even on failure, `reader->path` is the last path that the symbolic links resolved to. */
static int fetch_following_links(int control_fd, const char *path, struct file_reader *reader,
				 struct vitro_error *err)
{
	reader->sink = (struct sink){
		.add = on_record, .write = on_data, .end_file = on_end_file, .finish = finish
	};
	reader->path = strdup(path);
	if (!reader->path)
		return error_no_memory(err);
	for (int links = 0; links <= MAX_SYMLINKS; links++) {
		TRY(fetch(control_fd, reader, err));
		if (!reader->next_path)
			return 0;
		free(reader->path);
		reader->path = take_pointer(&reader->next_path);
	}
	return error_set(err, VITRO_E_BAD_INPUT, "%s goes through too many symbolic links", path);
}

int files_read(int control_fd, const char *path, uint64_t max_size, const struct strlist *secrets,
	       struct buffer *bytes, struct vitro_error *err)
{
	AUTO(file_reader_release) struct file_reader reader = { .max_size = max_size };
	AUTO(mask_release) struct mask mask = { .secrets = secrets };

	if (!*path)
		return error_set(err, VITRO_E_BAD_INPUT, "the path is empty");
	TRY(fetch_following_links(control_fd, path, &reader, err));
	if (buffer_reserve(bytes, 1) < 0 ||
	    mask_feed(&mask, reader.bytes.data, reader.bytes.size, true, bytes) < 0)
		return error_no_memory(err);
	buffer_resize(bytes, bytes->size);
	return 0;
}

int files_read_to(int control_fd, const char *path, int fd, const char *label,
		  struct vitro_error *err)
{
	AUTO(file_reader_release) struct file_reader reader = { .label = label, .fd = fd };
	int status;
	HOLD_SIGPIPE;

	status = fetch_following_links(control_fd, path, &reader, err);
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

int files_write(int control_fd, const char *path, const void *bytes, size_t size,
		struct vitro_error *err)
{
	AUTO(file_reader_release) struct file_reader old = { .mode = 0644 };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	/*
	 * With a size limit of 0, this finds the mode and the resolved path without transferring
	 * data.
	 */
	const int found = fetch_following_links(control_fd, path, &old, err);
	const struct put_request put = { .path = old.path, .make_parents = true };
	const struct timespec now = file_time_now();
	const struct record record = { .type = RECORD_FILE,
				       .path = "",
				       .mode = old.mode,
				       .mtime = now.tv_sec,
				       .mtime_ns = (uint32_t)now.tv_nsec,
				       .size = size };
	HOLD_SIGPIPE;

	if (!*path)
		return error_set(err, VITRO_E_BAD_INPUT, "the path is empty");
	/* Replace any existing hint, which would be about reading. */
	if (found == VITRO_E_BAD_INPUT && !old.is_file)
		return with_hint(found, err, "name a plain file, or write with a program inside");
	if (found < 0 && found != VITRO_E_NO_SUCH_PATH && !old.is_file)
		return found;
	if (!*path_last_name(old.path))
		return error_set(err, VITRO_E_BAD_INPUT, "'%s' is not the name of a file", path);
	TRY(file_request_open_put(&transfer, control_fd, &put, err));
	return explain_put(file_request_finish(
				   &transfer, send_file(transfer.writer, &record, bytes, err), err),
			   path, err);
}
