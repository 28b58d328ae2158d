/* Tracks the state of one pod with `kubectl get --watch`. */
#pragma once

#include "base/text/line_reader.h"
#include "engine/kubernetes/kubectl.h"
#include "host/subprocess.h"

struct pod_watch {
	const struct kubectl *kubectl;
	const char *name;
	struct subprocess watcher;
	int output;
	int errors;
	uint64_t began_at;
	struct line_reader events; /* reads `output` */
	json_t *pod;		   /* as last seen, or NULL */
	bool is_deleted;
};

#define POD_WATCH_INIT                                                 \
	{                                                              \
		.watcher = SUBPROCESS_INIT, .output = -1, .errors = -1 \
	}

/* `kubectl` and `name` are borrowed. */
int pod_watch_start(struct pod_watch *watch, const struct kubectl *kubectl, const char *name,
		    struct vitro_error *err);
/* Returns when an event arrives, or at the deadline. */
int pod_watch_wait(struct pod_watch *watch, uint64_t deadline, struct vitro_error *err);
/*
 * Fetches the pod directly. A watch may stall, and does not report a pod that was deleted before it
 * began.
 */
void pod_watch_refresh(struct pod_watch *watch);
/* Stops kubectl, but keeps the last known state. */
void pod_watch_stop(struct pod_watch *watch);
void pod_watch_release(struct pod_watch *watch);
