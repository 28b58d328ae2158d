/* Works out what a sandbox needs in order to fetch from the user's configured source. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strlist.h"
#include "workflow/audit/fetch/ecosystems.h"

/* Each of `files` and `directories` appears in the sandbox at this prefix and its index. */
#define SOURCE_FILE_PREFIX SOURCE_DIR "/file"
#define SOURCE_MOUNT_PREFIX "/mnt/vitro-source"

/* Must be zero-initialized. */
struct package_source {
	json_t *settings; /* by the package manager's keys, with the paths of the sandbox */
	char *index;	  /* the main one, without credentials; NULL for the image's own */
	struct strlist hosts;
	struct strlist files;
	struct strlist directories;
	struct strlist secrets;
	struct strlist variables; /* the names of those that the settings came from */
};

#define AUTO_PACKAGE_SOURCE AUTO(package_source_release)

void package_source_release(struct package_source *source);
/* The variables of `command` override the caller's. */
int package_source_find(struct package_source *source, const struct ecosystem *ecosystem,
			const struct vitro_command *command, struct vitro_error *err);
