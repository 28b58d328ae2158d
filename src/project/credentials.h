/* Decides which files of a project stay out of a sandbox because they hold credentials. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* It lasts for one scan, and is used by one thread. The scanner zeroes all but `source`. */
struct credential_filter {
	const char *source; /* the project's directory on the host */
};

#define AUTO_CREDENTIAL_FILTER AUTO(credential_filter_release)

/*
 * Returns 1 if the regular file at `path`, relative to the project, is left out. Every start asks
 * this about every file, so the usual answer must cost no system call.
 */
int credential_filter_rejects(struct credential_filter *filter, const char *path, uint64_t size,
			      struct vitro_error *err);
void credential_filter_release(struct credential_filter *filter);
