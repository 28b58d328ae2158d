#include "engine/kubernetes/pod_manifest.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "engine/container_caps.h"
#include "engine/kubernetes/network_policy.h"
#include "engine/kubernetes/supervisor_configmap.h"
#include "engine/kubernetes/volumes.h"
#include "image/oci/manifest.h"
#include "json/text.h"

#define MEBIBYTE (UINT64_C(1) << 20)
/* The runtime needs this much to start a process. The watchdog enforces lower limits. */
#define MIN_MEMORY (32 * MEBIBYTE)
/* The resource requests for limits that the user did not set. */
#define DEFAULT_MEMORY_REQUEST (128 * MEBIBYTE)
#define DEFAULT_MILLICPUS_REQUEST 50
#define NOBODY 65534

/* Extra lifetime for pulling the image, copying files, and waiting as a prestarted sandbox. */
#define SLACK_S 3600
#define MAX_LIFETIME_S (UINT64_C(30) * 86400)

#define ARCHITECTURE_LABEL "kubernetes.io/arch"

static int refuse_host_files(const char *what, const char *remedy, struct vitro_error *err)
{
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "%s needs this machine's files, and a pod on kubernetes has none", what),
		err, "%s", remedy);
}

int manifest_check(const struct sandbox_config *config, struct vitro_error *err)
{
	const char *architecture = env_get(&config->cluster.node_selectors, ARCHITECTURE_LABEL);

	if (config->share_count > 0)
		return refuse_host_files("a mount (-v)", "use --copy and --copy-out", err);
	if (config->rootfs || is_host_image(config))
		return refuse_host_files(config->rootfs ? "--rootfs" : "the image host",
					 "name an image that the cluster can pull with --image",
					 err);
	if (architecture && strcmp(architecture, THIS_ARCHITECTURE) != 0)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "the supervisor is built for the architecture %s, and "
					   "cannot run on a node of %s",
					   THIS_ARCHITECTURE, architecture),
				 err, "use a vitro that is built for the nodes");
	return volumes_check(config, err);
}

static json_t *quantities(uint64_t memory, uint64_t millicpus, uint64_t disk)
{
	return json_pack("{so so so}", "memory", json_sprintf("%" PRIu64, memory), "cpu",
			 json_sprintf("%" PRIu64 "m", millicpus), "ephemeral-storage",
			 json_sprintf("%" PRIu64, disk));
}

/*
 * A node can never allocate all of its CPUs, so only half of --cpus is requested. The kubelet
 * evicts a pod that exceeds its disk limit, which loses the result, so that limit is well above the
 * watchdog's.
 */
static json_t *resources(const struct limit *limits)
{
	const struct limit *cpus = &limits[VITRO_CPUS];
	const uint64_t memory = MAX(limits[VITRO_MEMORY].value, MIN_MEMORY);

	return json_pack(
		"{so so}", "limits",
		quantities(memory, cpus->value, 2 * limits[VITRO_DISK].value + 1024 * MEBIBYTE),
		"requests",
		quantities(
			limits[VITRO_MEMORY].asked ? memory : MIN(memory, DEFAULT_MEMORY_REQUEST),
			cpus->asked ? cpus->value / 2 : MIN(cpus->value, DEFAULT_MILLICPUS_REQUEST),
			MEBIBYTE));
}

/* A root pod gets the native engine's capabilities, and SETPCAP to drop them for each program. */
static json_t *added_capabilities(void)
{
	static const char *const names[] = { CONTAINER_CAPS("") };
	json_t *list = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		list = json_with_item(list, json_string(names[i]));
	return list;
}

static json_t *security_context(const struct pod_user *user, bool read_only)
{
	json_auto_t *made = json_pack("{sb sb s{ss} s{s[s]}}", "allowPrivilegeEscalation", false,
				      "readOnlyRootFilesystem", read_only, "seccompProfile", "type",
				      "RuntimeDefault", "capabilities", "drop", "ALL");

	if (user->is_named &&
	    json_object_update_new(made, json_pack("{sI sI sb}", "runAsUser", (json_int_t)user->uid,
						   "runAsGroup", (json_int_t)user->gid,
						   "runAsNonRoot", user->uid != 0)) < 0)
		return NULL;
	if (user->uid == 0 &&
	    json_object_set_new(member(made, "capabilities"), "add", added_capabilities()) < 0)
		return NULL;
	return take_pointer(&made);
}

static json_t *node_selector(const struct strlist *pairs)
{
	json_auto_t *selector = json_pack("{ss ss}", "kubernetes.io/os", "linux",
					  ARCHITECTURE_LABEL, THIS_ARCHITECTURE);

	for (size_t i = 0; i < pairs->count; i++) {
		const size_t length = strcspn(pairs->items[i], "=");
		AUTO_FREE char *label = strndup(pairs->items[i], length);

		if (!label || json_object_set_new(selector, label,
						  json_string(pairs->items[i] + length + 1)) < 0)
			return NULL;
	}
	return take_pointer(&selector);
}

