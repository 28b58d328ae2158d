#include "fs/tar/tar_writer.h"

#include <locale.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/tar/libarchive.h"

#define BLOCK (64 << 10)
/* These are mapped and never written, so they take no memory. */
#define ZEROS (256U << 20)

struct tar_writer {
	struct sink sink;
	struct libarchive lib;
	struct archive *archive;
	struct archive_entry *entry;
	struct tar_write_options options;
	locale_t locale;
	int fd;
	int cause; /* the errno of a failed write; once it is set, nothing more goes out */
	struct buffer name;
	char *zeros;
	uint64_t filled;
	uint64_t file_size;
	uint64_t file_end;
};

static la_ssize_t put_block(struct archive *archive, void *context, const void *bytes, size_t size)
{
	struct tar_writer *writer = context;
	const struct tar_write_options *options = &writer->options;

	(void)archive;
	if (!writer->cause && (options->write ? options->write(options->context, bytes, size)
					      : write_all(writer->fd, bytes, size)) < 0)
		writer->cause = errno;
	/* libarchive leaks its buffers if told of a failure while it closes. */
	return (la_ssize_t)size;
}

static int check(const struct tar_writer *writer, bool worked, struct vitro_error *err)
{
	errno = writer->cause;
	if (writer->cause)
		return error_from_errno(err, "cannot write the tar archive");
	if (!worked)
		return error_set(err, VITRO_E_IO, "cannot write the tar archive: %s",
				 libarchive_reason(&writer->lib, writer->archive));
	return 0;
}

/* Returns the entry's name in the archive, valid until the next call, or NULL. */
static const char *name_of(struct tar_writer *writer, uint32_t type, const char *path)
{
	const char *top = writer->options.name ? writer->options.name : "";
	const char *last = path_last_name(path);
	struct buffer *name = &writer->name;

	buffer_resize(name, 0);
	if (buffer_printf(name, "%s%s%.*s%s%s", top, *top && *path ? "/" : "", (int)(last - path),
			  path, type == RECORD_WHITEOUT ? WHITEOUT_PREFIX : "", last) < 0)
		return NULL;
	if (type == RECORD_OPAQUE &&
	    buffer_printf(name, "%s" OPAQUE_NAME, name->size > 0 ? "/" : "") < 0)
		return NULL;
	return name->data;
}

static mode_t mode_of(const struct tar_writer *writer, const struct record *record)
{
	mode_t mode = record->mode;

	if (!writer->options.keep_setuid)
		mode &= ~(mode_t)(S_ISUID | S_ISGID);
	switch (record->type) {
	case RECORD_DIRECTORY:
		return S_IFDIR | mode;
	case RECORD_SYMLINK:
		return S_IFLNK | mode;
	case RECORD_FIFO:
		return S_IFIFO | mode;
	case RECORD_WHITEOUT:
	case RECORD_OPAQUE:
		return S_IFREG;
	default:
		return S_IFREG | mode;
	}
}

static bool has_surrogate(const char *name)
{
	while (name && (name = strchr(name, 0xed)))
		if ((unsigned char)*++name >= 0xa0)
			return true;
	return false;
}

/*
 * libarchive prints the seconds and the fraction side by side, so -2 s + 0.25 s would read as
 * -2.25. It cannot print a time between -1 and 0.
 */
static void set_time(struct tar_writer *writer, int64_t seconds, long fraction)
{
	if (seconds < -1 && fraction > 0)
		writer->lib.archive_entry_set_mtime(writer->entry, seconds + 1,
						    (long)SECOND - fraction);
	else
		writer->lib.archive_entry_set_mtime(writer->entry, seconds,
						    seconds < 0 ? 0 : fraction);
}

static int record_to_entry(struct tar_writer *writer, const struct record *record)
{
	const struct libarchive *lib = &writer->lib;
	struct archive_entry *entry = lib->archive_entry_clear(writer->entry);
	const char *name = name_of(writer, record->type, record->path);
	const bool is_sparse = record->type == RECORD_FILE && !writer->options.fills_holes;

	if (!name)
		return -1;
	lib->archive_entry_copy_pathname(entry, name);
	/*
	 * libarchive would merge a surrogate pair, unless some field of the entry is not
	 * convertible.
	 */
	if (has_surrogate(name) || has_surrogate(record->target))
		lib->archive_entry_copy_uname(entry, "\xff");
	lib->archive_entry_set_mode(entry, mode_of(writer, record));
	lib->archive_entry_set_uid(entry, record->uid);
	lib->archive_entry_set_gid(entry, record->gid);
	set_time(writer, record->mtime, record->mtime_ns);
	lib->archive_entry_set_size(entry, (la_int64_t)writer->file_size);
	for (size_t i = 0; is_sparse && i < record->span_count; i++)
		lib->archive_entry_sparse_add_entry(entry, (la_int64_t)record->spans[i].offset,
						    (la_int64_t)record->spans[i].size);
	if (record->type == RECORD_SYMLINK)
		lib->archive_entry_copy_symlink(entry, record->target);
	if (record->type == RECORD_HARD_LINK) {
		name = name_of(writer, RECORD_FILE, record->target);
		if (!name)
			return -1;
		lib->archive_entry_copy_hardlink(entry, name);
	}
	return 0;
}

