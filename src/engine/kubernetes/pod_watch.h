/* Tracks the state of one pod with `kubectl get --watch`. */
#pragma once

#include "engine/kubernetes/kubectl.h"
#include "host/subprocess.h"

struct watch {
	const struct kubectl *kubectl;
	const char *name;
	struct program watcher;
	int output;
	int errors;
	uint64_t began_at;
	struct buffer text; /* an incomplete line */
	json_t *pod;	    /* as last seen, or NULL */
	bool is_deleted;
};

#define WATCH_INIT                                                  \
	{                                                           \
		.watcher = PROGRAM_INIT, .output = -1, .errors = -1 \
	}

/* `kubectl` and `name` are borrowed. */
int watch_start(struct watch *watch, const struct kubectl *kubectl, const char *name,
		struct vitro_error *err);
/* Returns when an event arrives, or at the deadline. */
int watch_follow(struct watch *watch, uint64_t deadline, struct vitro_error *err);
/*
 * Fetches the pod directly. A watch may stall, and does not report a pod that was deleted before it
 * began.
 */
void watch_refresh(struct watch *watch);
/* Stops kubectl, but keeps the last known state. */
void watch_stop(struct watch *watch);
void watch_release(struct watch *watch);
