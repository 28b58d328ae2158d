/*
 * The steps that start a pod and its supervisor. They are separate so that two pods can start in
 * parallel. The keeper learns of the pod first, and deletes it whatever happens afterwards.
 */
#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/pod_manifest.h"
#include "engine/kubernetes/pod_watch.h"
#include "proto/request.h"

/*
 * A marker in the sandbox's directory: the first pod could not create the working directory, so the
 * second gets a volume for it.
 */
#define WORKDIR_FILE "workdir-volume"

struct pod {
	const struct kubectl *kubectl;
	struct request *keeper_conn;
	char name[48];
	char program[64];
	json_t *labels; /* as admission left them */
	struct pod_watch watch;
};

#define POD_INIT                        \
	{                               \
		.watch = POD_WATCH_INIT \
	}
#define AUTO_POD AUTO(pod_release)

/* `kubectl` and the keeper connection are borrowed. `kind` becomes part of the name. */
void pod_init(struct pod *pod, const struct kubectl *kubectl, struct request *keeper_conn,
	      const char *kind, const char *id);
/* Initialises the pod of the sandbox in `state`. Returns whether that has WORKDIR_FILE. */
bool pod_init_sandbox(struct pod *pod, const struct kubectl *kubectl, struct request *keeper_conn,
		      const struct scratch *state);
/*
 * Fills in the plan's commands, sends the plan to the keeper and creates the pod. Takes ownership
 * of `manifest`.
 */
int pod_create(struct pod *pod, struct plan *plan, json_t *manifest, struct vitro_error *err);
/* Waits until the pod runs, and tells the keeper to open the stream. */
int pod_attach(struct pod *pod, const struct fetch_options *fetch, struct vitro_error *err);
/* Lets the pod's first process continue, and waits until the supervisor is ready. */
int pod_start_supervisor(struct pod *pod, const struct container_mounts *mounts,
			 struct launched *launched, struct vitro_error *err);
void pod_release(struct pod *pod);

/*
 * The pod's name follows these arguments. Deletion is forced, because the processes have exited or
 * are about to, and a lingering pod counts against a quota.
 */
#define DELETE_POD KUBECTL_DELETE, "pod", "--ignore-not-found", "--force", "--grace-period=0"
