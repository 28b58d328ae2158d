/*
 * The pod that sandboxes try to reach, to show that they cannot. It has a keeper like any sandbox,
 * so it goes with its client. It also ends by itself when it has not been asked for a while.
 */
#pragma once

#include "engine/kubernetes/pod.h"
#include "host/helper.h"

struct listener {
	struct scratch site;
	struct helper keeper;
	int door;
	struct pod pod;
	enum { LISTENER_ABSENT, LISTENER_MADE, LISTENER_ATTACHED, LISTENER_READY } phase;
	struct strlist addresses;
};

#define LISTENER_INIT                                                                    \
	{                                                                                \
		.site = SCRATCH_INIT, .keeper = HELPER_INIT, .door = -1, .pod = POD_INIT \
	}

/* Starts to make it, with the image and on the nodes of `blueprint`, unless it is there. */
int listener_summon(struct listener *listener, const struct kubectl *kubectl, const char *owner,
		    const struct blueprint *blueprint, enum pull_policy pull,
		    struct vitro_error *err);
/* Waits until it runs, so that its stream can be opened meanwhile. */
int listener_attach(struct listener *listener, const struct fetching *fetching,
		    struct vitro_error *err);
/* Succeeds if it accepts connections at all of its addresses now. */
int listener_ask(struct listener *listener, struct vitro_error *err);
/* Has it deleted, without waiting. */
void listener_dismiss(struct listener *listener);
/* Waits until it has gone. It can then be summoned again. */
void listener_end(struct listener *listener);
