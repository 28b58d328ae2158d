/* What a sandbox asks for as its project, and what its directory records of the one that it got. */
#pragma once

#include "base/error.h"
#include "base/wire.h"

/* Every lookup in a sandbox goes through the layers in turn, so there are never more than this. */
#define MAX_PROJECT_LAYERS 6

struct project_settings {
	char *source; /* absolute and without symbolic links, or NULL if there is no project */
	struct strlist excludes;
	struct strlist includes;
};

struct project_request {
	const struct project_settings *settings;
	const char *target;
	/* The owner of the copies, if root makes them for other ids, and otherwise SAME_OWNER. */
	uint32_t uid;
	uint32_t gid;
	vitro_progress *progress; /* may be NULL */
	void *context;
};

struct project {
	char *source; /* the host's directory, absolute and without symbolic links */
	char *target; /* where the sandbox sees it */
	/*
	 * The project as it was at the start: directories in overlay form, topmost first. They are
	 * relative to VITRO_HOME.
	 */
	struct strlist layers;
	struct strlist left_out;   /* the credentials that the layers lack, relative to `source` */
	struct strlist unreadable; /* what they lack because the caller could not read it */
	struct strlist repositories; /* the directories in them that have a .git; the top is "" */
	struct strlist excludes;     /* the patterns of what else they lack */
};

wire_codec project_codec;
DEFINE_WIRE_RELEASE(project_release, struct project, project_codec)
#define AUTO_PROJECT AUTO(project_release)

/* Returns 1, or 0 if the sandbox has no project. */
int project_load(int sandbox_dir, struct project *project, struct vitro_error *err);
int project_store(int sandbox_dir, const struct project *project, struct vitro_error *err);

/* Reports progress, and fails if the callback or the call's token asks to stop. */
int project_progress(const struct project_request *request, const char *activity, uint64_t done,
		     uint64_t total, struct vitro_error *err);
