#include "probe/config_path.h"

#include <fnmatch.h>
#include <stddef.h>
#include <string.h>

static const char *const everyones[] = {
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
	NULL,
};

static const char *const places[] = { "/etc/*", "*/.config/*", NULL };

static const char *const names[] = {
	".?*",	 "*rc",	   "*config", "*config.*", "settings.*", "*.conf",	 "*.cfg", "*.cnf",
	"*.ini", "*.toml", "*.yaml",  "*.yml",	   "*.json",	 "*.properties", "*.env", NULL,
};

static bool matches_any(const char *const *patterns, const char *text)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}

bool is_config_path(const char *path)
{
	const char *name = basename(path);

	return (matches_any(places, path) ||
		(matches_any(names, name) && strcmp(name, "src") != 0)) &&
	       !matches_any(everyones, path);
}
