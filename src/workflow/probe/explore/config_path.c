#include "workflow/probe/explore/config_path.h"

#include <string.h>

#include "base/text/glob.h"

static const char *const runtime_paths[] = {
	"/proc/*",
	"/sys/*",
	"/dev/*",
	"/etc/ld.so.*",
	"/etc/ld-musl*",
	"/etc/passwd",
	"/etc/group",
	"/etc/nsswitch.conf",
	"/etc/localtime",
	"/etc/locale.*",
	"/etc/host*",
	"/etc/resolv.conf",
	"/etc/gai.conf",
	"/etc/ssl/*",
	"/etc/selinux/*",
	"/etc/alternatives/*",
	"/etc/python3*",
	"*/openssl.cnf",
	"*/node_modules/*",
	"*/package.json",
	"*/lib/python3*",
	"*/pyvenv.cfg",
	"*/gconv/*",
	"*/.node_modules*",
	"*/.node_libraries*",
	"*/.local/lib*",
	"*/.local/bin/*",
	"*/.cache*",
	"*/.git/*/*",
	"*/.git",
};

static const char *const config_directories[] = { "/etc/*", "*/.config/*" };

static const char *const config_names[] = {
	".?*",	 "*rc",	   "*config", "*config.*", "settings.*", "*.conf",	 "*.cfg", "*.cnf",
	"*.ini", "*.toml", "*.yaml",  "*.yml",	   "*.json",	 "*.properties", "*.env",
};

bool is_config_path(const char *path)
{
	const char *name = basename(path);

	return (MATCHES_ANY(path, config_directories) ||
		(MATCHES_ANY(name, config_names) && strcmp(name, "src") != 0)) &&
	       !MATCHES_ANY(path, runtime_paths);
}
