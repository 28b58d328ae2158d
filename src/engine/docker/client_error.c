#include "engine/docker/client_error.h"

#include <string.h>

#define MAX_QUOTE 600

int client_error_report(const struct dialect *dialect, const char *command, const char *output,
			enum client_error client_error, bool uses_registry, struct vitro_error *err)
{
	const enum vitro_code codes[] = {
		[CLIENT_ERROR_OTHER] =
			uses_registry ? VITRO_E_TRANSPORT : VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_NO_PERMISSION] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_NO_DAEMON] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_REGISTRY_FAULT] = VITRO_E_TRANSPORT,
		[CLIENT_ERROR_NO_IMAGE] = VITRO_E_NO_SUCH_IMAGE,
		[CLIENT_ERROR_NO_OBJECT] = VITRO_E_NO_SUCH_SANDBOX,
		[CLIENT_ERROR_BAD_IMAGE] = VITRO_E_BAD_INPUT,
		[CLIENT_ERROR_IN_USE] = VITRO_E_REFUSED,
		[CLIENT_ERROR_DISK_FULL] = VITRO_E_IO,
		[CLIENT_ERROR_REMOTE_CLIENT] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_NO_CPU_QUOTA] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_NO_SUPERVISOR] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_NO_WORKDIR] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_NO_POD_EXEC] = VITRO_E_ENGINE_UNAVAILABLE,
		[CLIENT_ERROR_FORBIDDEN] = VITRO_E_ENGINE_UNAVAILABLE,
	};
	const size_t size = strlen(output);

	/* The cause comes last, after any warnings and progress. */
	error_describe(err, codes[client_error], 0, "`%s %s` failed: %s", dialect->name, command,
		       output + (size > MAX_QUOTE ? size - MAX_QUOTE : 0));
	if (client_error == CLIENT_ERROR_NO_DAEMON)
		error_hint(err, "%s", dialect->start_remedy);
	if (client_error == CLIENT_ERROR_NO_IMAGE && uses_registry)
		error_hint(err, "check the name; for a private image, run `%s login`",
			   dialect->name);
	if (client_error == CLIENT_ERROR_NO_PERMISSION)
		error_hint(err, "%s", dialect->permission_remedy);
	return error_classify(codes[client_error], client_error, err);
}
