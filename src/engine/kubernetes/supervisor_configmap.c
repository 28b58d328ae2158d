#include "engine/kubernetes/supervisor_configmap.h"

#include "base/text/base64.h"
#include "host/init_binary.h"
#include "proto/launch.h"

static int get_configmap(const struct kubectl *kubectl, const char *name, json_t **found,
			 struct vitro_error *err)
{
	return kubectl_call(kubectl,
			    WORDS("get", "configmap", name, "--ignore-not-found", "--output=json"),
			    found, err);
}

static json_t *make_configmap(const char *name, const char *owner, const char *program)
{
	return json_pack("{ss ss s{ss s{ss}} sb s{ss}}", "apiVersion", "v1", "kind", "ConfigMap",
			 "metadata", "name", name, "labels", OWNER_LABEL, owner, "immutable", true,
			 "binaryData", INIT_NAME, program);
}

int supervisor_configmap_ensure(struct kubectl *kubectl, const char *owner, struct vitro_error *err)
{
	const struct volume_name name = supervisor_volume_name();
	AUTO_BUFFER struct buffer program = { 0 };
	json_auto_t *found = NULL;
	size_t size;
	const void *bytes = init_binary(&size);

	if (base64_encode(bytes, size, &program) < 0)
		return error_no_memory(err);
	TRY(get_configmap(kubectl, name.text, &found, err));
	kubectl->has_answered = true;
	if (!found) {
		const int status = kubectl_create(
			kubectl, make_configmap(name.text, owner, program.data), NULL, err);

		if (status != VITRO_E_NAME_TAKEN)
			return status;
		TRY(get_configmap(kubectl, name.text, &found, err));
	}
	if (is_true_at(found, "immutable") &&
	    member_equals(found, "binaryData." INIT_NAME, program.data))
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "the ConfigMap %s does not hold vitro's supervisor, or can be "
				   "changed",
				   name.text),
			 err, "delete it, and vitro will recreate it");
}
