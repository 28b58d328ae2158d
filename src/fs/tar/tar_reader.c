#include "fs/tar/tar_reader.h"

#include <locale.h>
#include <poll.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/strlist.h"
#include "fs/path.h"
#include "fs/tar/libarchive.h"

#define CHUNK (256U << 10)
#define MAX_DEVICES 4096
/* A little compressed padding can expand to gigabytes, which its writer takes long to produce. */
#define MAX_COMPRESSED_PADDING (64U << 10)

struct tar_reader {
	struct libarchive lib;
	struct archive *archive;
	const struct tar_read_options *options;
	struct sink *sink; /* NULL if the archive is only checked */
	struct vitro_error *err;

	tar_input *input;
	void *context;
	int input_status;
	bool input_ended;

	uint64_t filled;
	struct buffer path;
	struct buffer target;
	struct strlist devices; /* there are never many */
};

static la_ssize_t read_input(struct archive *archive, void *context, const void **bytes)
{
	struct tar_reader *reader = context;
	ssize_t size = reader->input_ended ? 0 : reader->input(reader->context, bytes, reader->err);

	(void)archive;
	reader->input_ended = size <= 0;
	if (size < 0)
		reader->input_status = (int)size;
	return size < 0 ? ARCHIVE_FATAL : size;
}

static int damaged(const struct tar_reader *reader, const char *reason)
{
	TRY(reader->input_status);
	return error_set(reader->err, VITRO_E_BAD_INPUT, "%s is not a complete tar archive: %s",
			 reader->options->label, reason);
}

static int failed(const struct tar_reader *reader)
{
	if (reader->lib.archive_errno(reader->archive) == ENOMEM)
		return error_no_memory(reader->err);
	return damaged(reader, libarchive_reason(&reader->lib, reader->archive));
}

/* Drops empty names and ".". A ".." stays, for record_check() to refuse. */
static int normalise_path(const char *path, struct buffer *out)
{
	buffer_resize(out, 0);
	TRY(buffer_reserve(out, 0));
	for (const char *name = path; *(name += strspn(name, "/"));) {
		size_t length = strcspn(name, "/");

		if (length != 1 || *name != '.') {
			TRY(buffer_append(out, "/", out->size > 0));
			TRY(buffer_append(out, name, length));
		}
		name += length;
	}
	return 0;
}

/* Returns false for the bookkeeping of aufs, which old layers hold. */
static bool read_whiteout(struct buffer *path, struct record *record)
{
	const size_t prefix = strlen(WHITEOUT_PREFIX);
	const char *reserved = strstr(path->data, WHITEOUT_PREFIX WHITEOUT_PREFIX);
	char *name = (char *)path_last_name(path->data);

	if (strcmp(name, OPAQUE_NAME) == 0) {
		record->type = RECORD_OPAQUE;
		buffer_resize(path, name > path->data ? (size_t)(name - path->data) - 1 : 0);
	} else if (reserved && (reserved == path->data || reserved[-1] == '/')) {
		return false;
	} else if (strncmp(name, WHITEOUT_PREFIX, prefix) == 0) {
		record->type = RECORD_WHITEOUT;
		memmove(name, name + prefix, strlen(name + prefix));
		buffer_resize(path, path->size - prefix);
	}
	return true;
}

/* Returns 0 for file types that are not transferred. */
static uint32_t type_of(mode_t mode)
{
	switch (mode & S_IFMT) {
	case S_IFREG:
		return RECORD_FILE;
	case S_IFDIR:
		return RECORD_DIRECTORY;
	case S_IFLNK:
		return RECORD_SYMLINK;
	case S_IFIFO:
		return RECORD_FIFO;
	default:
		return 0;
	}
}

static int read_spans(const struct libarchive *lib, struct archive_entry *entry,
		      struct record *record)
{
	la_int64_t offset;
	la_int64_t size;

	lib->archive_entry_sparse_reset(entry);
	/* Surplus spans are left out. Their data still follows, with its offsets. */
	while (record->span_count < RECORD_MAX_SPANS &&
	       lib->archive_entry_sparse_next(entry, &offset, &size) == ARCHIVE_OK) {
		struct span *span = ARRAY_ADD(record->spans, record->span_count);

		if (!span)
			return -1;
		*span = (struct span){ (uint64_t)offset, (uint64_t)size };
	}
	return 0;
}

/*
 * Devices cannot be created, and so neither can hard links to them. In a layer, a device must still
 * hide the entry below it. A whiteout would do that, but overlayfs lists whiteouts in a directory
 * that exists in only one layer.
 */