static json_int_t lifetime(const struct sandbox_config *config)
{
	const struct settings *settings = &config->settings;
	const uint64_t ms = settings->persistent ? settings->ttl_ms : config->timeout_ms;

	return (json_int_t)(ms ? MIN(ms / 1000 + SLACK_S, INT32_MAX) : MAX_LIFETIME_S);
}

/* What differs between a sandbox and the listener. */
struct profile {
	const char *role;
	const char *network;
	json_int_t lifetime;
	const struct limit *limits;
	struct pod_user user;
	bool read_only;
};

static json_t *make_container(const struct sandbox_config *config, const struct pod_params *params,
			      const struct profile *profile)
{
	static const char *const pulls[] = {
		[PULL_MISSING] = "IfNotPresent", [PULL_ALWAYS] = "Always", [PULL_NEVER] = "Never"
	};

	return json_pack("{ss ss ss s[ss] so so s[{ss ss# sb}]}", "name", CONTAINER_NAME, "image",
			 config->image, "imagePullPolicy", pulls[params->pull], "command",
			 params->program, profile->role, "resources", resources(profile->limits),
			 "securityContext", security_context(&profile->user, profile->read_only),
			 "volumeMounts", "name", INIT_NAME, "mountPath", params->program,
			 (int)(strrchr(params->program, '/') - params->program), "readOnly", true);
}

static json_t *make_pod(const struct sandbox_config *config, const struct pod_params *params,
			const struct profile *profile)
{
	json_auto_t *spec = json_pack(
		"{s[o] s[{ss s{ss si}}] so ss* ss ss sb sb si sI}", "containers",
		make_container(config, params, profile), "volumes", "name", INIT_NAME, "configMap",
		"name", supervisor_volume_name().text, "defaultMode", 0555, "nodeSelector",
		node_selector(&config->cluster.node_selectors), "runtimeClassName", config->runtime,
		"hostname", HOSTNAME, "restartPolicy", "Never", "automountServiceAccountToken",
		false, "enableServiceLinks", false, "terminationGracePeriodSeconds", 1,
		"activeDeadlineSeconds", profile->lifetime);

	/*
	 * As under Docker, every user may ping and listen on port 80. Both count as safe sysctls.
	 */
	if (json_object_set_new(spec, "securityContext",
				json_pack("{s[{ss ss} {ss ss}]}", "sysctls", "name",
					  "net.ipv4.ip_unprivileged_port_start", "value", "0",
					  "name", "net.ipv4.ping_group_range", "value",
					  "0 65535")) < 0)
		return NULL;
	/* This makes DNS lookups fail at once, instead of waiting for an unreachable server. */
	if (strcmp(profile->network, NETWORK_LABEL_OUTBOUND) != 0 &&
	    json_object_update_new(spec, json_pack("{ss s{s[s]}}", "dnsPolicy", "None", "dnsConfig",
						   "nameservers", "127.0.0.1")) < 0)
		return NULL;
	return json_pack("{ss ss s{ss s{ss ss ss} s{ss}} sO}", "apiVersion", "v1", "kind", "Pod",
			 "metadata", "name", params->name, "labels", "app.kubernetes.io/managed-by",
			 "vitro", OWNER_LABEL, params->owner, NETWORK_LABEL, profile->network,
			 "annotations", ID_ANNOTATION, params->id, "spec", spec);
}

json_t *manifest_of_sandbox(const struct sandbox_config *config, const struct pod_params *params,
			    struct container_mounts *mounts)
{
	const struct settings *settings = &config->settings;
	const struct profile profile = {
		.role = "pod",
		.network = settings->network == NETWORK_OUTBOUND ? NETWORK_LABEL_OUTBOUND
								 : NETWORK_LABEL_NONE,
		.lifetime = lifetime(config),
		.limits = settings->limits,
		.user = pod_user_of(settings->user),
		.read_only = settings->read_only,
	};
	json_auto_t *pod = make_pod(config, params, &profile);

	if (!pod || volumes_add(member(pod, "spec"), config, params->needs_workdir, mounts) < 0)
		return NULL;
	return take_pointer(&pod);
}

json_t *manifest_of_listener(const struct sandbox_config *config, const struct pod_params *params)
{
	static const struct limit limits[LIMIT_COUNT] = {
		[VITRO_MEMORY] = { .value = MIN_MEMORY },
		[VITRO_CPUS] = { .value = MILLICPUS / 2 },
	};
	const struct profile profile = {
		.role = "listener",
		.network = NETWORK_LABEL_LISTENER,
		.lifetime = MAX_LIFETIME_S,
		.limits = limits,
		.user = { true, NOBODY, NOBODY },
		.read_only = true,
	};

	return make_pod(config, params, &profile);
}
