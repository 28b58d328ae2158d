/*
 * The steps from nothing to a supervisor that answers. They are apart so that two pods can take
 * them side by side. A keeper is told first, and deletes the pod whatever happens afterwards.
 */
#pragma once

#include "engine/engine.h"
#include "engine/kubernetes/pod_manifest.h"
#include "engine/kubernetes/pod_watch.h"
#include "proto/request.h"

/* In a sandbox's directory: a first pod could not make the working directory, so a second has a
 * volume. */
#define WORKDIR_FILE "workdir-volume"

struct pod {
	const struct kubectl *kubectl;
	struct request *tether;
	char name[48];
	char program[64];
	json_t *labels; /* as admission left them */
	struct watch watch;
};

#define POD_INIT                    \
	{                           \
		.watch = WATCH_INIT \
	}
#define AUTO_POD AUTO(pod_release)

/* `kubectl` and `tether` are borrowed. `kind` goes into the name. */
void pod_begin(struct pod *pod, const struct kubectl *kubectl, struct request *tether,
	       const char *kind, const char *id);
/* For the sandbox in `site`. Returns whether that has WORKDIR_FILE. */
bool pod_begin_sandbox(struct pod *pod, const struct kubectl *kubectl, struct request *tether,
		       const struct scratch *site);
/* Takes `manifest` over. It fills in the plan's commands, and sends it to the keeper. */
int pod_create(struct pod *pod, struct plan *plan, json_t *manifest, struct vitro_error *err);
/* Waits until it runs, and has the keeper open the stream. */
int pod_attach(struct pod *pod, const struct fetching *fetching, struct vitro_error *err);
/* Lets its first process go ahead, and waits until it is ready. */
int pod_greet(struct pod *pod, const struct lodging *lodging, struct launched *launched,
	      struct vitro_error *err);
void pod_release(struct pod *pod);

/*
 * To be followed by a pod's name. By force, since its processes have ended or are about to, and a
 * pod that lingers counts against a quota.
 */
#define DELETE_POD KUBECTL_DELETE, "pod", "--ignore-not-found", "--force", "--grace-period=0"
