#include "engine/kubernetes/network_policy.h"

#include <string.h>

#define DENY_POLICY "vitro-no-network"
#define LISTENER_POLICY "vitro-listener"

/*
 * The listener accepts all ingress. Otherwise, in a namespace that denies ingress by default, even
 * a pod with open egress could not reach it.
 */
static json_t *make_policy(const char *name)
{
	const bool denies = strcmp(name, DENY_POLICY) == 0;

	return json_pack("{ss ss s{ss} s{s{s{ss}} s[ss] so}}", "apiVersion", "networking.k8s.io/v1",
			 "kind", "NetworkPolicy", "metadata", "name", name, "spec", "podSelector",
			 "matchLabels", NETWORK_LABEL,
			 denies ? NETWORK_LABEL_NONE : NETWORK_LABEL_LISTENER, "policyTypes",
			 "Ingress", "Egress", "ingress", json_pack(denies ? "[]" : "[{}]"));
}

static int list_policies(const struct kubectl *kubectl, json_t **policies, struct vitro_error *err)
{
	json_auto_t *answer = NULL;

	TRY(kubectl_call(kubectl,
			 WORDS("get", "networkpolicies.v1.networking.k8s.io", "--output=json"),
			 &answer, err));
	json_decref(*policies);
	*policies = json_incref(member(answer, "items"));
	return 0;
}

static bool has_policy(const json_t *policies, const char *name)
{
	FOR_EACH (policy, policies)
		if (member_equals(policy, "metadata.name", name))
			return true;
	return false;
}

int network_policies_ensure(const struct kubectl *kubectl, json_t **policies,
			    struct vitro_error *err)
{
	static const char *const names[] = { DENY_POLICY, LISTENER_POLICY };
	bool is_complete = true;

	TRY(list_policies(kubectl, policies, err));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		int status;

		if (has_policy(*policies, names[i]))
			continue;
		is_complete = false;
		status = kubectl_create(kubectl, make_policy(names[i]), NULL, err);
		if (status != VITRO_E_NAME_TAKEN)
			TRY(status);
	}
	return is_complete ? 0 : list_policies(kubectl, policies, err);
}

static bool has_text(const json_t *array, const char *text)
{
	FOR_EACH (item, array)
		if (text && json_is_string(item) && strcmp(json_string_value(item), text) == 0)
			return true;
	return false;
}

/* Returns `if_unknown` for an unknown operator. */
static bool matches_expression(const json_t *expression, const json_t *labels, bool if_unknown)
{
	const char *value = json_string_value(json_object_get(labels, text_at(expression, "key")));
	const char *test = text_at(expression, "operator");

	if (strcmp(test, "In") == 0)
		return has_text(member(expression, "values"), value);
	if (strcmp(test, "NotIn") == 0)
		return !has_text(member(expression, "values"), value);
	if (strcmp(test, "Exists") == 0)
		return value != NULL;
	return strcmp(test, "DoesNotExist") == 0 ? value == NULL : if_unknown;
}

static bool applies_to(const json_t *policy, const char *direction, const json_t *labels,
		       bool if_unknown)
{
	json_t *wanted = member(policy, "spec.podSelector.matchLabels");

	for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at))
		if (!json_equal(json_object_iter_value(at),
				json_object_get(labels, json_object_iter_key(at))))
			return false;
	FOR_EACH (expression, member(policy, "spec.podSelector.matchExpressions"))
		if (!matches_expression(expression, labels, if_unknown))
			return false;
	return has_text(member(policy, "spec.policyTypes"), direction);
}

static int report_change(const char *name, struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "the NetworkPolicy %s was changed after vitro created it", name),
			 err, "delete it, and vitro will recreate it");
}

int network_policies_check(const json_t *policies, const json_t *labels, struct vitro_error *err)
{
	bool is_denied = false;

	FOR_EACH (policy, policies) {
		if (json_array_size(member(policy, "spec.egress")) == 0)
			is_denied |= applies_to(policy, "Egress", labels, false);
		else if (applies_to(policy, "Egress", labels, true))
			return with_hint(
				error_set(err, VITRO_E_REFUSED,
					  "the NetworkPolicy %s selects the pod and lets traffic "
					  "out, which overrides vitro's deny policy",
					  text_at(policy, "metadata.name")),
				err,
				"use another --namespace, have that policy leave out pods with the "
				"label " NETWORK_LABEL ", or add --accept-open-network");
	}
	return is_denied ? 0 : report_change(DENY_POLICY, err);
}

int network_policies_check_listener(const json_t *policies, const json_t *labels,
				    struct vitro_error *err)
{
	FOR_EACH (policy, policies) {
		const json_t *rule = json_array_get(member(policy, "spec.ingress"), 0);

		if (rule && json_object_size(rule) == 0 &&
		    applies_to(policy, "Ingress", labels, false))
			return 0;
	}
	return report_change(LISTENER_POLICY, err);
}
