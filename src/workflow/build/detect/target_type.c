/* Converts between target types and their names. */
#include <string.h>

#include "workflow/build/detect/target.h"

static const struct {
	const char *name;
	struct target_type type;
} types[] = {
	{ "node-cli", { RUNTIME_NODE, ROLE_CLI } },
	{ "node-library", { RUNTIME_NODE, ROLE_LIBRARY } },
	{ "node-web", { RUNTIME_NODE, ROLE_WEB } },
	{ "python-cli", { RUNTIME_PYTHON, ROLE_CLI } },
	{ "python-library", { RUNTIME_PYTHON, ROLE_LIBRARY } },
	{ "python-web", { RUNTIME_PYTHON, ROLE_WEB } },
	{ "binary", { RUNTIME_BINARY, ROLE_CLI } },
	{ "binary-library", { RUNTIME_BINARY, ROLE_LIBRARY } },
	{ "binary-web", { RUNTIME_BINARY, ROLE_WEB } },
	{ "node", { RUNTIME_NODE, ROLE_UNKNOWN } },
	{ "python", { RUNTIME_PYTHON, ROLE_UNKNOWN } },
	{ "cli", { RUNTIME_UNKNOWN, ROLE_CLI } },
	{ "library", { RUNTIME_UNKNOWN, ROLE_LIBRARY } },
	{ "web", { RUNTIME_UNKNOWN, ROLE_WEB } },
};

const char *target_type_name(struct target_type type)
{
	if (type.runtime == RUNTIME_UNKNOWN || type.role == ROLE_UNKNOWN)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (types[i].type.runtime == type.runtime && types[i].type.role == type.role)
			return types[i].name;
	return NULL;
}

int target_type_parse(const char *text, struct target_type *type, struct vitro_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (strcmp(types[i].name, text) == 0) {
			*type = types[i].type;
			return 0;
		}
	}
	return with_hint(
		error_set(err, VITRO_E_USAGE, "there is no type '%s'", text), err,
		"write node, python or binary; cli, library or web; or both, as in node-web");
}
