/* What the pods of one spec share: a place in a cluster, the supervisor there, and a listener. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/kubernetes/probe_listener.h"

struct liaison {
	pthread_mutex_t lock;
	struct kubectl kubectl; /* does not change once `is_settled` */
	char owner[64];		/* the value of the label that marks this VITRO_HOME's objects */
	bool is_settled;
	bool has_offered_policies;
	struct listener listener;
	uint64_t launches;
	atomic_bool has_worked; /* a pod has started */
};

/* Whether a check was made against one and the same listener from start to end. */
struct witness {
	char id[ID_DIGITS + 1];
	struct strlist addresses;
};

/* Each takes the lock. */
int liaison_settle(struct liaison *liaison, const struct blueprint *blueprint,
		   struct vitro_error *err);
/* For pods that need no fence, but may as well have one. Nothing is relied on, so nothing fails. */
void liaison_offer_policies(struct liaison *liaison);
int liaison_summon_listener(struct liaison *liaison, const struct blueprint *blueprint,
			    const struct fetching *fetching, struct vitro_error *err);
int liaison_attach_listener(struct liaison *liaison, const struct fetching *fetching,
			    struct vitro_error *err);
/* Before a pod's check: gives a listener that is up, and that `policies` let everyone reach. */
int liaison_open_check(struct liaison *liaison, const struct blueprint *blueprint,
		       const struct fetching *fetching, const json_t *policies,
		       struct witness *witness, struct vitro_error *err);
/* After it: fails unless that listener is still up. */
int liaison_close_check(struct liaison *liaison, const struct witness *witness,
			struct vitro_error *err);
