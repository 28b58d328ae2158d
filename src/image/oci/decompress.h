/*
 * Reads a file with its compression undone. The tar reader can do that too, but keeps to itself
 * the bytes by whose digest a layer is known.
 */
#pragma once

#include <sys/types.h>

#include "image/progress.h"

enum packing {
	PACKED_NOT,
	PACKED_GZIP,
	PACKED_ZSTD,
	PACKED_OTHERWISE, /* bzip2, xz or lz4, for which OCI has no media type */
};

enum packing packing_of(int fd);
/* For a layer that is packed in one of OCI's ways. */
const char *packing_media_type(enum packing packing);

struct decoder;

#define AUTO_DECODER AUTO(decoder_free)

/* Reads from the start of `fd`, and counts the file's own bytes. All arguments are borrowed. */
int decoder_new(struct decoder **decoder, int fd, const char *label, struct meter *meter,
		struct vitro_error *err);
/* The same for a stream, which is kept in the empty file `spool` as far as it has been read. */
int decoder_new_spooling(struct decoder **decoder, int stream, int spool, const char *label,
			 struct meter *meter, struct vitro_error *err);
/* A tar_input, whose context is the decoder. */
ssize_t decoder_read(void *context, const void **bytes, struct vitro_error *err);
void decoder_free(struct decoder **decoder);
