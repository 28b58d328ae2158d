/* The files of a project that hold its owner's credentials, and so stay out of images and
 * sandboxes. */
#pragma once

#include <stdbool.h>

#include "project/git_dir.h"

/*
 * Judges the regular file `name` in `dir` by its `path` in the project, and if harmless files also
 * have such a path, by its text.
 */
bool holds_credentials(int dir, const char *name, const char *path, uint64_t size);

struct credential_filter {
	const char *source;
	int dir;
	uint32_t rules; /* not 0, and changes whenever holds_credentials() may answer differently */
	struct gitdir repository; /* the last one that was needed */
	struct strlist tracked;
};

#define AUTO_CREDENTIAL_FILTER AUTO(credential_filter_release)

int credential_filter_open(struct credential_filter *filter, const char *source);
void credential_filter_release(struct credential_filter *filter);
/*
 * Returns whether a file that holds_credentials() stays out of a sandbox. It does unless it is
 * known to be no secret, because Git tracks it or it is part of a dependency.
 */
bool credential_stays_out(struct credential_filter *filter, const char *path);