static int skip_device(struct tar_reader *reader, mode_t mode, struct record *record)
{
	const bool is_device = record->type == 0 && (S_ISCHR(mode) || S_ISBLK(mode));

	if (is_device && record->path[0] && reader->options->layer) {
		record->type = RECORD_FILE;
		record->mode = 0;
		return 0;
	}
	if (!record->path[0] || !(is_device || (record->type == RECORD_HARD_LINK &&
						strlist_has(&reader->devices, record->target))))
		return 0;
	record->type = 0;
	return reader->devices.count < MAX_DEVICES ? strlist_add(&reader->devices, record->path)
						   : 0;
}

static int entry_to_record(struct tar_reader *reader, struct archive_entry *entry,
			   struct record *record)
{
	const struct libarchive *lib = &reader->lib;
	const char *path = lib->archive_entry_pathname(entry);
	const char *original = lib->archive_entry_hardlink(entry);
	uint64_t uid = (uint64_t)lib->archive_entry_uid(entry);
	uint64_t gid = (uint64_t)lib->archive_entry_gid(entry);
	mode_t mode = lib->archive_entry_mode(entry);

	if (!path || uid >= UINT32_MAX || gid >= UINT32_MAX)
		return damaged(reader, "an entry has no name or an invalid owner");
	if (normalise_path(path, &reader->path) < 0 ||
	    (original && normalise_path(original, &reader->target) < 0))
		return error_no_memory(reader->err);
	*record = (struct record){
		.type = original ? RECORD_HARD_LINK : type_of(mode),
		.path = reader->path.data,
		.target = original ? reader->target.data : lib->archive_entry_symlink(entry),
		.mode = mode & 07777,
		.uid = (uint32_t)uid,
		.gid = (uint32_t)gid,
		.mtime = lib->archive_entry_mtime(entry),
		.mtime_ns = (uint32_t)lib->archive_entry_mtime_nsec(entry),
	};
	/* libarchive reads -2.25 as -2 s and 0.25 s, although the fraction is negative too. */
	if (record->mtime < 0 && record->mtime > INT64_MIN && record->mtime_ns > 0) {
		record->mtime--;
		record->mtime_ns = SECOND - record->mtime_ns;
	}
	if (reader->options->layer && !read_whiteout(&reader->path, record))
		record->type = 0;
	else if (skip_device(reader, mode, record) < 0)
		return error_no_memory(reader->err);
	if (record->type != RECORD_FILE)
		return 0;
	record->linked = true;
	record->size = (uint64_t)lib->archive_entry_size(entry);
	return read_spans(lib, entry, record) < 0 ? error_no_memory(reader->err) : 0;
}

static int forward_data(struct tar_reader *reader, uint64_t file_size)
{
	struct sink *sink = reader->sink;

	for (uint64_t end = 0;;) {
		const void *bytes;
		la_int64_t offset;
		size_t size;
		int status = reader->lib.archive_read_data_block(reader->archive, &bytes, &size,
								 &offset);

		if (status == ARCHIVE_EOF)
			return sink->end_file(sink, file_size, reader->err);
		if (status != ARCHIVE_OK)
			return failed(reader);
		if (size == 0)
			continue;
		if ((uint64_t)offset < end || size > file_size ||
		    (uint64_t)offset > file_size - size)
			return damaged(reader, "a sparse file has data at an invalid offset");
		TRY(sink->write(sink, (uint64_t)offset, bytes, size, reader->err));
		end = (uint64_t)offset + size;
	}
}

static void release_spans(struct record *record)
{
	free(record->spans);
}

static int forward_entry(struct tar_reader *reader, struct archive_entry *entry)
{
	AUTO(release_spans) struct record record = { 0 };

	if (!reader->sink)
		return 0;
	TRY(entry_to_record(reader, entry, &record));
	if (record.type == 0)
		return 0;
	TRY(record_check(&record, reader->err));
	if (reader->options->fills_holes)
		TRY(record_count_holes(&record, &reader->filled, NO_HOLES_IN_ENGINES, reader->err));
	TRY(reader->sink->add(reader->sink, &record, reader->err));
	return record.type == RECORD_FILE ? forward_data(reader, record.size) : 0;
}

