#include "workflow/build/credentials.h"

#include <fcntl.h>

#include "base/secrets/userinfo.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/build/credential_names.words.h"
#include "data/build/credential_paths.list.h"

#define MAX_READ (64U << 10)

static const char *const directories[] = { DATA_CREDENTIAL_PATHS };
static const char files[] = DATA_CREDENTIAL_NAMES;
static const char examples[] = "*example* *sample* *template* *.dist *.defaults *.schema *.d.ts";
/* A key may also be in a file with no extension. Source code that quotes one is still needed. */
static const char key_files[] = "*.pem *.key *.p8 *.json id_*";
static const char token_files[] = "*credential*.json *secret*.json *token*.json *key*.json";
static const char registry_settings[] = ".npmrc .yarnrc .yarnrc.yml pip.conf pip.ini";

/* A program that only mentions the header has no line of base64 after it. */
static bool has_private_key(const char *text)
{
	static const char header_end[] = "PRIVATE KEY-----";

	for (const char *at = text; (at = strstr(at, header_end));) {
		at += strlen(header_end);
		at += starts_with(at, "\\n") ? 2 : strspn(at, WHITE_SPACE);
		if (strspn(at, ALPHANUMERIC "+/") >= 16 || starts_with(at, "Proc-Type:"))
			return true;
	}
	return false;
}

static bool has_token(const char *text)
{
	return strstr(text, "\"refresh_token\"") || strstr(text, "\"client_secret\"");
}

static bool has_url_login(const char *text)
{
	for (struct slice login; find_url_userinfo(text, &login); text = slice_end(login))
		if (!slice_find(login, "$"))
			return true;
	return false;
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
	return has_url_login(text);
}

/* A file that cannot be read cannot be copied either, and that is reported. */
static bool start_has(const struct walk_entry *entry, bool (*has)(const char *text))
{
	AUTO_CLOSE int fd =
		openat(entry->dir, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char text[MAX_READ];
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
	if (matches_any_nocase(entry->name, files))
		return !matches_any_nocase(entry->name, examples);
	if (matches_any_nocase(entry->name, registry_settings))
		return start_has(entry, has_login);
	if (matches_any_nocase(entry->name, token_files) && start_has(entry, has_token))
		return true;
	return (matches_any_nocase(entry->name, key_files) || !strchr(entry->name, '.')) &&
	       start_has(entry, has_private_key);
}
