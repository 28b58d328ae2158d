#include "engine/kubernetes/kubernetes.h"

#include <string.h>

#include "engine/kubernetes/cluster_session.h"
#include "engine/kubernetes/doctor.h"
#include "engine/kubernetes/namespaces.h"
#include "engine/kubernetes/network_policy.h"

/* The cluster tells nothing of an image. The supervisor takes what it can from inside. */
static int find_image(const struct blueprint *blueprint, const struct fetching *fetching, int dir,
		      struct image *image, struct vitro_error *err)
{
	(void)fetching;
	(void)dir;
	(void)image;
	return manifest_check(blueprint, err);
}

static int create(struct pod *pod, struct liaison *liaison, const struct launch *launch,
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

	TRY(create(&pod, liaison, launch, err));
	TRY(pod_attach(&pod, launch->fetching, err));
	return pod_greet(&pod, &launch->plan->container.lodging, launch->launched, err);
}

static void release_witness(struct witness *witness)
{
	strlist_release(&witness->addresses);
}

/*
 * The listener comes first, or the pods that wait for it could fill a quota. The two then start
 * side by side, and the policies are read meanwhile.
 */
static int launch_fenced(struct liaison *liaison, const struct launch *launch,
			 struct vitro_error *err)
{
	AUTO(release_witness) struct witness witness = { 0 };
	AUTO_POD struct pod pod = POD_INIT;
	json_auto_t *policies = NULL;
	struct lodging lodging;

	TRY(liaison_summon_listener(liaison, launch->blueprint, launch->fetching, err));
	TRY(create(&pod, liaison, launch, err));
	TRY(policies_provide(&liaison->kubectl, &policies, err));
	TRY(policies_check(policies, pod.labels, err));
	TRY(liaison_attach_listener(liaison, launch->fetching, err));
	TRY(pod_attach(&pod, launch->fetching, err));
	TRY(liaison_open_check(liaison, launch->blueprint, launch->fetching, policies, &witness,
			       err));
	lodging = launch->plan->container.lodging;
	lodging.listener = witness.addresses;
	TRY(pod_greet(&pod, &lodging, launch->launched, err));
	TRY(liaison_close_check(liaison, &witness, err));
	if (leave_mark(launch->site->dir, FENCE_FILE) < 0)
		return error_from_errno(err, "cannot write in the sandbox's directory");
	return 0;
}

static int launch_with(struct liaison *liaison, const struct launch *launch,
		       struct vitro_error *err)
{
	const struct blueprint *blueprint = launch->blueprint;

	TRY(liaison_settle(liaison, blueprint, err));
	if (blueprint->settings.network == NETWORK_OUTBOUND)
		return launch_unchecked(liaison, launch, err);
	if (!blueprint->cluster.accepts_open_network)
		return launch_fenced(liaison, launch, err);
	liaison_offer_policies(liaison);
	return launch_unchecked(liaison, launch, err);
}

/*
 * A cluster that has run such a pod is likely to again, so a long batch waits rather than ends.
 * That goes for its image too: a node that is new to it may be turned away by a busy registry.
 */
static int launch_pod(const struct launch *launch, struct vitro_error *err)
{
	struct liaison *liaison = launch->fetching->liaison;
	const int status = launch_with(liaison, launch, err);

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
