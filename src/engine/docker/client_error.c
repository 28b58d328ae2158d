#include "engine/docker/client_error.h"

#include <string.h>

#define MAX_QUOTE 600

int complaint_report(const struct dialect *dialect, const char *command, const char *output,
		     enum complaint complaint, bool uses_registry, struct vitro_error *err)
{
	const enum vitro_code codes[] = {
		[COMPLAINT_OTHER] = uses_registry ? VITRO_E_TRANSPORT : VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_NO_PERMISSION] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_NO_DAEMON] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_REGISTRY_FAULT] = VITRO_E_TRANSPORT,
		[COMPLAINT_NO_IMAGE] = VITRO_E_NO_SUCH_IMAGE,
		[COMPLAINT_NO_OBJECT] = VITRO_E_NO_SUCH_SANDBOX,
		[COMPLAINT_BAD_IMAGE] = VITRO_E_BAD_INPUT,
		[COMPLAINT_IN_USE] = VITRO_E_REFUSED,
		[COMPLAINT_DISK_FULL] = VITRO_E_IO,
		[COMPLAINT_REMOTE_CLIENT] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_NO_CPU_QUOTA] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_NO_SUPERVISOR] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_NO_WORKDIR] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_NO_POD_EXEC] = VITRO_E_ENGINE_UNAVAILABLE,
		[COMPLAINT_FORBIDDEN] = VITRO_E_ENGINE_UNAVAILABLE,
	};
	const size_t size = strlen(output);

	/* The cause comes last, after any warnings and progress. */
	error_describe(err, codes[complaint], 0, "`%s %s` failed: %s", dialect->name, command,
		       output + (size > MAX_QUOTE ? size - MAX_QUOTE : 0));
	if (complaint == COMPLAINT_NO_DAEMON)
		error_hint(err, "%s", dialect->start_remedy);
	if (complaint == COMPLAINT_NO_IMAGE && uses_registry)
		error_hint(err, "check the name; for a private image, run `%s login`",
			   dialect->name);
	if (complaint == COMPLAINT_NO_PERMISSION)
		error_hint(err, "%s", dialect->permission_remedy);
	return error_classify(codes[complaint], complaint, err);
}
