#include "image/oci/decompress.h"

#include <poll.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/tar/libarchive.h"
#include "fs/tar/tar_reader.h"
#include "image/oci/manifest.h"
#include "proto/image_limits.h"

#define CHUNK (128U << 10)
#define HEAD_SIZE 262
#define GZIP_WINDOW (16 + MAX_WBITS)

/* libarchive does not check gzip's checksum, and a root file system's tar has no other. */
#define ZLIB_FUNCTIONS(X) X(inflateInit2_) X(inflate) X(inflateReset) X(inflateEnd)

#define ARCHIVE_FUNCTIONS(X)                 \
	X(archive_read_new)                  \
	X(archive_read_free)                 \
	X(archive_read_support_filter_zstd)  \
	X(archive_read_support_filter_xz)    \
	X(archive_read_support_filter_bzip2) \
	X(archive_read_support_filter_lz4)   \
	X(archive_read_support_format_raw)   \
	X(archive_read_support_format_empty) \
	X(archive_read_open)                 \
	X(archive_read_next_header)          \
	X(archive_read_data)                 \
	X(archive_error_string)

struct decoder {
	int fd;
	int stream; /* the stream that is being spooled to `fd`, or -1 */
	const char *label;
	struct progress_tracker *tracker;
	enum compression compression;
	uint64_t bytes_in;
	uint64_t bytes_out;
	uint64_t bytes_in_at_last_output;
	bool ended;

	struct {
		ZLIB_FUNCTIONS(DYNAMIC_POINTER)
	} zlib;
	z_stream gzip;
	bool between_members;

	struct {
		ARCHIVE_FUNCTIONS(DYNAMIC_POINTER)
	} lib;
	struct archive *archive;
	int input_code;
	struct vitro_error input_error;

	unsigned char in[CHUNK];
	unsigned char out[CHUNK];
};

enum compression compression_detect(int fd)
{
	unsigned char head[HEAD_SIZE] = { 0 };

	/* A plain tar starts with a name, and that may be anything. */
	if (pread(fd, head, sizeof(head), 0) < 0 || memcmp(head + 257, "ustar", 5) == 0)
		return COMPRESSION_NONE;
	if (memcmp(head, "\x1f\x8b", 2) == 0)
		return COMPRESSION_GZIP;
	/*
	 * The second magic number is that of a skippable frame, with which a zstd file may start.
	 */
	if (memcmp(head, "\x28\xb5\x2f\xfd", 4) == 0 ||
	    (head[0] >> 4 == 5 && memcmp(head + 1, "\x2a\x4d\x18", 3) == 0))
		return COMPRESSION_ZSTD;
	if (memcmp(head, "BZh", 3) == 0 || memcmp(head, "\xfd\x37zXZ", 5) == 0 ||
	    memcmp(head, "\x04\x22\x4d\x18", 4) == 0)
		return COMPRESSION_OTHER;
	return COMPRESSION_NONE;
}

const char *compression_media_type(enum compression compression)
{
	if (compression == COMPRESSION_GZIP)
		return MEDIA_LAYER "+gzip";
	return compression == COMPRESSION_ZSTD ? MEDIA_LAYER "+zstd" : MEDIA_LAYER;
}

static int damaged(const struct decoder *decoder, const char *reason, struct vitro_error *err)
{
	return error_set(err, VITRO_E_BAD_INPUT, "%s is cut short or corrupt: %s", decoder->label,
			 reason ? reason : "it cannot be decompressed");
}

/*
 * Returns whatever has arrived, because a writer could take minutes to fill a chunk with compressed
 * zeros.
 */
static ssize_t read_stream(struct decoder *decoder, struct vitro_error *err)
{
	ssize_t got;

	do
		got = TEMP_FAILURE_RETRY(read(decoder->stream, decoder->in, CHUNK));
	while (got < 0 && errno == EAGAIN && wait_for_fd(decoder->stream, POLLIN, NEVER) == 0);
	if (got < 0)
		return error_from_errno(err, "cannot read %s", decoder->label);
	if (write_all(decoder->fd, decoder->in, (size_t)got) < 0)
		return error_from_errno(err, "cannot write to the image store");
	return got;
}

