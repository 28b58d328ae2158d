/* The part of libgit2 that vitro uses. It must all exist in every version from 1.1 on. */
#pragma once

#include <git2.h>
#include <git2/sys/hashsig.h>

#include "base/dlopen.h"

#define LIBGIT2_FUNCTIONS(X)          \
	X(git_error_last)             \
	X(git_hashsig_compare)        \
	X(git_hashsig_create)         \
	X(git_hashsig_free)           \
	X(git_indexer_append)         \
	X(git_indexer_commit)         \
	X(git_indexer_free)           \
	X(git_indexer_new)            \
	X(git_libgit2_init)           \
	X(git_merge_file)             \
	X(git_merge_file_result_free) \
	X(git_odb_add_disk_alternate) \
	X(git_odb_exists)             \
	X(git_odb_free)               \
	X(git_odb_hash)               \
	X(git_odb_object_data)        \
	X(git_odb_object_free)        \
	X(git_odb_object_size)        \
	X(git_odb_object_type)        \
	X(git_odb_open)               \
	X(git_odb_read)               \
	X(git_odb_read_header)        \
	X(git_odb_refresh)            \
	X(git_odb_write)              \
	X(git_oid_fromstr)            \
	X(git_oid_tostr)              \
	X(git_patch_free)             \
	X(git_patch_from_buffers)     \
	X(git_patch_line_stats)       \
	X(git_patch_print)

struct libgit2 {
	LIBGIT2_FUNCTIONS(DYNAMIC_POINTER)
};

/*
 * The first call takes about as long as two starts of a sandbox, because libgit2 reads the
 * machine's certificates. The table lasts as long as the process.
 */
int libgit2_load(const struct libgit2 **git, struct vitro_error *err);
/* Returns why this thread's last call failed. */
const char *libgit2_reason(const struct libgit2 *git);
