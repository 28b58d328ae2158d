#include "engine/container/complaint.h"

#include <string.h>

#include "base/cleanup.h"

#define QUOTED 600

/* The first that matches counts. */
static const struct {
	const char *phrase;
	enum complaint complaint;
	bool is_of_registry;
} phrases[] = {
	{ "permission denied while trying to connect", COMPLAINT_NO_PERMISSION, false },
	{ "cannot connect to the docker", COMPLAINT_NO_DAEMON, false },
	{ "failed to connect to the docker", COMPLAINT_NO_DAEMON, false },
	{ "error during connect", COMPLAINT_NO_DAEMON, false },
	{ "connect to podman", COMPLAINT_NO_DAEMON, false },
	{ "unknown flag: --default-mounts-file", COMPLAINT_REMOTE_CLIENT, false },
	{ "no space left", COMPLAINT_DISK_FULL, false },
	{ "controller `cpu` is not available", COMPLAINT_NO_CPU_QUOTA, false },
	{ "`cpu.max`", COMPLAINT_NO_CPU_QUOTA, false },
	{ "/cpu.max: no such file", COMPLAINT_NO_CPU_QUOTA, false },
	{ "no such image", COMPLAINT_NO_IMAGE, false },
	{ "image not known", COMPLAINT_NO_IMAGE, false },
	{ "reference does not exist", COMPLAINT_NO_IMAGE, false },
	{ "no such container", COMPLAINT_NO_OBJECT, false },
	{ "no such volume", COMPLAINT_NO_OBJECT, false },
	{ "no such object", COMPLAINT_NO_OBJECT, false },
	{ "is using its referenced image", COMPLAINT_IN_USE, false },
	{ "being used by", COMPLAINT_IN_USE, false },
	{ "in use", COMPLAINT_IN_USE, false },
	{ "processing tar file", COMPLAINT_BAD_IMAGE, false },
	{ "no matching manifest", COMPLAINT_BAD_IMAGE, true },
	{ "no match for platform", COMPLAINT_BAD_IMAGE, true },
	{ "no image found in", COMPLAINT_BAD_IMAGE, true },
	{ "verification failed", COMPLAINT_BAD_IMAGE, true },
	{ "digest did not match", COMPLAINT_BAD_IMAGE, true },
	{ "unexpected commit digest", COMPLAINT_BAD_IMAGE, true },
	{ "toomanyrequests", COMPLAINT_REGISTRY_FAULT, true },
	{ "too many requests", COMPLAINT_REGISTRY_FAULT, true },
	{ "rate limit", COMPLAINT_REGISTRY_FAULT, true },
	{ "HTTP 429", COMPLAINT_REGISTRY_FAULT, true },
	{ "internal server error", COMPLAINT_REGISTRY_FAULT, true },
	{ "bad gateway", COMPLAINT_REGISTRY_FAULT, true },
	{ "service unavailable", COMPLAINT_REGISTRY_FAULT, true },
	{ " timeout", COMPLAINT_REGISTRY_FAULT, true },
	{ "Client.Timeout", COMPLAINT_REGISTRY_FAULT, true },
	{ "connection refused", COMPLAINT_REGISTRY_FAULT, true },
	{ "connection reset", COMPLAINT_REGISTRY_FAULT, true },
	{ "unexpected EOF", COMPLAINT_REGISTRY_FAULT, true },
	{ "manifest unknown", COMPLAINT_NO_IMAGE, true },
	{ "name unknown", COMPLAINT_NO_IMAGE, true },
	{ "not found", COMPLAINT_NO_IMAGE, true },
	{ "denied", COMPLAINT_NO_IMAGE, true },
	{ "403 Forbidden", COMPLAINT_NO_IMAGE, true },
	{ "unauthorized", COMPLAINT_NO_IMAGE, true },
	{ "authentication required", COMPLAINT_NO_IMAGE, true },
	{ "no basic auth credentials", COMPLAINT_NO_IMAGE, true },
};

enum complaint complaint_in(const char *words, bool uses_registry)
{
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if ((uses_registry || !phrases[i].is_of_registry) &&
		    strcasestr(words, phrases[i].phrase))
			return phrases[i].complaint;
	return COMPLAINT_OTHER;
}

int complaint_report(const struct dialect *dialect, const char *command, const char *words,
		     bool uses_registry, struct vitro_error *err)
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
	};
	const enum complaint complaint = complaint_in(words, uses_registry);
	const size_t size = strlen(words);

	/* The cause comes last, after any warnings and progress. */
	error_describe(err, codes[complaint], 0, "`%s %s` failed: %s", dialect->name, command,
		       words + (size > QUOTED ? size - QUOTED : 0));
	if (complaint == COMPLAINT_NO_DAEMON)
		error_hint(err, "%s", dialect->start_remedy);
	if (complaint == COMPLAINT_NO_IMAGE && uses_registry)
		error_hint(err, "check the name; for a private image, run `%s login`",
			   dialect->name);
	if (complaint == COMPLAINT_NO_PERMISSION)
		error_hint(err, "%s", dialect->permission_remedy);
	return codes[complaint];
}
