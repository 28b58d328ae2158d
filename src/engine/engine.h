/*
 * An engine finds an image, and plans a sandbox for a keeper to make. From then on the supervisor
 * inside does everything, so that the same code gives the same results on each.
 */
#pragma once

#include <sys/types.h>

#include "engine/doctor_report.h"
#include "engine/sandbox_config.h"
#include "host/scratch.h"
#include "image/image.h"
#include "proto/launch.h"

/* In a sandbox's directory: its pod was seen to reach nothing. */
#define FENCE_FILE "fenced"

/* How a missing image is to be fetched. */
struct fetching {
	enum pull_policy policy;
	vitro_progress *progress;
	void *context;
	bool is_hurried;	 /* other engines could do, so a daemon is not waited for */
	struct liaison *liaison; /* the spec's, which a first start on a cluster needs */
};

/* One start of a container that vitro did not make. */
struct stranger {
	char id[ID_DIGITS + 1];
	char started[64];
	char image[256];
};

/* One start, whose keeper is waiting for its plan. */
struct launch {
	const struct blueprint *blueprint;
	const struct fetching *fetching;
	const struct scratch *site;
	struct plan *plan;
	struct request *tether;
	struct launched *launched;
};

struct engine;

/*
 * The further duties of an engine that keeps containers and images outside VITRO_HOME. A cluster
 * has only mend(), discard() and prune().
 */
struct custodian {
	/* Checks, while a first start is under way, what find_image() has taken on trust. */
	int (*confirm_image)(const struct engine *engine, int dir, struct vitro_error *err);
	/*
	 * After a launch has failed, and so before any program has run: undoes a first start, puts
	 * right what it can, and returns whether to try again. It may tell the failure better.
	 */
	bool (*mend)(const struct engine *engine, const struct fetching *fetching,
		     const struct scratch *site, bool is_first, struct vitro_error *failure);
	/* Of a running sandbox's supervisor, or 0 if that is not on this machine. */
	pid_t (*find_pid)(const struct engine *engine, const char *id);
	/* Removes the sandbox's container, if it has one on this engine. */
	int (*discard)(const struct engine *engine, const struct scratch *site,
		       struct vitro_error *err);
	/*
	 * Removes what this VITRO_HOME made and no longer has, and returns the count. An engine
	 * that it has never used is left alone, and one that does not answer fails only if
	 * `is_named`.
	 */
	int (*prune)(const struct engine *engine, bool is_named, struct vitro_error *err);

	/* Places a supervisor in a running container, and fills in the plan that runs it. */
	int (*plan_visit)(const struct engine *engine, const char *container,
			  struct stranger *stranger, struct plan *plan, struct vitro_error *err);
	/* Fails unless that very start of the container is still running. */
	int (*check_stranger)(const struct engine *engine, const struct stranger *stranger,
			      struct vitro_error *err);
};

struct engine {
	const char *name;
	const char *role; /* of its keeper */
	bool is_isolated; /* only those that are can be chosen automatically */
	/* It is used only when it is named. It has no images to manage, and keeps no files. */
	bool is_cluster;
	const char *network_enforcer;
	bool fences_outbound; /* keeps private addresses out of an outbound network's reach */

	/* Describes the blueprint's image, which stays the same for the sandbox in `dir`. */
	int (*find_image)(const struct blueprint *blueprint, const struct fetching *fetching,
			  int dir, struct image *image, struct vitro_error *err);
	/* Whether `image` still means what it did for the sandbox in `dir`. NULL if none can tell.
	 */
	bool (*has_same_image)(const struct engine *engine, const char *image, int dir);
	/* Fills in the engine's part of the plan. The keeper is waiting for it. */
	int (*plan)(const struct blueprint *blueprint, const struct image *image, int dir,
		    pid_t keeper, struct plan *plan, struct vitro_error *err);
	/* Does what the keeper then needs of the library before it can answer. May be NULL. */
	int (*assist)(const struct plan *plan, struct request *tether, struct vitro_error *err);
	/* A cluster has this in place of both, and returns when the supervisor is ready. */
	int (*launch)(const struct launch *launch, struct vitro_error *err);
	/* Checks what a start needs, short of starting. */
	void (*examine)(struct checkup *checkup);
	const struct custodian *custodian; /* may be NULL */
};

/* In the order of preference. NULL after the last. */
const struct engine *engine_at(size_t index);
/* Has each engine discard() the sandbox, so that this needs no record of which one it was on. */
int engines_discard(const struct scratch *site, struct vitro_error *err);
/* NULL stands for VITRO_ENGINE. Gives NULL for "auto". */
int engine_find(const char *name, const struct engine **engine, struct vitro_error *err);

/* An empty file in a sandbox's directory, by which one start tells the next. Fails if it is there.
 */
int leave_mark(int dir, const char *name);
bool has_mark(int dir, const char *name);
