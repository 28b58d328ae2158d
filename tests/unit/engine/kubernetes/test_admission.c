#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/buffer.h"
#include "engine/kubernetes/admission.h"

#define POD(spec) "{\"spec\":" spec "}"
#define CONTAINER(members) POD("{\"containers\":[" members "]}")
#define RIGHTS(context) CONTAINER("{\"securityContext\":" context "}")

static const char asked_text[] =
	POD("{\"runtimeClassName\":\"gvisor\",\"volumes\":[{\"name\":\"tmp\",\"emptyDir\":{}}],"
	    "\"containers\":[{\"command\":[\"init\"],\"securityContext\":"
	    "{\"readOnlyRootFilesystem\":true,\"capabilities\":{\"add\":[\"KILL\"]}}}]}");

/* Members of the patch's container go into the pod's own, and other arrays are replaced. */
static int admit(const char *patch_text, struct vitro_error *err)
{
	json_t *asked = json_loads(asked_text, 0, NULL);
	json_t *admitted = json_deep_copy(asked);
	json_t *patch = json_loads(patch_text, 0, NULL);
	json_t *spec = json_object_get(admitted, "spec");
	json_t *changes = json_object_get(patch, "spec");
	int status;

	assert_non_null(changes);
	json_object_update_recursive(json_array_get(json_object_get(spec, "containers"), 0),
				     json_array_get(json_object_get(changes, "containers"), 0));
	json_object_del(changes, "containers");
	json_object_update_recursive(spec, changes);
	status = admission_check(asked, admitted, err);
	json_decref(patch);
	json_decref(admitted);
	json_decref(asked);
	return status;
}

static void what_widens_a_pod_is_named(void **state)
{
	static const char *const cases[][2] = {
		{ "initContainers", POD("{\"initContainers\":[{}]}") },
		{ "hostNetwork", POD("{\"hostNetwork\":true}") },
		{ "runtimeClassName", POD("{\"runtimeClassName\":\"runc\"}") },
		{ "volumes", POD("{\"volumes\":[{\"name\":\"tmp\",\"hostPath\":{}}]}") },
		{ "seccompProfile",
		  POD("{\"securityContext\":{\"seccompProfile\":{\"type\":\"Unconfined\"}}}") },
		{ "command", CONTAINER("{\"command\":[\"sh\"]}") },
		{ "env", CONTAINER("{\"env\":[{\"name\":\"TOKEN\"}]}") },
		{ "privileged", RIGHTS("{\"privileged\":true}") },
		{ "procMount", RIGHTS("{\"procMount\":\"Unmasked\"}") },
		{ "capabilities.add", RIGHTS("{\"capabilities\":{\"add\":[\"SYS_ADMIN\"]}}") },
		{ "readOnlyRootFilesystem", RIGHTS("{\"readOnlyRootFilesystem\":false}") },
	};
	struct vitro_error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(admit(cases[i][1], &err), VITRO_E_REFUSED);
		assert_non_null(strstr(err.message, cases[i][0]));
	}
}

static void defaults_and_narrowings_pass(void **state)
{
	static const char *const cases[] = {
		POD("{\"hostNetwork\":false,\"overhead\":{\"cpu\":\"1\"},\"tolerations\":[{}]}"),
		CONTAINER("{\"image\":\"mirror/app\",\"resources\":{\"requests\":{}}}"),
		RIGHTS("{\"procMount\":\"Default\",\"capabilities\":{\"add\":[]}}"),
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(admit(cases[i], NULL), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_widens_a_pod_is_named),
		cmocka_unit_test(defaults_and_narrowings_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
