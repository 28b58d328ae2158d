/* The part of libarchive that vitro uses. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/dlopen.h"

#define LIBARCHIVE_FILE "libarchive.so.13"

/* The names by which an OCI layer stores whiteouts. */
#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_NAME ".wh..wh..opq"

#define LIBARCHIVE_FUNCTIONS(X)                  \
	X(archive_entry_clear)                   \
	X(archive_entry_copy_hardlink)           \
	X(archive_entry_copy_pathname)           \
	X(archive_entry_copy_symlink)            \
	X(archive_entry_copy_uname)              \
	X(archive_entry_free)                    \
	X(archive_entry_gid)                     \
	X(archive_entry_hardlink)                \
	X(archive_entry_mode)                    \
	X(archive_entry_mtime)                   \
	X(archive_entry_mtime_nsec)              \
	X(archive_entry_new)                     \
	X(archive_entry_pathname)                \
	X(archive_entry_set_gid)                 \
	X(archive_entry_set_mode)                \
	X(archive_entry_set_mtime)               \
	X(archive_entry_set_size)                \
	X(archive_entry_set_uid)                 \
	X(archive_entry_size)                    \
	X(archive_entry_sparse_add_entry)        \
	X(archive_entry_sparse_next)             \
	X(archive_entry_sparse_reset)            \
	X(archive_entry_symlink)                 \
	X(archive_entry_uid)                     \
	X(archive_errno)                         \
	X(archive_error_string)                  \
	X(archive_filter_bytes)                  \
	X(archive_read_data_block)               \
	X(archive_read_free)                     \
	X(archive_read_header_position)          \
	X(archive_read_new)                      \
	X(archive_read_next_header)              \
	X(archive_read_open)                     \
	X(archive_read_support_filter_bzip2)     \
	X(archive_read_support_filter_gzip)      \
	X(archive_read_support_filter_lz4)       \
	X(archive_read_support_filter_xz)        \
	X(archive_read_support_filter_zstd)      \
	X(archive_read_support_format_tar)       \
	X(archive_write_close)                   \
	X(archive_write_data)                    \
	X(archive_write_finish_entry)            \
	X(archive_write_free)                    \
	X(archive_write_header)                  \
	X(archive_write_new)                     \
	X(archive_write_open)                    \
	X(archive_write_set_bytes_in_last_block) \
	X(archive_write_set_bytes_per_block)     \
	X(archive_write_set_format_pax)

struct libarchive {
	LIBARCHIVE_FUNCTIONS(DYNAMIC_POINTER)
};

int libarchive_load(struct libarchive *lib, struct vitro_error *err);
/* Returns why the last call on `archive` failed. */
const char *libarchive_reason(const struct libarchive *lib, struct archive *archive);
