#include "proto/client_error.h"

#include <string.h>

/* The first matching phrase wins. */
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
	{ "\"pods/exec\"", COMPLAINT_NO_POD_EXEC, false },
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
	{ "access denied", COMPLAINT_NO_IMAGE, true },
	{ "is denied", COMPLAINT_NO_IMAGE, true },
	{ "manifest unknown", COMPLAINT_NO_IMAGE, true },
	{ "name unknown", COMPLAINT_NO_IMAGE, true },
	{ "not found", COMPLAINT_NO_IMAGE, true },
	{ "denied", COMPLAINT_NO_IMAGE, true },
	{ "403 Forbidden", COMPLAINT_NO_IMAGE, true },
	{ "unauthorized", COMPLAINT_NO_IMAGE, true },
	{ "authentication required", COMPLAINT_NO_IMAGE, true },
	{ "no basic auth credentials", COMPLAINT_NO_IMAGE, true },
};

static bool is_in_any(const char *phrase, const struct strlist *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		if (strcasestr(texts->items[i], phrase))
			return true;
	return false;
}

enum complaint complaint_in(const char *errors, const struct strlist *given, bool uses_registry)
{
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if ((uses_registry || !phrases[i].is_of_registry) &&
		    strcasestr(errors, phrases[i].phrase) && !is_in_any(phrases[i].phrase, given))
			return phrases[i].complaint;
	return COMPLAINT_OTHER;
}