static int add(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct tar_writer *writer = (struct tar_writer *)sink;
	struct record owned = *record;
	locale_t callers;
	int status;

	TRY(record_check(record, err));
	if (writer->options.is_layer && record->type != RECORD_WHITEOUT &&
	    record->type != RECORD_OPAQUE &&
	    strncmp(path_last_name(record->path), WHITEOUT_PREFIX, strlen(WHITEOUT_PREFIX)) == 0)
		return with_hint(
			error_set(
				err, VITRO_E_BAD_INPUT,
				"/%.700s cannot be in an image, where its name would mean a deletion",
				record->path),
			err, "rename or remove it");
	if (!*record->path && !writer->options.name && record->type != RECORD_OPAQUE)
		return record->type == RECORD_DIRECTORY
			       ? 0
			       : error_set(err, VITRO_E_BAD_INPUT,
					   "cannot add a file without a name to a tar archive");
	if (writer->options.fills_holes)
		TRY(record_count_holes(record, &writer->filled, NO_HOLES_IN_ENGINES, err));
	writer->file_size = record->type == RECORD_FILE ? record->size : 0;
	writer->file_end = 0;
	if (writer->options.set_owner)
		writer->options.set_owner(&owned);
	if (record_to_entry(writer, &owned) < 0)
		return error_no_memory(err);
	callers = uselocale(writer->locale);
	status = writer->lib.archive_write_header(writer->archive, writer->entry);
	uselocale(callers);
	/* The warning is that a name is not UTF-8, and so was stored as bytes. */
	return check(writer, status == ARCHIVE_OK || status == ARCHIVE_WARN, err);
}

static int put_data(struct tar_writer *writer, const void *bytes, size_t size,
		    struct vitro_error *err)
{
	writer->file_end += size;
	return check(writer, writer->lib.archive_write_data(writer->archive, bytes, size) >= 0,
		     err);
}

/* libarchive must be given the holes too, although it does not store the declared ones. */
static int pad_to(struct tar_writer *writer, uint64_t offset, struct vitro_error *err)
{
	while (writer->file_end < offset) {
		uint64_t gap = offset - writer->file_end;

		if (writer->zeros == MAP_FAILED)
			writer->zeros =
				mmap(NULL, ZEROS, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (writer->zeros == MAP_FAILED)
			return error_no_memory(err);
		TRY(put_data(writer, writer->zeros, gap < ZEROS ? gap : ZEROS, err));
	}
	return 0;
}

static int write_data(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	struct tar_writer *writer = (struct tar_writer *)sink;

	TRY(pad_to(writer, offset, err));
	return put_data(writer, bytes, size, err);
}

static int end_file(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	struct tar_writer *writer = (struct tar_writer *)sink;

	/* The header has already been written with the larger size. */
	if (size != writer->file_size)
		return file_has_changed(buffer_text(&writer->name), "", err);
	TRY(pad_to(writer, writer->file_size, err));
	return check(writer, writer->lib.archive_write_finish_entry(writer->archive) == ARCHIVE_OK,
		     err);
}

static int finish(struct sink *sink, struct vitro_error *err)
{
	struct tar_writer *writer = (struct tar_writer *)sink;

	return check(writer, writer->lib.archive_write_close(writer->archive) == ARCHIVE_OK, err);
}

static void free_writer(struct sink *sink)
{
	struct tar_writer *writer = (struct tar_writer *)sink;

	writer->cause = ECANCELED;
	if (writer->archive)
		writer->lib.archive_write_free(writer->archive);
	if (writer->entry)
		writer->lib.archive_entry_free(writer->entry);
	if (writer->locale)
		freelocale(writer->locale);
	buffer_release(&writer->name);
	if (writer->zeros != MAP_FAILED)
		munmap(writer->zeros, ZEROS);
	free(writer);
}

static int open_archive(struct tar_writer *writer, struct vitro_error *err)
{
	const struct libarchive *lib = &writer->lib;

	/*
	 * Both locales preserve a name's bytes. The first also avoids marking UTF-8 names as
	 * binary.
	 */
	writer->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	if (!writer->locale)
		writer->locale = newlocale(LC_CTYPE_MASK, "C", NULL);
	writer->archive = lib->archive_write_new();
	writer->entry = lib->archive_entry_new();
	if (!writer->locale || !writer->archive || !writer->entry)
		return error_no_memory(err);
	lib->archive_write_set_bytes_per_block(writer->archive, BLOCK);
	lib->archive_write_set_bytes_in_last_block(writer->archive, 1);
	return check(writer,
		     lib->archive_write_set_format_pax(writer->archive) == ARCHIVE_OK &&
			     lib->archive_write_open(writer->archive, writer, NULL, put_block,
						     NULL) == ARCHIVE_OK,
		     err);
}

int tar_writer_new(int fd, const struct tar_write_options *options, struct sink **sink,
		   struct vitro_error *err)
{
	struct tar_writer *writer = malloc(sizeof(*writer));
	AUTO_SINK struct sink *made = NULL;

	if (!writer)
		return error_no_memory(err);
	*writer = (struct tar_writer){
		.sink = { add, write_data, NULL, end_file, finish, free_writer },
		.options = *options,
		.fd = fd,
		.zeros = MAP_FAILED,
	};
	made = &writer->sink;
	TRY(libarchive_load(&writer->lib, err));
	TRY(open_archive(writer, err));
	*sink = take_pointer(&made);
	return 0;
}
