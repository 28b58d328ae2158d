/*
 * Turns a tar archive into records. It may be plain, or compressed with gzip, bzip2, xz, zstd or
 * lz4. Names are bytes in any locale. An absolute name starts from the top, and one with ".." is
 * refused. Devices are left out, or in a layer become empty files of mode 0. A cut or damaged
 * archive is VITRO_E_BAD_INPUT.
 */
#pragma once

#include "fs/transfer/record.h"

/* Writers pad an archive to a whole number of blocks. Much more than that may never end. */
#define TAR_MOST_PADDING (64U << 20)

struct tar_read_options {
	const char *label; /* what messages call the archive */
	bool layer;	   /* ".wh." names become whiteouts, as in an OCI layer */
	bool may_lack_end; /* for when a digest shows that it is whole: some tools write no end */
};

/* Points to the next bytes and returns their count, 0 at the end, or a negative code. */
typedef ssize_t tar_input(void *context, const void **bytes, struct vitro_error *err);

/* Both read their input to its very end, and then finish the sink. */
int tar_read(int fd, const struct tar_read_options *options, struct sink *sink,
	     struct vitro_error *err);
int tar_read_from(tar_input *input, void *context, const struct tar_read_options *options,
		  struct sink *sink, struct vitro_error *err);
/* Only reads: it fails as soon as the input shows itself to be no archive. */
int tar_check(tar_input *input, void *context, const char *label, struct vitro_error *err);
