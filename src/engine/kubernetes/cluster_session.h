/*
 * The state that the pods of one spec share: the namespace, the supervisor's ConfigMap and the
 * probe listener.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "engine/kubernetes/probe_listener.h"

struct cluster_session {
	pthread_mutex_t lock;
	struct kubectl kubectl; /* constant once `is_prepared` */
	char owner[64];		/* the value of the label that marks this VITRO_HOME's objects */
	bool is_prepared;
	bool has_tried_policies;
	struct listener listener;
	uint64_t launches;
	atomic_bool has_worked; /* a pod has started */
};

/* Identifies the listener when a check begins, to prove that the same one is up when it ends. */
struct listener_snapshot {
	char id[ID_DIGITS + 1];
	struct strlist addresses;
};

/* engine.h describes these three. */
void *cluster_session_new(void);
void cluster_session_reset(void *object);
void cluster_session_free(void *session);

/* Each of these functions takes the session's lock. */
int cluster_session_prepare(struct cluster_session *session, const struct sandbox_config *config,
			    struct vitro_error *err);
/* Creates the network policies for pods that do not require isolation. Failures are ignored. */
void cluster_session_try_policies(struct cluster_session *session);
int cluster_session_create_listener(struct cluster_session *session,
				    const struct sandbox_config *config,
				    const struct fetch_options *fetch, struct vitro_error *err);
int cluster_session_attach_listener(struct cluster_session *session,
				    const struct fetch_options *fetch, struct vitro_error *err);
/*
 * Begins a pod's isolation check. Finds a listener that is up and that `policies` let every pod
 * reach.
 */
int cluster_session_begin_check(struct cluster_session *session,
				const struct sandbox_config *config,
				const struct fetch_options *fetch, const json_t *policies,
				struct listener_snapshot *snapshot, struct vitro_error *err);
/* Ends the check. Fails unless the same listener is still up. */
int cluster_session_end_check(struct cluster_session *session,
			      const struct listener_snapshot *snapshot, struct vitro_error *err);
