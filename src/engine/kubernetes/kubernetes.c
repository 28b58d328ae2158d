#include "engine/kubernetes/kubernetes.h"

#include "engine/kubernetes/cluster_session.h"
#include "engine/kubernetes/doctor.h"
#include "engine/kubernetes/namespaces.h"
#include "engine/kubernetes/network_policy.h"
#include "engine/kubernetes/volumes.h"

/* Marks a sandbox whose pod passed the isolation check. Stored sandboxes have this name. */
#define ISOLATED_FILE "fenced"

/* The cluster cannot describe an image. The supervisor reads what it can from inside the pod. */
static int find_image(const struct sandbox_config *config, const struct fetch_options *fetch,
		      int dir, struct image *image, struct vitro_error *err)
{
	(void)fetch;
	(void)dir;
	(void)image;
	return manifest_check(config, err);
}

static int create_sandbox_pod(struct pod *pod, struct cluster_session *session,
			      const struct launch *launch, struct vitro_error *err)
{
	const struct pod_params params = {
		.name = pod->name,
		.id = launch->state->id,
		.owner = session->owner,
		.program = pod->program,
		.pull = launch->fetch->policy,
		.needs_workdir = pod_init_sandbox(pod, &session->kubectl, launch->keeper_conn,
						  launch->state),
	};
	struct plan *plan = launch->plan;

	/* Only root could take the project's emptyDir over, and Git distrusts another user's. */
	if (plan->settings.project && pod_user_of(plan->settings.user).uid != 0 &&
	    !env_get(&plan->settings.env, "GIT_CONFIG_PARAMETERS") &&
	    strlist_add(&plan->settings.env, "GIT_CONFIG_PARAMETERS='safe.directory=*'") < 0)
		return error_no_memory(err);
	if (is_kept(&plan->settings))
		TRY(namespace_remember_for_sandbox(launch->state->dir, &session->kubectl, err));
	return pod_create(pod, plan,
			  manifest_of_sandbox(launch->config, &params, &plan->container.mounts),
			  err);
}

static int launch_unchecked(struct cluster_session *session, const struct launch *launch,
			    struct vitro_error *err)
{
	AUTO_POD struct pod pod = POD_INIT;

	TRY(create_sandbox_pod(&pod, session, launch, err));
	TRY(pod_attach(&pod, launch->fetch, err));
	return pod_start_supervisor(&pod, &launch->plan->container.mounts, launch->launched, err);
}

static void snapshot_release(struct listener_snapshot *snapshot)
{
	strlist_release(&snapshot->addresses);
}

/*
 * The listener is created first, or the pods that wait for it could fill a quota. Both pods then
 * start in parallel while the policies are read.
 */
static int launch_isolated(struct cluster_session *session, const struct launch *launch,
			   struct vitro_error *err)
{
	AUTO(snapshot_release) struct listener_snapshot snapshot = { 0 };
	AUTO_POD struct pod pod = POD_INIT;
	json_auto_t *policies = NULL;
	struct container_mounts mounts;

	TRY(cluster_session_create_listener(session, launch->config, launch->fetch, err));
	TRY(create_sandbox_pod(&pod, session, launch, err));
	TRY(network_policies_ensure(&session->kubectl, &policies, err));
	TRY(network_policies_check(policies, pod.labels, err));
	TRY(cluster_session_attach_listener(session, launch->fetch, err));
	TRY(pod_attach(&pod, launch->fetch, err));
	TRY(cluster_session_begin_check(session, launch->config, launch->fetch, policies, &snapshot,
					err));
	mounts = launch->plan->container.mounts;
	mounts.listener = snapshot.addresses;
	TRY(pod_start_supervisor(&pod, &mounts, launch->launched, err));
	TRY(cluster_session_end_check(session, &snapshot, err));
	if (marker_create(launch->state->dir, ISOLATED_FILE) < 0)
		return error_from_errno(err, "cannot write in the sandbox's directory");
	return 0;
}

static int launch_in_session(struct cluster_session *session, const struct launch *launch,
			     struct vitro_error *err)
{
	const struct sandbox_config *config = launch->config;

	TRY(cluster_session_prepare(session, config, err));
	if (config->settings.network == NETWORK_OUTBOUND)
		return launch_unchecked(session, launch, err);
	if (!config->cluster.accepts_open_network)
		return launch_isolated(session, launch, err);
	cluster_session_try_policies(session);
	return launch_unchecked(session, launch, err);
}

/*
 * A cluster that has run such a pod will probably do so again, so a long batch waits instead of
 * failing. This covers image errors too, because a busy registry may reject a node's first pull.
 */
static int launch_pod(const struct launch *launch, struct vitro_error *err)
{
	struct cluster_session *session =
		engine_session(launch->fetch->sessions, &kubernetes_engine);
	const int status = launch_in_session(session, launch, err);

	if (status == 0)
		session->has_worked = true;
	if ((status == VITRO_E_ENGINE_UNAVAILABLE || status == VITRO_E_NO_SUCH_IMAGE) &&
	    session->has_worked)
		err->fault = FAULT_BUSY;
	return status;
}

static bool recover(const struct engine *engine, const struct fetch_options *fetch,
		    const struct scratch *state, bool is_first, struct vitro_error *failure)
{
	(void)engine;
	(void)fetch;
	(void)is_first;
	if (failure->client_error == CLIENT_ERROR_NO_POD_EXEC)
		error_hint(failure, ROLE_HINT);
	return (failure->cause == EACCES || failure->cause == EROFS) &&
	       failure->client_error == CLIENT_ERROR_NO_WORKDIR &&
	       marker_create(state->dir, WORKDIR_FILE) == 0;
}

static bool is_network_open(int dir)
{
	return !marker_exists(dir, ISOLATED_FILE);
}

static int refuse_commit(const struct engine *engine, int dir, struct image_loader *loader,
			 struct vitro_error *err)
{
	(void)dir;
	(void)loader;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "commit is refused on %s: a cluster has no image store",
				   engine->name),
			 err, "use `vitro export`, and `vitro image import` on another engine");
}

static int refuse_image_store(const struct engine *engine, struct vitro_error *err)
{
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "vitro keeps no images on %s: the nodes pull their own", engine->name),
		err, "push the image to a registry that they reach, and name it with --image");
}

const struct engine kubernetes_engine = {
	.name = KUBERNETES,
	.role = "container",
	.network_enforcer = "network_policy",
	.is_isolated = true,
	.has_opaque_images = true,
	.may_be_remote = true,
	.has_own_cpus = true,
	.accepts_placement = true,
	.oom_kills_sandbox = true,
	.check_host = kubernetes_check_host,
	.find_image = find_image,
	.launch = launch_pod,
	.recover = recover,
	.is_network_open = is_network_open,
	.prepare_commit = refuse_commit,
	.discard = kubernetes_discard,
	.prune = kubernetes_prune,
	.check_image_store = refuse_image_store,
	.new_session = cluster_session_new,
	.reset_session = cluster_session_reset,
	.free_session = cluster_session_free,
};
