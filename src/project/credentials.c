#include "project/credentials.h"

#include <fcntl.h>

#include "base/fnv.h"
#include "base/secrets/userinfo.h"
#include "base/text/ascii.h"
#include "base/text/glob.h"
#include "data/project/credential_names.words.h"
#include "data/project/credential_paths.list.h"
#include "fs/path.h"
#include "version.h"

#define MAX_READ (64U << 10)
/* The header of a private key, and the start of its data. */
#define MIN_KEY_SIZE 40

static const char *const directories[] = { DATA_CREDENTIAL_PATHS };
static const char files[] = DATA_CREDENTIAL_NAMES;
static const char examples[] = "*example* *sample* *template* *.dist *.defaults *.schema *.d.ts";
/* A key may also be in a file with no extension. Source code that quotes one is still needed. */
static const char key_files[] = "*.pem *.key *.p8 *.json id_*";
static const char token_files[] = "*credential*.json *secret*.json *token*.json *key*.json";
static const char registry_settings[] = ".npmrc .yarnrc .yarnrc.yml pip.conf pip.ini";
static const char git_settings[] = "config .gitconfig";
/* Where package managers other than npm and pip unpack dependencies. */
static const char *const dependencies[] = { "vendor/*/*/*",	  "dist-packages/*",
					    "bower_components/*", ".cargo/registry/*",
					    "pkg/mod/*",	  "Pods/*/*" };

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

/* A bare repository has no .git, and so is copied like any other directory. */
static bool has_git_login(const char *text)
{
	return (strstr(text, "[remote \"") || strstr(text, "[url \"") || strstr(text, "[http")) &&
	       (strcasestr(text, "extraheader") || (strstr(text, "http") && has_url_login(text)));
}

/* A file that cannot be read cannot be copied either, and that is reported. */
static bool start_has(int dir, const char *name, bool (*has)(const char *text))
{
	AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char text[MAX_READ];
	const ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	text[size < 0 ? 0 : size] = '\0';
	return has(text);
}

bool holds_credentials(int dir, const char *name, const char *path, uint64_t size)
{
	const char *last = path_last_name(path);

	/* What a package was published with is public, and the package may need it. */
	if (strstr(path, "node_modules/") || strstr(path, "site-packages/"))
		return false;
	for (const char *rest = path; *rest; rest = glob_next_name(rest))
		if (*rest == '.' && MATCHES_ANY(rest, directories))
			return true;
	if (matches_any_nocase(last, files))
		return !matches_any_nocase(last, examples);
	if (matches_any_nocase(last, registry_settings))
		return start_has(dir, name, has_login);
	if (matches_any_nocase(last, git_settings) && start_has(dir, name, has_git_login))
		return true;
	if (matches_any_nocase(last, token_files) && start_has(dir, name, has_token))
		return true;
	return size >= MIN_KEY_SIZE &&
	       (matches_any_nocase(last, key_files) || !strchr(last, '.')) &&
	       start_has(dir, name, has_private_key);
}

int credential_filter_open(struct credential_filter *filter, const char *source)
{
	static const char rules[] = VITRO_VERSION DATA_CREDENTIAL_NAMES;

	filter->source = source;
	filter->rules = (uint32_t)digest_add(DIGEST_START, rules, sizeof(rules)) | 1;
	return filter->dir = open(source, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void credential_filter_release(struct credential_filter *filter)
{
	close_fd(&filter->dir);
	gitdir_release(&filter->repository);
	strlist_release(&filter->tracked);
}

static int is_tracked(struct credential_filter *filter, const char *relative)
{
	AUTO_FREE char *path = path_clean(filter->source, relative);
	AUTO_FREE char *directory = path ? path_clean(path, "..") : NULL;
	AUTO_GITDIR struct gitdir nearest = { 0 };
	const char *known = filter->repository.work_tree;
	const int found = directory ? gitdir_find(&nearest, directory) : -1;

	if (found <= 0)
		return found;
	if (!known || strcmp(known, nearest.work_tree) != 0) {
		gitdir_release(&filter->repository);
		strlist_release(&filter->tracked);
		filter->repository = nearest;
		nearest = (struct gitdir){ 0 };
		TRY(gitdir_list_tracked(&filter->repository, &filter->tracked));
		known = filter->repository.work_tree;
	}
	return strlist_has_sorted(&filter->tracked, path + (known[1] ? strlen(known) : 0) + 1);
}

bool credential_stays_out(struct credential_filter *filter, const char *path)
{
	for (const char *rest = path; *rest; rest = glob_next_name(rest))
		if (MATCHES_ANY(rest, dependencies))
			return false;
	return is_tracked(filter, path) <= 0;
}
