/*
 * The state that the pods of one spec share: the namespace, the supervisor's ConfigMap and the
 * probe listener.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/kubernetes/probe_listener.h"

struct liaison {
	pthread_mutex_t lock;
	struct kubectl kubectl; /* constant once `is_prepared` */
	char owner[64];		/* the value of the label that marks this VITRO_HOME's objects */
	bool is_settled;
	bool has_offered_policies;
	struct listener listener;
	uint64_t launches;
	atomic_bool has_worked; /* a pod has started */
};

/* Identifies the listener when a check begins, to prove that the same one is up when it ends. */
struct listener_snapshot {
	char id[ID_DIGITS + 1];
	struct strlist addresses;
};

/* Each of these functions takes the session's lock. */
int liaison_settle(struct liaison *liaison, const struct blueprint *blueprint,
		   struct vitro_error *err);
/* Creates the network policies for pods that do not require isolation. Failures are ignored. */
void liaison_offer_policies(struct liaison *liaison);
int liaison_summon_listener(struct liaison *liaison, const struct blueprint *blueprint,
			    const struct fetching *fetching, struct vitro_error *err);
int liaison_attach_listener(struct liaison *liaison, const struct fetching *fetching,
			    struct vitro_error *err);
/*
 * Begins a pod's isolation check. Finds a listener that is up and that `policies` let every pod
 * reach.
 */
int liaison_open_check(struct liaison *liaison, const struct blueprint *blueprint,
		       const struct fetching *fetching, const json_t *policies,
		       struct listener_snapshot *snapshot, struct vitro_error *err);
/* Ends the check. Fails unless the same listener is still up. */
int liaison_close_check(struct liaison *liaison, const struct listener_snapshot *snapshot,
			struct vitro_error *err);
