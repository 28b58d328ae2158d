#include "workflow/build/credentials.h"

#include <fcntl.h>

#include "base/text/ascii.h"
#include "base/text/glob.h"

#define MOST_READ (64U << 10)

static const char *const directories[] = { ".ssh/*",   ".gnupg/*", ".aws/*",
					   ".azure/*", ".kube/*",  ".docker/config.json" };
static const char files[] = ".env .env[._-]* *.env .envrc .dev.vars .netrc _netrc .git-credentials "
			    ".pypirc .pgpass .my.cnf .s3cfg .vault-token .dockercfg id_rsa id_dsa "
			    "id_ecdsa id_ed25519 *.p12 *.pfx *.tfstate *.tfstate.backup";
static const char examples[] = "*example* *sample* *template* *.dist *.defaults *.schema *.d.ts";
static const char key_files[] =
	"*.pem *.key id_* *credential*.json *service*account*.json *key*.json";
static const char registry_settings[] = ".npmrc .yarnrc .yarnrc.yml";

static bool has_private_key(const char *text)
{
	return strstr(text, "PRIVATE KEY-----") || strstr(text, "\"refresh_token\"");
}

/* One that names a variable, as in _authToken=${TOKEN}, is for the install steps to use. */
static bool has_login(const char *text)
{
	static const char *const keys[] = { "_auth", "_authToken", "_password", "npmAuthToken",
					    "npmAuthIdent" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		for (const char *at = text; (at = strstr(at, keys[i]));) {
			const size_t gap = strspn(at += strlen(keys[i]), " \t=:\"'");

			if (gap > 0 && at[gap] && !is_one_of(at[gap], "$\r\n"))
				return true;
		}
	}
	return false;
}

/* A file that cannot be read cannot be copied either, and that is reported. */
static bool start_has(const struct walk_entry *entry, bool (*has)(const char *text))
{
	AUTO_CLOSE int fd =
		openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char text[MOST_READ];
	const ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	text[size < 0 ? 0 : size] = '\0';
	return has(text);
}

bool holds_credentials(const struct walk_entry *entry)
{
	/* What a package was published with is public, and the package may need it. */
	if (strstr(entry->path, "node_modules/") || strstr(entry->path, "site-packages/"))
		return false;
	if (!S_ISREG(entry->st.st_mode))
		return false;
	for (const char *rest = entry->path; *rest; rest = glob_next_name(rest))
		if (*rest == '.' && MATCHES_ANY(rest, directories))
			return true;
	if (fits_any(entry->name, files))
		return !fits_any(entry->name, examples);
	if (fits_any(entry->name, registry_settings))
		return start_has(entry, has_login);
	return fits_any(entry->name, key_files) && start_has(entry, has_private_key);
}
