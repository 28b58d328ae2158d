#include "init/supervisor/exec/error_hints.h"

#include <string.h>

#include "data/sandbox/namespace_errors.list.h"
#include "init/supervisor/state.h"

static bool has(const char *bytes, size_t size, const char *phrase)
{
	return memmem(bytes, size, phrase, strlen(phrase)) != NULL;
}

void error_hints_scan(void *context, const char *bytes, size_t size)
{
	static const char *const namespace_errors[] = { DATA_NAMESPACE_ERRORS };
	struct seen_errors *seen = context;

	seen->chown_failed |= has(bytes, size, "own") && has(bytes, size, "Invalid argument");
	seen->names_usr |= has(bytes, size, "/usr/");
	/* Node's recursive mkdir takes a read-only file system for a missing directory. */
	seen->read_only |=
		has(bytes, size, "ead-only file system") || has(bytes, size, "mkdir '/usr/");
	for (size_t i = 0; i < ARRAY_SIZE(namespace_errors); i++)
		seen->namespace_refused |= has(bytes, size, namespace_errors[i]);
}

const char *error_hint_for(const struct supervisor *sup, const struct seen_errors *seen)
{
	if (sup->options.has_read_only_usr && seen->names_usr && seen->read_only)
		return "/usr is read-only here, as it is in the image host on Docker and Podman; "
		       "install elsewhere, as with `npm --prefix ~/.local`, or choose an --image";
	if (sup->options.has_one_id && seen->chown_failed)
		return "files cannot change owner here: the sandbox has one id, because you have "
		       "no subuid range or no newuidmap; `vitro doctor` tells how to get them";
	if (sup->options.is_confining && seen->namespace_refused)
		return "the sandbox allows no new namespaces, so a program cannot make its own sandbox "
		       "in here, whatever the kernel settings; turn its sandbox off, as with "
		       "Chromium's --no-sandbox or Codex's --sandbox danger-full-access";
	return NULL;
}
