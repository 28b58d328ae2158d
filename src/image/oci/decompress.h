/*
 * Decompresses a file. The tar reader can do that too, but it does not expose the uncompressed
 * bytes, whose digest identifies a layer.
 */
#pragma once

#include <sys/types.h>

#include "image/progress.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
	COMPRESSION_OTHER, /* bzip2, xz or lz4, for which OCI has no media type */
};

enum compression compression_detect(int fd);
/* Returns the media type of a layer. OCI must support its compression. */
const char *compression_media_type(enum compression compression);

struct decoder;

#define AUTO_DECODER AUTO(decoder_free)

/*
 * Reads from the start of `fd`, and reports progress in compressed bytes. All arguments are
 * borrowed.
 */
int decoder_new(struct decoder **decoder, int fd, const char *label,
		struct progress_tracker *tracker, struct vitro_error *err);
/* Like decoder_new(), but reads a stream and copies what it reads to the empty file `spool`. */
int decoder_new_spooling(struct decoder **decoder, int stream, int spool, const char *label,
			 struct progress_tracker *tracker, struct vitro_error *err);
/* A tar_input, whose context is the decoder. */
ssize_t decoder_read(void *context, const void **bytes, struct vitro_error *err);
void decoder_free(struct decoder **decoder);
