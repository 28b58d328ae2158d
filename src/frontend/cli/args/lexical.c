#include "frontend/cli/args/lexical.h"

#include <string.h>

#include "frontend/array_size.h"

static bool append_components(char *resolved, size_t *length, const char *path)
{
	for (size_t size; *path; path += size + (path[size] == '/')) {
		size = strcspn(path, "/");
		if (size == 2 && strncmp(path, "..", 2) == 0) {
			while (*length > 0 && resolved[--*length] != '/')
				continue;
		} else if (size > 1 || (size == 1 && *path != '.')) {
			if (*length + 1 + size >= PATH_MAX)
				return false;
			resolved[(*length)++] = '/';
			memcpy(resolved + *length, path, size);
			*length += size;
		}
	}
	return true;
}

bool lexical_resolve(const char *base, const char *path, char resolved[PATH_MAX])
{
	size_t length = 0;

	if (*path != '/' && !append_components(resolved, &length, base))
		return false;
	if (!append_components(resolved, &length, path))
		return false;
	if (length == 0)
		resolved[length++] = '/';
	resolved[length] = '\0';
	return true;
}

const char *lexical_below(const char *directory, const char *path)
{
	size_t size = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

	if (strncmp(directory, path, size) != 0 || (path[size] && path[size] != '/'))
		return NULL;
	return path + size;
}

bool lexical_is_system(const char *path)
{
	static const char *const directories[] = { "/usr", "/bin", "/sbin", "/lib", "/lib64",
						   "/etc", "/dev", "/proc", "/sys", "/run" };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
		if (lexical_below(directories[i], path))
			return true;
	return false;
}
