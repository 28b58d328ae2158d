/* What a sandbox's directory records of the project that the sandbox was started with. */
#pragma once

#include "base/error.h"
#include "base/wire.h"

struct project {
	char *source; /* the host's directory, absolute and without symbolic links */
	char *target; /* where the sandbox sees it */
	/*
	 * The project as it was at the start: directories in overlay form, topmost first. They are
	 * relative to VITRO_HOME.
	 */
	struct strlist layers;
	struct strlist left_out; /* the credentials that the layers lack, relative to `source` */
};

wire_codec project_codec;
DEFINE_WIRE_RELEASE(project_release, struct project, project_codec)
#define AUTO_PROJECT AUTO(project_release)

/* Returns 1, or 0 if the sandbox has no project. */
int project_load(int sandbox_dir, struct project *project, struct vitro_error *err);
int project_store(int sandbox_dir, const struct project *project, struct vitro_error *err);
