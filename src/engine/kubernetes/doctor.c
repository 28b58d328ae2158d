#include "engine/kubernetes/doctor.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "engine/kubernetes/kubectl.h"
#include "json/text.h"

static const struct permission {
	const char *verb;
	const char *resource;
	const char *subresource;
	const char *group;
} permissions[] = {
	{ "create", "pods", "", "" },
	{ "get", "pods", "", "" },
	{ "list", "pods", "", "" },
	{ "watch", "pods", "", "" },
	{ "delete", "pods", "", "" },
	{ "create", "pods", "exec", "" },
	{ "get", "configmaps", "", "" },
	{ "create", "configmaps", "", "" },
	{ "list", "events", "", "" },
	{ "list", "networkpolicies", "", "networking.k8s.io" },
	{ "create", "networkpolicies", "", "networking.k8s.io" },
};

static json_t *make_reviews(const char *namespace)
{
	json_t *reviews = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(permissions); i++)
		reviews = json_with_item(
			reviews,
			json_pack("{ss ss s{s{ss ss ss ss ss}}}", "apiVersion",
				  "authorization.k8s.io/v1", "kind", "SelfSubjectAccessReview",
				  "spec", "resourceAttributes", "namespace", namespace, "verb",
				  permissions[i].verb, "resource", permissions[i].resource,
				  "subresource", permissions[i].subresource, "group",
				  permissions[i].group));
	return json_pack("{ss ss so}", "apiVersion", "v1", "kind", "List", "items", reviews);
}

static void check_permissions(const struct kubectl *kubectl, const char *namespace,
			      struct doctor_report *report)
{
	AUTO_BUFFER struct buffer missing = { 0 };
	json_auto_t *answers = NULL;
	struct vitro_error err;

	if (kubectl_create(kubectl, make_reviews(namespace), &answers, &err) < 0) {
		doctor_report_add_failure(report, "permissions", &err);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(permissions); i++)
		if (!json_is_true(member(json_array_get(member(answers, "items"), i),
					 "status.allowed")) &&
		    buffer_printf(&missing, "%s%s %s%s%s", missing.size ? ", " : "",
				  permissions[i].verb, permissions[i].resource,
				  permissions[i].subresource[0] ? "/" : "",
				  permissions[i].subresource) < 0)
			report->is_incomplete = true;
	if (missing.size == 0)
		doctor_report_add(report, "permissions", CHECK_OK, NULL,
				  "you have every permission that vitro needs in the namespace %s",
				  namespace);
	else
		doctor_report_add(
			report, "permissions", CHECK_FAILED,
			"have the Role in share/vitro/kubernetes/role.yaml bound to you there",
			"in the namespace %s you may not: %s", namespace, missing.data);
}

/* With no context, kubectl uses the namespace of the pod that it is in. */
static void find_own_namespace(char *namespace, size_t size)
{
	if (read_text(AT_FDCWD, "/var/run/secrets/kubernetes.io/serviceaccount/namespace",
		      namespace, size) <= 0)
		snprintf(namespace, size, "default");
}

void kubernetes_check_host(const struct engine *engine, struct doctor_report *report)
{
	AUTO_KUBECTL struct kubectl kubectl = { 0 };
	json_auto_t *version = NULL;
	struct vitro_error err;
	char own[64];

	(void)engine;
	if (kubectl_open(&kubectl, report->context, report->namespace, &err) < 0) {
		doctor_report_add_failure(report, "program", &err);
		return;
	}
	doctor_report_add(report, "program", CHECK_OK, NULL, "%s", kubectl.path);
	if (kubectl_pin(&kubectl, &err) < 0 ||
	    kubectl_call(&kubectl, WORDS(KUBECTL_VERSION), &version, &err) < 0) {
		doctor_report_add_failure(report, "cluster", &err);
		return;
	}
	doctor_report_add(report, "cluster", CHECK_OK, NULL, "%s answers, with version %s",
			  kubectl.context ? kubectl.context : "it", text_at(version, "gitVersion"));
	if (!kubectl.namespace)
		find_own_namespace(own, sizeof(own));
	check_permissions(&kubectl, kubectl.namespace ? kubectl.namespace : own, report);
}
