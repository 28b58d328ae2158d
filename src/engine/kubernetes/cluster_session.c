#include "engine/kubernetes/cluster_session.h"

#include <stdio.h>
#include <string.h>

#include "engine/kubernetes/kubernetes.h"
#include "engine/kubernetes/namespaces.h"
#include "engine/kubernetes/network_policy.h"
#include "engine/kubernetes/supervisor_configmap.h"

static void unlock(struct liaison **liaison)
{
	pthread_mutex_unlock(&(*liaison)->lock);
}

static struct liaison *lock(struct liaison *liaison)
{
	pthread_mutex_lock(&liaison->lock);
	return liaison;
}

#define LOCK_SESSION(liaison) AUTO(unlock) __attribute__((unused)) struct liaison *held = lock(liaison)

struct liaison *liaison_new(void)
{
	struct liaison *liaison = malloc(sizeof(*liaison));

	if (liaison)
		*liaison = (struct liaison){ PTHREAD_MUTEX_INITIALIZER, .listener = LISTENER_INIT };
	return liaison;
}

void liaison_reset(struct liaison *liaison)
{
	listener_end(&liaison->listener);
	kubectl_close(&liaison->kubectl);
	liaison->is_settled = liaison->has_offered_policies = false;
	liaison->launches = 0;
	liaison->has_worked = false;
}

void liaison_free(struct liaison *liaison)
{
	if (liaison)
		liaison_reset(liaison);
	free(liaison);
}

int liaison_settle(struct liaison *liaison, const struct blueprint *blueprint,
		   struct vitro_error *err)
{
	struct kubectl *kubectl = &liaison->kubectl;
	AUTO_NOTES struct notes notes = NOTES_INIT;
	LOCK_SESSION(liaison);

	liaison->launches++;
	if (liaison->is_settled)
		return 0;
	kubectl_close(kubectl);
	TRY(kubectl_open(kubectl, blueprint->cluster.context, blueprint->cluster.namespace, err));
	TRY(kubectl_pin(kubectl, err));
	TRY(notes_open(&notes, KUBERNETES, err));
	snprintf(liaison->owner, sizeof(liaison->owner), "%s", strchr(notes.label, '=') + 1);
	TRY(supervisor_map_provide(kubectl, liaison->owner, err));
	TRY(places_note(&notes, kubectl, err));
	liaison->is_settled = true;
	return 0;
}

void liaison_offer_policies(struct liaison *liaison)
{
	json_auto_t *policies = NULL;
	LOCK_SESSION(liaison);

	if (!liaison->has_offered_policies)
		policies_provide(&liaison->kubectl, &policies, NULL);
	liaison->has_offered_policies = true;
}

static int create_listener(struct liaison *liaison, const struct blueprint *blueprint,
		  const struct fetching *fetching, struct vitro_error *err)
{
	return listener_summon(&liaison->listener, &liaison->kubectl, liaison->owner, blueprint,
			       fetching->policy, err);
}

int liaison_summon_listener(struct liaison *liaison, const struct blueprint *blueprint,
			    const struct fetching *fetching, struct vitro_error *err)
{
	LOCK_SESSION(liaison);

	return create_listener(liaison, blueprint, fetching, err);
}

int liaison_attach_listener(struct liaison *liaison, const struct fetching *fetching,
			    struct vitro_error *err)
{
	LOCK_SESSION(liaison);

	return listener_attach(&liaison->listener, fetching, err);
}

int liaison_open_check(struct liaison *liaison, const struct blueprint *blueprint,
		       const struct fetching *fetching, const json_t *policies,
		       struct listener_snapshot *snapshot, struct vitro_error *err)
{
	struct listener *listener = &liaison->listener;
	LOCK_SESSION(liaison);

	/* The listener may have timed out while a slow pod was starting. */
	if (listener->phase != LISTENER_READY || listener_ask(listener, NULL) < 0) {
		TRY(create_listener(liaison, blueprint, fetching, err));
		TRY(listener_attach(listener, fetching, err));
		TRY(listener_ask(listener, err));
	}
	TRY(policies_check_listener(policies, listener->pod.labels, err));
	memcpy(snapshot->id, listener->site.id, sizeof(snapshot->id));
	return strlist_extend(&snapshot->addresses, &listener->addresses) < 0 ? error_no_memory(err)
									     : 0;
}

int liaison_close_check(struct liaison *liaison, const struct listener_snapshot *snapshot,
			struct vitro_error *err)
{
	LOCK_SESSION(liaison);

	if (strcmp(snapshot->id, liaison->listener.site.id) != 0)
		return error_blame(
			error_set(err, VITRO_E_TRANSPORT,
				  "vitro's listener pod exited during the network isolation check"),
			FAULT_LOST, err);
	TRY(listener_ask(&liaison->listener, err));
	/*
	 * Most specs start one sandbox, so the listener is kept for reuse only from the second
	 * launch on.
	 */
	if (liaison->launches == 1)
		listener_dismiss(&liaison->listener);
	return 0;
}
