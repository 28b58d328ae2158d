/*
 * The interface of an engine. An engine finds an image and plans a sandbox for the keeper to
 * create. The supervisor inside does everything after that, so all engines give the same results.
 */
#pragma once

#include <sys/types.h>

#include "engine/doctor_report.h"
#include "engine/sandbox_config.h"
#include "host/scratch.h"
#include "image/image.h"
#include "proto/launch.h"

/* A marker in the sandbox's directory, which records that its pod passed the isolation check. */
#define ISOLATED_FILE "fenced"

/* How a missing image is to be fetched. */
struct fetch_options {
	enum pull_policy policy;
	vitro_progress *progress;
	void *context;
	bool fail_fast; /* do not wait for a daemon, because other engines can be tried */
	struct cluster_session *
		cluster_session; /* borrowed from the spec; needed for a first start on a cluster */
};

/* Identifies one run of a container that vitro did not create. */
struct attached_container {
	char id[ID_DIGITS + 1];
	char started[64];
	char image[256];
};

/* A start in progress, whose keeper is waiting for its plan. */
struct launch {
	const struct sandbox_config *config;
	const struct fetch_options *fetch;
	const struct scratch *state;
	struct plan *plan;
	struct request *keeper_conn;
	struct launched *launched;
};

struct engine;

/*
 * Extra operations of an engine that keeps containers and images outside VITRO_HOME. A cluster has
 * only recover(), discard() and prune().
 */
struct custodian {
	/* Verifies the cached answer that find_image() used, while the first start is under way. */
	int (*confirm_image)(const struct engine *engine, int dir, struct vitro_error *err);
	/*
	 * Called after a failed launch, when no program has run yet. Undoes a first start, fixes
	 * what it can, and returns whether to retry. It may improve the error in `failure`.
	 */
	bool (*recover)(const struct engine *engine, const struct fetch_options *fetch,
			const struct scratch *state, bool is_first, struct vitro_error *failure);
	/* Returns the host PID of the sandbox's supervisor, or 0 if it runs on another machine. */
	pid_t (*supervisor_pid)(const struct engine *engine, const char *id);
	/* Removes the sandbox's container, if it has one on this engine. */
	int (*discard)(const struct engine *engine, const struct scratch *state,
		       struct vitro_error *err);
	/*
	 * Removes the objects that this VITRO_HOME created and no longer uses, and returns their
	 * number. An engine that was never used is skipped, and one that does not respond fails
	 * only if `is_named`.
	 */
	int (*prune)(const struct engine *engine, bool is_named, struct vitro_error *err);

	/* Places a supervisor in a running container, and fills in the plan that runs it. */
	int (*plan_attach)(const struct engine *engine, const char *container,
			   struct attached_container *attached, struct plan *plan,
			   struct vitro_error *err);
	/* Fails if the container has stopped or restarted since vitro attached to it. */
	int (*check_attached)(const struct engine *engine,
			      const struct attached_container *attached, struct vitro_error *err);
};

struct engine {
	const char *name;
	const char *role; /* the role that its keeper is started with */
	bool is_isolated; /* only isolated engines are chosen automatically */
	/*
	 * A cluster is used only when it is named. It has no images to manage, and keeps no files.
	 */
	bool is_cluster;
	const char *network_enforcer;
	bool filters_outbound; /* blocks private addresses on an outbound network */

	/* Describes the configured image. The answer never changes for the sandbox in `dir`. */
	int (*find_image)(const struct sandbox_config *config, const struct fetch_options *fetch,
			  int dir, struct image *image, struct vitro_error *err);
	/*
	 * Returns whether `image` still names the image of the sandbox in `dir`. NULL if the engine
	 * cannot tell.
	 */
	bool (*has_same_image)(const struct engine *engine, const char *image, int dir);
	/* Fills in the engine's part of the plan. The keeper is waiting for it. */
	int (*plan)(const struct sandbox_config *config, const struct image *image, int dir,
		    pid_t keeper, struct plan *plan, struct vitro_error *err);
	/* Serves the keeper's requests to the library after the plan has been sent. May be NULL. */
	int (*assist)(const struct plan *plan, struct request *keeper_conn,
		      struct vitro_error *err);
	/* Replaces plan() and assist() for a cluster. Returns when the supervisor is ready. */
	int (*launch)(const struct launch *launch, struct vitro_error *err);
	/* Checks the prerequisites for `vitro doctor`, without starting a sandbox. */
	void (*check_host)(struct doctor_report *report);
	const struct custodian *custodian; /* may be NULL */
};

/* Returns the engines in order of preference, and NULL after the last. */
const struct engine *engine_at(size_t index);
/* Calls every engine's discard(), so that no record of the sandbox's engine is needed. */
int engines_discard(const struct scratch *state, struct vitro_error *err);
/* A NULL `name` means VITRO_ENGINE. Sets `engine` to NULL for "auto". */
int engine_find(const char *name, const struct engine **engine, struct vitro_error *err);

/*
 * A marker is an empty file in a sandbox's directory, which one start leaves for the next. Creating
 * it fails if it exists.
 */
int marker_create(int dir, const char *name);
bool marker_exists(int dir, const char *name);
