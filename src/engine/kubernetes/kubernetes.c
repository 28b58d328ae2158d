#include "engine/kubernetes/kubernetes.h"

#include <string.h>

#include "engine/kubernetes/cluster_session.h"
#include "engine/kubernetes/doctor.h"
#include "engine/kubernetes/namespaces.h"
#include "engine/kubernetes/network_policy.h"

/* The cluster cannot describe an image. The supervisor reads what it can from inside the pod. */
static int find_image(const struct blueprint *blueprint, const struct fetching *fetching, int dir,
		      struct image *image, struct vitro_error *err)
{
	(void)fetching;
	(void)dir;
	(void)image;
	return manifest_check(blueprint, err);
}

static int create_sandbox_pod(struct pod *pod, struct liaison *liaison, const struct launch *launch,
		  struct vitro_error *err)
{
	const struct pod_order order = {
		.name = pod->name,
		.id = launch->site->id,
		.owner = liaison->owner,
		.program = pod->program,
		.pull = launch->fetching->policy,
		.needs_workdir =
			pod_begin_sandbox(pod, &liaison->kubectl, launch->tether, launch->site),
	};
	struct plan *plan = launch->plan;

	if (is_kept(&plan->settings))
		TRY(places_note_sandbox(launch->site->dir, &liaison->kubectl, err));
	return pod_create(pod, plan,
			  manifest_of_sandbox(launch->blueprint, &order, &plan->container.lodging),
			  err);
}

static int launch_unchecked(struct liaison *liaison, const struct launch *launch,
			    struct vitro_error *err)
{
	AUTO_POD struct pod pod = POD_INIT;

	TRY(create_sandbox_pod(&pod, liaison, launch, err));
	TRY(pod_attach(&pod, launch->fetching, err));
	return pod_greet(&pod, &launch->plan->container.lodging, launch->launched, err);
}

static void snapshot_release(struct listener_snapshot *snapshot)
{
	strlist_release(&snapshot->addresses);
}

/*
 * The listener is created first, or the pods that wait for it could fill a quota. Both pods then
 * start in parallel while the policies are read.
 */
static int launch_isolated(struct liaison *liaison, const struct launch *launch,
			 struct vitro_error *err)
{
	AUTO(snapshot_release) struct listener_snapshot snapshot = { 0 };
	AUTO_POD struct pod pod = POD_INIT;
	json_auto_t *policies = NULL;
	struct lodging lodging;

	TRY(liaison_summon_listener(liaison, launch->blueprint, launch->fetching, err));
	TRY(create_sandbox_pod(&pod, liaison, launch, err));
	TRY(policies_provide(&liaison->kubectl, &policies, err));
	TRY(policies_check(policies, pod.labels, err));
	TRY(liaison_attach_listener(liaison, launch->fetching, err));
	TRY(pod_attach(&pod, launch->fetching, err));
	TRY(liaison_open_check(liaison, launch->blueprint, launch->fetching, policies, &snapshot,
			       err));
	lodging = launch->plan->container.lodging;
	lodging.listener = snapshot.addresses;
	TRY(pod_greet(&pod, &lodging, launch->launched, err));
	TRY(liaison_close_check(liaison, &snapshot, err));
	if (leave_mark(launch->site->dir, FENCE_FILE) < 0)
		return error_from_errno(err, "cannot write in the sandbox's directory");
	return 0;
}

static int launch_in_session(struct liaison *liaison, const struct launch *launch,
		       struct vitro_error *err)
{
	const struct blueprint *blueprint = launch->blueprint;

	TRY(liaison_settle(liaison, blueprint, err));
	if (blueprint->settings.network == NETWORK_OUTBOUND)
		return launch_unchecked(liaison, launch, err);
	if (!blueprint->cluster.accepts_open_network)
		return launch_isolated(liaison, launch, err);
	liaison_offer_policies(liaison);
	return launch_unchecked(liaison, launch, err);
}

/*
 * A cluster that has run such a pod will probably do so again, so a long batch waits instead of
 * failing. This covers image errors too, because a busy registry may reject a node's first pull.
 */
static int launch_pod(const struct launch *launch, struct vitro_error *err)
{
	struct liaison *liaison = launch->fetching->liaison;
	const int status = launch_in_session(liaison, launch, err);

	if (status == 0)
		liaison->has_worked = true;
	if ((status == VITRO_E_ENGINE_UNAVAILABLE || status == VITRO_E_NO_SUCH_IMAGE) &&
	    liaison->has_worked)
		err->fault = FAULT_BUSY;
	return status;
}

static bool mend(const struct engine *engine, const struct fetching *fetching,
		 const struct scratch *site, bool is_first, struct vitro_error *failure)
{
	(void)engine;
	(void)fetching;
	(void)is_first;
	if (failure->complaint == COMPLAINT_NO_POD_EXEC)
		error_hint(failure, ROLE_HINT);
	return (failure->cause == EACCES || failure->cause == EROFS) &&
	       failure->complaint == COMPLAINT_NO_WORKDIR &&
	       leave_mark(site->dir, WORKDIR_FILE) == 0;
}

static const struct custodian custodian = {
	.mend = mend,
	.discard = places_discard,
	.prune = places_prune,
};

const struct engine kubernetes_engine = {
	.name = KUBERNETES,
	.role = "container",
	.is_isolated = true,
	.is_cluster = true,
	.network_enforcer = "network_policy",
	.find_image = find_image,
	.launch = launch_pod,
	.examine = kubernetes_examine,
	.custodian = &custodian,
};
