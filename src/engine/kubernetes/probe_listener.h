/*
 * The probe listener is a pod that sandboxes try to reach, to prove that they are isolated. Like a
 * sandbox it has a keeper, so it ends with its client. It also exits after a period without
 * requests.
 */
#pragma once

#include "engine/kubernetes/pod.h"
#include "host/helper.h"

struct listener {
	struct scratch state;
	struct helper keeper;
	int control_fd;
	struct pod pod;
	enum { LISTENER_ABSENT, LISTENER_MADE, LISTENER_ATTACHED, LISTENER_READY } phase;
	struct strlist addresses;
};

#define LISTENER_INIT                                                                           \
	{                                                                                       \
		.state = SCRATCH_INIT, .keeper = HELPER_INIT, .control_fd = -1, .pod = POD_INIT \
	}

/*
 * Creates the pod unless it exists, with the image and the node selectors of `config`. Does not
 * wait.
 */
int listener_create(struct listener *listener, const struct kubectl *kubectl, const char *owner,
		    const struct sandbox_config *config, enum pull_policy pull,
		    struct vitro_error *err);
/* Waits until the pod runs, so that its stream can be opened in the background. */
int listener_attach(struct listener *listener, const struct fetch_options *fetch,
		    struct vitro_error *err);
/* Succeeds if the listener currently accepts connections on all of its addresses. */
int listener_check(struct listener *listener, struct vitro_error *err);
/* Tells the keeper to delete the pod, without waiting. */
void listener_request_stop(struct listener *listener);
/* Waits until the pod is gone. The listener can then be created again. */
void listener_stop(struct listener *listener);