/* Reads on to the end of the input, for its digest and so that its writer gets no SIGPIPE. */
static int drain_padding(struct tar_reader *reader)
{
	const bool is_compressed = reader->lib.archive_filter_bytes(reader->archive, 0) !=
				   reader->lib.archive_filter_bytes(reader->archive, -1);
	size_t total = 0, compressed = 0;
	const void *bytes;
	ssize_t size;

	while ((size = read_input(reader->archive, reader, &bytes)) > 0) {
		total += (size_t)size;
		for (ssize_t i = 0; is_compressed && i < size; i++)
			compressed += ((const char *)bytes)[i] != 0;
		if (total > TAR_MAX_PADDING || compressed > MAX_COMPRESSED_PADDING)
			return error_set(reader->err, VITRO_E_BAD_INPUT,
					 "%s is not a tar archive: too much data follows the "
					 "end-of-archive marker",
					 reader->options->label);
	}
	return reader->input_status;
}

static int forward_entries(struct tar_reader *reader)
{
	const struct libarchive *lib = &reader->lib;
	struct archive *archive = reader->archive;
	struct archive_entry *entry;
	int status;

	/* The warning is that a name is not ASCII, and so was left as it is. */
	while ((status = lib->archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
	       status == ARCHIVE_WARN)
		TRY(forward_entry(reader, entry));
	if (status != ARCHIVE_EOF)
		return failed(reader);
	/* libarchive accepts an archive that is truncated between two entries as complete. */
	if (!reader->options->may_lack_end &&
	    lib->archive_filter_bytes(archive, 0) == lib->archive_read_header_position(archive))
		return damaged(reader, "its end is missing");
	TRY(drain_padding(reader));
	return reader->sink ? reader->sink->finish(reader->sink, reader->err) : 0;
}

static int read_archive(struct tar_reader *reader)
{
	const struct libarchive *lib = &reader->lib;
	struct archive *archive = reader->archive;

	/*
	 * Enable only these filters: for the others, libarchive would run programs on hostile
	 * input.
	 */
	lib->archive_read_support_filter_gzip(archive);
	lib->archive_read_support_filter_bzip2(archive);
	lib->archive_read_support_filter_xz(archive);
	lib->archive_read_support_filter_zstd(archive);
	lib->archive_read_support_filter_lz4(archive);
	if (lib->archive_read_support_format_tar(archive) != ARCHIVE_OK ||
	    lib->archive_read_open(archive, reader, NULL, read_input, NULL) != ARCHIVE_OK)
		return failed(reader);
	return forward_entries(reader);
}

/* In any other locale libarchive converts names, and even in UTF-8 it normalises them. */
static int read_in_c_locale(struct tar_reader *reader)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	locale_t callers;
	int status;

	if (!plain)
		return error_no_memory(reader->err);
	callers = uselocale(plain);
	status = read_archive(reader);
	uselocale(callers);
	freelocale(plain);
	return status;
}

int tar_read_from(tar_input *input, void *context, const struct tar_read_options *options,
		  struct sink *sink, struct vitro_error *err)
{
	struct tar_reader reader = {
		.options = options, .sink = sink, .err = err, .input = input, .context = context
	};
	int status;

	TRY(libarchive_load(&reader.lib, err));
	reader.archive = reader.lib.archive_read_new();
	if (!reader.archive)
		return error_no_memory(err);
	status = read_in_c_locale(&reader);
	reader.lib.archive_read_free(reader.archive);
	buffer_release(&reader.path);
	buffer_release(&reader.target);
	strlist_release(&reader.devices);
	return status;
}

int tar_check(tar_input *input, void *context, const char *label, struct vitro_error *err)
{
	const struct tar_read_options options = { .label = label, .may_lack_end = true };

	return tar_read_from(input, context, &options, NULL, err);
}

struct file_input {
	int fd;
	const char *label;
	char *chunk;
};

static ssize_t read_chunk(void *context, const void **bytes, struct vitro_error *err)
{
	const struct file_input *input = context;
	ssize_t got;

	do
		got = TEMP_FAILURE_RETRY(read(input->fd, input->chunk, CHUNK));
	while (got < 0 && errno == EAGAIN && wait_for_fd(input->fd, POLLIN, NEVER) == 0);
	*bytes = input->chunk;
	return got < 0 ? error_from_errno(err, "cannot read %s", input->label) : got;
}

int tar_read(int fd, const struct tar_read_options *options, struct sink *sink,
	     struct vitro_error *err)
{
	AUTO_FREE char *chunk = malloc(CHUNK);
	struct file_input input = { fd, options->label, chunk };

	return chunk ? tar_read_from(read_chunk, &input, options, sink, err) : error_no_memory(err);
}
