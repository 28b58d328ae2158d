/* The part of libgit2 that vitro uses. It must all exist in every version from 1.1 on. */
#pragma once

#include <git2.h>

#include "base/dlopen.h"

#define LIBGIT2_FUNCTIONS(X) \
	X(git_error_last)    \
	X(git_libgit2_init)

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
