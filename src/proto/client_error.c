#include "proto/client_error.h"

#include <string.h>

/* The first matching phrase wins. */
static const struct {
	const char *phrase;
	enum client_error client_error;
	bool is_of_registry;
} phrases[] = {
	{ "permission denied while trying to connect", CLIENT_ERROR_NO_PERMISSION, false },
	{ "cannot connect to the docker", CLIENT_ERROR_NO_DAEMON, false },
	{ "failed to connect to the docker", CLIENT_ERROR_NO_DAEMON, false },
	{ "error during connect", CLIENT_ERROR_NO_DAEMON, false },
	{ "connect to podman", CLIENT_ERROR_NO_DAEMON, false },
	{ "unknown flag: --default-mounts-file", CLIENT_ERROR_REMOTE_CLIENT, false },
	{ "\"pods/exec\"", CLIENT_ERROR_NO_POD_EXEC, false },
	{ "no space left", CLIENT_ERROR_DISK_FULL, false },
	{ "controller `cpu` is not available", CLIENT_ERROR_NO_CPU_QUOTA, false },
	{ "`cpu.max`", CLIENT_ERROR_NO_CPU_QUOTA, false },
	{ "/cpu.max: no such file", CLIENT_ERROR_NO_CPU_QUOTA, false },
	{ "no such image", CLIENT_ERROR_NO_IMAGE, false },
	{ "image not known", CLIENT_ERROR_NO_IMAGE, false },
	{ "reference does not exist", CLIENT_ERROR_NO_IMAGE, false },
	{ "no such container", CLIENT_ERROR_NO_OBJECT, false },
	{ "no such volume", CLIENT_ERROR_NO_OBJECT, false },
	{ "no such object", CLIENT_ERROR_NO_OBJECT, false },
	{ "is using its referenced image", CLIENT_ERROR_IN_USE, false },
	{ "being used by", CLIENT_ERROR_IN_USE, false },
	{ "in use", CLIENT_ERROR_IN_USE, false },
	{ "processing tar file", CLIENT_ERROR_BAD_IMAGE, false },
	{ "no matching manifest", CLIENT_ERROR_BAD_IMAGE, true },
	{ "no match for platform", CLIENT_ERROR_BAD_IMAGE, true },
	{ "no image found in", CLIENT_ERROR_BAD_IMAGE, true },
	{ "verification failed", CLIENT_ERROR_BAD_IMAGE, true },
	{ "digest did not match", CLIENT_ERROR_BAD_IMAGE, true },
	{ "unexpected commit digest", CLIENT_ERROR_BAD_IMAGE, true },
	{ "toomanyrequests", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "too many requests", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "rate limit", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "HTTP 429", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "internal server error", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "bad gateway", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "service unavailable", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ " timeout", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "Client.Timeout", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "connection refused", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "connection reset", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "unexpected EOF", CLIENT_ERROR_REGISTRY_FAULT, true },
	{ "access denied", CLIENT_ERROR_NO_IMAGE, true },
	{ "is denied", CLIENT_ERROR_NO_IMAGE, true },
	{ "manifest unknown", CLIENT_ERROR_NO_IMAGE, true },
	{ "name unknown", CLIENT_ERROR_NO_IMAGE, true },
	{ "not found", CLIENT_ERROR_NO_IMAGE, true },
	{ "denied", CLIENT_ERROR_NO_IMAGE, true },
	{ "403 Forbidden", CLIENT_ERROR_NO_IMAGE, true },
	{ "unauthorized", CLIENT_ERROR_NO_IMAGE, true },
	{ "authentication required", CLIENT_ERROR_NO_IMAGE, true },
	{ "no basic auth credentials", CLIENT_ERROR_NO_IMAGE, true },
};

static bool is_in_any(const char *phrase, const struct strlist *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		if (strcasestr(texts->items[i], phrase))
			return true;
	return false;
}

enum client_error client_error_classify(const char *errors, const struct strlist *given,
					bool uses_registry)
{
	for (size_t i = 0; i < ARRAY_SIZE(phrases); i++)
		if ((uses_registry || !phrases[i].is_of_registry) &&
		    strcasestr(errors, phrases[i].phrase) && !is_in_any(phrases[i].phrase, given))
			return phrases[i].client_error;
	return CLIENT_ERROR_OTHER;
}
