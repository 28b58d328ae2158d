#include "workflow/probe/explore/config_path.h"

#include <string.h>

#include "base/text/glob.h"
#include "data/probe/config_names.list.h"
#include "data/probe/runtime_paths.list.h"

static const char *const runtime_paths[] = { DATA_RUNTIME_PATHS };

static const char *const config_directories[] = { "/etc/*", "*/.config/*" };

static const char *const config_names[] = { DATA_CONFIG_NAMES };

bool is_config_path(const char *path)
{
	const char *name = basename(path);

	return (MATCHES_ANY(path, config_directories) ||
		(MATCHES_ANY(name, config_names) && strcmp(name, "src") != 0)) &&
	       !MATCHES_ANY(path, runtime_paths);
}
