#include "engine/kubernetes/cluster_session.h"

#include <stdio.h>
#include <string.h>

#include "engine/kubernetes/namespaces.h"
#include "engine/kubernetes/network_policy.h"
#include "engine/kubernetes/supervisor_configmap.h"

static void unlock(struct cluster_session **session)
{
	pthread_mutex_unlock(&(*session)->lock);
}

static struct cluster_session *lock(struct cluster_session *session)
{
	pthread_mutex_lock(&session->lock);
	return session;
}

#define LOCK_SESSION(session) \
	AUTO(unlock) __attribute__((unused)) struct cluster_session *held = lock(session)

void *cluster_session_new(void)
{
	struct cluster_session *session = malloc(sizeof(*session));

	if (session)
		*session = (struct cluster_session){ PTHREAD_MUTEX_INITIALIZER,
						     .listener = LISTENER_INIT };
	return session;
}

void cluster_session_reset(void *object)
{
	struct cluster_session *session = object;

	listener_stop(&session->listener);
	kubectl_close(&session->kubectl);
	session->is_prepared = session->has_tried_policies = false;
	session->launches = 0;
	session->has_worked = false;
}

void cluster_session_free(void *session)
{
	cluster_session_reset(session);
	free(session);
}

int cluster_session_prepare(struct cluster_session *session, const struct sandbox_config *config,
			    struct vitro_error *err)
{
	struct kubectl *kubectl = &session->kubectl;
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	LOCK_SESSION(session);

	session->launches++;
	if (session->is_prepared)
		return 0;
	kubectl_close(kubectl);
	TRY(kubectl_open(kubectl, config->cluster.context, config->cluster.namespace, err));
	TRY(kubectl_pin(kubectl, err));
	TRY(engine_cache_open(&cache, KUBERNETES, err));
	snprintf(session->owner, sizeof(session->owner), "%s", strchr(cache.label, '=') + 1);
	TRY(supervisor_configmap_ensure(kubectl, session->owner, err));
	TRY(namespace_remember(&cache, kubectl, err));
	session->is_prepared = true;
	return 0;
}

void cluster_session_try_policies(struct cluster_session *session)
{
	json_auto_t *policies = NULL;
	LOCK_SESSION(session);

	if (!session->has_tried_policies)
		network_policies_ensure(&session->kubectl, &policies, NULL);
	session->has_tried_policies = true;
}

int cluster_session_create_listener(struct cluster_session *session,
				    const struct sandbox_config *config,
				    const struct fetch_options *fetch, struct vitro_error *err)
{
	LOCK_SESSION(session);

	return listener_create(&session->listener, &session->kubectl, session->owner, config,
			       fetch->policy, err);
}

int cluster_session_attach_listener(struct cluster_session *session,
				    const struct fetch_options *fetch, struct vitro_error *err)
{
	LOCK_SESSION(session);

	return listener_attach(&session->listener, fetch, err);
}

int cluster_session_begin_check(struct cluster_session *session,
				const struct sandbox_config *config,
				const struct fetch_options *fetch, const json_t *policies,
				struct listener_snapshot *snapshot, struct vitro_error *err)
{
	struct listener *listener = &session->listener;
	LOCK_SESSION(session);

	/* The listener may have timed out while a slow pod was starting. */
	if (listener->phase != LISTENER_READY || listener_check(listener, NULL) < 0) {
		TRY(listener_create(listener, &session->kubectl, session->owner, config,
				    fetch->policy, err));
		TRY(listener_attach(listener, fetch, err));
		TRY(listener_check(listener, err));
	}
	TRY(network_policies_check_listener(policies, listener->pod.labels, err));
	memcpy(snapshot->id, listener->state.id, sizeof(snapshot->id));
	return strlist_extend(&snapshot->addresses, &listener->addresses) < 0 ? error_no_memory(err)
									      : 0;
}

int cluster_session_end_check(struct cluster_session *session,
			      const struct listener_snapshot *snapshot, struct vitro_error *err)
{
	LOCK_SESSION(session);

	if (strcmp(snapshot->id, session->listener.state.id) != 0)
		return error_set_fault(
			error_set(err, VITRO_E_TRANSPORT,
				  "vitro's listener pod exited during the network isolation check"),
			FAULT_LOST, err);
	TRY(listener_check(&session->listener, err));
	/*
	 * Most specs start one sandbox, so the listener is kept for reuse only from the second
	 * launch on.
	 */
	if (session->launches == 1)
		listener_request_stop(&session->listener);
	return 0;
}