static ssize_t read_input(struct decoder *decoder, struct vitro_error *err)
{
	ssize_t got = TEMP_FAILURE_RETRY(
		pread(decoder->fd, decoder->in, CHUNK, (off_t)decoder->bytes_in));

	if (got < 0)
		return error_from_errno(err, "cannot read %s", decoder->label);
	if (got == 0 && decoder->stream >= 0)
		got = read_stream(decoder, err);
	TRY((int)got);
	decoder->bytes_in += (uint64_t)got;
	if (decoder->bytes_in > IMAGE_MAX_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "%s is larger than %u GiB", decoder->label,
				 (unsigned)(IMAGE_MAX_BYTES >> 30));
	if (decoder->bytes_in - decoder->bytes_in_at_last_output > TAR_MAX_PADDING)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "%s is corrupt: %u MiB of it in a row decompress to nothing",
				 decoder->label, TAR_MAX_PADDING >> 20);
	TRY(progress_tracker_add(decoder->tracker, (uint64_t)got, err));
	return got;
}

/* A gzip file is any number of members, and zeros may pad it out. */
static int inflate_input(struct decoder *decoder, struct vitro_error *err)
{
	z_stream *gzip = &decoder->gzip;
	int status;

	if (decoder->between_members && *gzip->next_in == 0) {
		gzip->next_in++;
		gzip->avail_in--;
		return 0;
	}
	status = decoder->zlib.inflate(gzip, Z_NO_FLUSH);
	decoder->between_members = status == Z_STREAM_END;
	if (status == Z_STREAM_END)
		status = decoder->zlib.inflateReset(gzip);
	return status == Z_OK ? 0 : damaged(decoder, gzip->msg, err);
}

static ssize_t read_gzip(struct decoder *decoder, struct vitro_error *err)
{
	z_stream *gzip = &decoder->gzip;

	gzip->next_out = decoder->out;
	gzip->avail_out = CHUNK;
	while (gzip->avail_out > 0) {
		if (gzip->avail_in == 0) {
			ssize_t got = read_input(decoder, err);

			TRY((int)got);
			if (got == 0 && !decoder->between_members)
				return damaged(decoder, "its end is missing", err);
			if (got == 0)
				break;
			gzip->next_in = decoder->in;
			gzip->avail_in = (unsigned)got;
		}
		TRY(inflate_input(decoder, err));
	}
	return CHUNK - gzip->avail_out;
}

static int open_gzip(struct decoder *decoder, struct vitro_error *err)
{
	TRY(dynamic_load("libz.so.1", ZLIB_FUNCTIONS(DYNAMIC_NAME), &decoder->zlib, err));
	if (decoder->zlib.inflateInit2_(&decoder->gzip, GZIP_WINDOW, ZLIB_VERSION,
					sizeof(z_stream)) != Z_OK)
		return error_no_memory(err);
	return 0;
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **bytes)
{
	struct decoder *decoder = context;
	ssize_t got = read_input(decoder, &decoder->input_error);

	(void)archive;
	*bytes = decoder->in;
	if (got < 0)
		decoder->input_code = (int)got;
	return got < 0 ? ARCHIVE_FATAL : got;
}

static int archive_failed(const struct decoder *decoder, struct vitro_error *err)
{
	if (decoder->input_code == 0)
		return damaged(decoder, decoder->lib.archive_error_string(decoder->archive), err);
	error_copy(err, &decoder->input_error);
	return decoder->input_code;
}

