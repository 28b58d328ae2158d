#include "engine/kubernetes/admission.h"

#include <string.h>

#include "base/buffer.h"
#include "proto/kubelet.h"
#include "json/members.h"

/* Another container would share the pod's loopback, and is bound by none of vitro's rules. */
static const char *const pod_lists[] = { "containers", "initContainers", "resourceClaims" };
static const char *const pod_switches[] = { "hostNetwork", "hostPID", "hostIPC",
					    "shareProcessNamespace" };
/* Container fields that must not change at all. */
static const char *const immutable_fields[] = { "command",	  "args",	 "envFrom",
						"volumeDevices",  "lifecycle",	 "livenessProbe",
						"readinessProbe", "startupProbe" };
static const char *const privilege_switches[] = { "securityContext.privileged",
						  "securityContext.allowPrivilegeEscalation" };
/* These are read from the container, and then from the pod. */
static const char *const profiles[] = { "securityContext.seccompProfile.type",
					"securityContext.appArmorProfile.type" };

static bool is_same(const json_t *one, const json_t *other)
{
	return one == other || json_equal(one, other);
}

static const json_t *find_item(const json_t *array, const char *key, const json_t *value)
{
	FOR_EACH (item, array)
		if (is_same(key ? member(item, key) : item, value))
			return item;
	return NULL;
}

static const char *change_of_pod(const json_t *asked, const json_t *admitted)
{
	for (size_t i = 0; i < ARRAY_SIZE(pod_lists); i++)
		if (json_array_size(member(admitted, pod_lists[i])) !=
		    json_array_size(member(asked, pod_lists[i])))
			return pod_lists[i];
	for (size_t i = 0; i < ARRAY_SIZE(pod_switches); i++)
		if (is_true_at(admitted, pod_switches[i]))
			return pod_switches[i];
	if (member(asked, "runtimeClassName") &&
	    !is_same(member(asked, "runtimeClassName"), member(admitted, "runtimeClassName")))
		return "runtimeClassName";
	return NULL;
}

/* The server fills in defaults, so only a volume's name and kind are compared. */
static const char *change_of_volumes(const json_t *asked, const json_t *admitted)
{
	FOR_EACH (volume, admitted) {
		const json_t *own = find_item(asked, "name", member(volume, "name"));

		if (!own || !member(own, "emptyDir") != !member(volume, "emptyDir") ||
		    !is_same(member(own, "configMap.name"), member(volume, "configMap.name")))
			return "volumes";
	}
	return NULL;
}

static const char *change_of_privileges(const json_t *asked, const json_t *admitted,
					const json_t *pod)
{
	const char *const added = "securityContext.capabilities.add";

	for (size_t i = 0; i < ARRAY_SIZE(privilege_switches); i++)
		if (is_true_at(admitted, privilege_switches[i]))
			return privilege_switches[i];
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++)
		if (strcmp(text_at(member(admitted, profiles[i]) ? admitted : pod, profiles[i]),
			   "Unconfined") == 0)
			return profiles[i];
	if (member_equals(admitted, "securityContext.procMount", "Unmasked"))
		return "securityContext.procMount";
	FOR_EACH (capability, member(admitted, added))
		if (!find_item(member(asked, added), NULL, capability))
			return added;
	if (is_true_at(asked, "securityContext.readOnlyRootFilesystem") &&
	    !is_true_at(admitted, "securityContext.readOnlyRootFilesystem"))
		return "securityContext.readOnlyRootFilesystem";
	return NULL;
}

/*
 * Inside the pod, an injected variable looks like one from the image. Only the kubelet's are
 * dropped there.
 */
static const char *change_of_program(const json_t *asked, const json_t *admitted)
{
	for (size_t i = 0; i < ARRAY_SIZE(immutable_fields); i++)
		if (!is_same(member(asked, immutable_fields[i]),
			     member(admitted, immutable_fields[i])))
			return immutable_fields[i];
	FOR_EACH (variable, member(admitted, "env"))
		if (!is_kubelet_variable(text_at(variable, "name")))
			return "env";
	return NULL;
}

static const char *find_change(const json_t *asked, const json_t *admitted)
{
	const json_t *own = json_array_get(member(asked, "containers"), 0);
	const json_t *container = json_array_get(member(admitted, "containers"), 0);
	const char *field = change_of_pod(asked, admitted);

	if (!field)
		field = change_of_volumes(member(asked, "volumes"), member(admitted, "volumes"));
	if (!field)
		field = change_of_privileges(own, container, admitted);
	return field ? field : change_of_program(own, container);
}

int admission_check(const json_t *asked, const json_t *admitted, struct vitro_error *err)
{
	const char *field = find_change(member(asked, "spec"), member(admitted, "spec"));

	if (!field)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "the cluster changed the pod's %s as it admitted it, which could widen "
			  "the sandbox",
			  field),
		err,
		"configure its mutating webhooks and policies to skip this namespace, or pods with "
		"the label app.kubernetes.io/managed-by=vitro");
}
