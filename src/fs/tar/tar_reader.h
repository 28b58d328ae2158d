/*
 * Turns a tar archive into records. It may be plain, or compressed with gzip, bzip2, xz, zstd or
 * lz4. Names are bytes in any locale. An absolute name is taken relative to the root of the tree,
 * and one with ".." is refused. Devices are left out, or in a layer become empty files of mode 0. A
 * truncated or damaged archive fails with VITRO_E_BAD_INPUT.
 */
#pragma once

#include "fs/transfer/record.h"

/* Writers pad an archive to a whole number of blocks. This limit stops endless input. */
#define TAR_MAX_PADDING (64U << 20)

struct tar_read_options {
	const char *label; /* what messages call the archive */
	bool layer;	   /* ".wh." names become whiteouts, as in an OCI layer */
	bool may_lack_end; /* allow a missing end marker, when a digest proves completeness */
	bool fills_holes;  /* the archive is meant for Docker or Podman: see record_count_holes() */
};

/* Sets `bytes` to the next chunk and returns its size, 0 at the end, or a negative code. */
typedef ssize_t tar_input(void *context, const void **bytes, struct vitro_error *err);

/* Both read their input to its very end, and then finish the sink. */
int tar_read(int fd, const struct tar_read_options *options, struct sink *sink,
	     struct vitro_error *err);
int tar_read_from(tar_input *input, void *context, const struct tar_read_options *options,
		  struct sink *sink, struct vitro_error *err);
/* Validates an archive without extracting it, and fails at the first sign that it is not one. */
int tar_check(tar_input *input, void *context, const char *label, struct vitro_error *err);