static int open_archive(struct decoder *decoder, struct vitro_error *err)
{
	struct archive_entry *entry;
	int status;

	TRY(dynamic_load(LIBARCHIVE_FILE, ARCHIVE_FUNCTIONS(DYNAMIC_NAME), &decoder->lib, err));
	decoder->archive = decoder->lib.archive_read_new();
	if (!decoder->archive)
		return error_no_memory(err);
	decoder->lib.archive_read_support_filter_zstd(decoder->archive);
	decoder->lib.archive_read_support_filter_xz(decoder->archive);
	decoder->lib.archive_read_support_filter_bzip2(decoder->archive);
	decoder->lib.archive_read_support_filter_lz4(decoder->archive);
	decoder->lib.archive_read_support_format_raw(decoder->archive);
	decoder->lib.archive_read_support_format_empty(decoder->archive);
	status =
		decoder->lib.archive_read_open(decoder->archive, decoder, NULL, feed_archive, NULL);
	if (status == ARCHIVE_OK)
		status = decoder->lib.archive_read_next_header(decoder->archive, &entry);
	decoder->ended = status == ARCHIVE_EOF;
	return status == ARCHIVE_OK || decoder->ended ? 0 : archive_failed(decoder, err);
}

static ssize_t read_archive(struct decoder *decoder, struct vitro_error *err)
{
	ssize_t got = decoder->lib.archive_read_data(decoder->archive, decoder->out, CHUNK);

	return got < 0 ? archive_failed(decoder, err) : got;
}

static int open_decoder(struct decoder **decoder, int fd, int stream, const char *label,
			struct progress_tracker *tracker, struct vitro_error *err)
{
	AUTO_DECODER struct decoder *made = calloc(1, sizeof(*made));

	if (!made)
		return error_no_memory(err);
	made->fd = fd;
	made->stream = stream;
	made->label = label;
	made->tracker = tracker;
	made->compression = compression_detect(fd);
	if (made->compression == COMPRESSION_GZIP)
		TRY(open_gzip(made, err));
	else if (made->compression != COMPRESSION_NONE)
		TRY(open_archive(made, err));
	*decoder = take_pointer(&made);
	return 0;
}

int decoder_new(struct decoder **decoder, int fd, const char *label,
		struct progress_tracker *tracker, struct vitro_error *err)
{
	return open_decoder(decoder, fd, -1, label, tracker, err);
}

int decoder_new_spooling(struct decoder **decoder, int stream, int spool, const char *label,
			 struct progress_tracker *tracker, struct vitro_error *err)
{
	char head[HEAD_SIZE];
	const ssize_t got = read_full(stream, head, sizeof(head));

	if (got < 0)
		return error_from_errno(err, "cannot read %s", label);
	if (got == 0)
		return error_set(err, VITRO_E_BAD_INPUT, "%s is empty", label);
	if (write_all(spool, head, (size_t)got) < 0)
		return error_from_errno(err, "cannot write to the image store");
	return open_decoder(decoder, spool, stream, label, tracker, err);
}

ssize_t decoder_read(void *context, const void **bytes, struct vitro_error *err)
{
	struct decoder *decoder = context;
	ssize_t got;

	*bytes = decoder->compression == COMPRESSION_NONE ? decoder->in : decoder->out;
	if (decoder->ended)
		return 0;
	if (decoder->compression == COMPRESSION_NONE)
		got = read_input(decoder, err);
	else if (decoder->compression == COMPRESSION_GZIP)
		got = read_gzip(decoder, err);
	else
		got = read_archive(decoder, err);
	TRY((int)got);
	decoder->ended = got == 0;
	decoder->bytes_in_at_last_output = decoder->bytes_in;
	decoder->bytes_out += (uint64_t)got;
	if (decoder->bytes_out > IMAGE_MAX_BYTES)
		return error_set(err, VITRO_E_TOO_LARGE, "%s holds more than %u GiB",
				 decoder->label, (unsigned)(IMAGE_MAX_BYTES >> 30));
	return got;
}

void decoder_free(struct decoder **decoder)
{
	if (*decoder && (*decoder)->gzip.state)
		(*decoder)->zlib.inflateEnd(&(*decoder)->gzip);
	if (*decoder && (*decoder)->archive)
		(*decoder)->lib.archive_read_free((*decoder)->archive);
	free(take_pointer(decoder));
}
