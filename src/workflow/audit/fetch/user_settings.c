#include "workflow/audit/fetch/user_settings.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/text_file.h"
#include "data/audit/fetch/source_settings.list.h"
#include "host/home.h"
#include "workflow/audit/fetch/config_files.h"
#include "json/text.h"

#define MAX_CONFIG_SIZE (1U << 20)

static const struct {
	const char *manager;
	const char *glob;
	enum setting_kind kind;
} source_settings[] = { DATA_SOURCE_SETTINGS };

struct reader {
	enum package_manager manager;
	const struct strlist *env;
	json_t *variables; /* what the package manager's own variables set, by key */
	json_t *settings;
	struct strlist *used;
};

enum setting_kind setting_kind_of(enum package_manager manager, const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(source_settings); i++)
		if (strcmp(source_settings[i].manager, manager_name(manager)) == 0 &&
		    fnmatch(source_settings[i].glob, key, 0) == 0)
			return source_settings[i].kind;
	return SETTING_IGNORED;
}

static int read_variable(const struct reader *reader, const char *entry)
{
	const char *prefix = reader->manager == MANAGER_NPM ? "npm_config_" : "PIP_";
	const size_t size = strcspn(entry, "=");
	AUTO_FREE char *name = strndup(entry, size);
	char *key;

	if (!name)
		return -1;
	if (!entry[size] || !entry[size + 1] || strncasecmp(name, prefix, strlen(prefix)) != 0)
		return 0;
	key = name + strlen(prefix);
	for (char *at = key; *at && !starts_with(key, "//"); at++)
		*at = (char)(*at == '_' && at > key ? '-' : ascii_lower(*at));
	/* One for publishing, such as a one-time password, is as secret as those that are used. */
	if (setting_kind_of(reader->manager, key) != SETTING_IGNORED || strstr(key, "auth") ||
	    strstr(key, "password") || ends_with(key, "userconfig") ||
	    ends_with(key, "config-file"))
		TRY(strlist_take(reader->used, strndup(entry, size)));
	return json_object_set_new_nocheck(reader->variables, key, json_text(entry + size + 1));
}

static const char *variable(const struct reader *reader, const char *key)
{
	return json_string_value(json_object_get(reader->variables, key));
}

/* Like the package managers, this skips a file that is missing or that the user may not read. */
static int load(const char *path, struct strlist *texts, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat st;

	if (!path || stat(path, &st) < 0 || !S_ISREG(st.st_mode) || access(path, R_OK) < 0)
		return 0;
	TRY(text_file_load("the configuration file", path, MAX_CONFIG_SIZE, &text, err));
	return strlist_add(texts, buffer_text(&text)) < 0 ? error_no_memory(err) : 0;
}

/* `directory` is NULL for the home directory. */
static int load_in(const char *directory, const char *name, struct strlist *texts,
		   struct vitro_error *err)
{
	AUTO_FREE char *path =
		directory ? format_text("%s/%s", directory, name) : user_home_path(name);

	return path || errno != ENOMEM ? load(path, texts, err) : error_no_memory(err);
}

/*
 * The current directory's .npmrc is not read. In a repository that is not the user's, it could send
 * any variable to any host.
 */
static int load_npm_files(const struct reader *reader, struct strlist *texts,
			  struct vitro_error *err)
{
	const char *global = variable(reader, "globalconfig");
	const char *user = variable(reader, "userconfig");
	const char *const *paths =
		global ? WORDS(global)
		       : WORDS("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc");

	for (; *paths; paths++)
		TRY(load(*paths, texts, err));
	return user ? load(user, texts, err) : load_in(NULL, ".npmrc", texts, err);
}

static int load_pip_files(const struct reader *reader, struct strlist *texts,
			  struct vitro_error *err)
{
	const char *chosen = variable(reader, "config-file");
	const char *config_home = getenv("XDG_CONFIG_HOME");
	const char *venv = getenv("VIRTUAL_ENV");

	if (chosen && strcmp(chosen, "/dev/null") == 0)
		return 0;
	TRY(load("/etc/xdg/pip/pip.conf", texts, err));
	TRY(load("/etc/pip.conf", texts, err));
	if (!chosen || access(chosen, F_OK) < 0) {
		TRY(load_in(NULL, ".pip/pip.conf", texts, err));
		TRY(config_home && *config_home
			    ? load_in(config_home, "pip/pip.conf", texts, err)
			    : load_in(NULL, ".config/pip/pip.conf", texts, err));
	}
	if (venv && *venv)
		TRY(load_in(venv, "pip.conf", texts, err));
	return load(chosen, texts, err);
}

static int parse_files(enum package_manager manager, const struct strlist *texts, json_t *found)
{
	static const char *const sections[] = { "global", "install" };

	for (size_t i = 0; manager == MANAGER_NPM && i < texts->count; i++)
		TRY(npmrc_parse(texts->items[i], found));
	for (size_t i = 0; manager == MANAGER_PIP && i < ARRAY_SIZE(sections); i++)
		for (size_t j = 0; j < texts->count; j++)
			TRY(pip_conf_parse(texts->items[j], sections[i], found));
	return 0;
}

/* npm replaces ${NAME} with that variable. ${NAME?} is empty if it is not set. */
static int expand(const struct reader *reader, const char *text, bool is_used, struct buffer *out)
{
	const char *start, *end;

	for (; reader->manager == MANAGER_NPM && (start = strstr(text, "${")) &&
	       (end = strchr(start, '}'));
	     text = end + 1) {
		const bool is_optional = end[-1] == '?';
		AUTO_FREE char *name = strndup(start + 2, (size_t)(end - start) - 2 - is_optional);
		const char *value = name ? env_get(reader->env, name) : NULL;

		if (!name || (value && is_used && strlist_add(reader->used, name) < 0))
			return -1;
		TRY(buffer_append(out, text,
				  (size_t)((value || is_optional ? start : end + 1) - text)));
		TRY(buffer_printf(out, "%s", value ? value : ""));
	}
	return buffer_printf(out, "%s", text);
}

static int keep_setting(const struct reader *reader, const char *raw_key, const char *raw_value)
{
	AUTO_BUFFER struct buffer key = { 0 }, value = { 0 };
	enum setting_kind kind;

	TRY(expand(reader, raw_key, false, &key));
	kind = setting_kind_of(reader->manager, buffer_text(&key));
	if (kind == SETTING_IGNORED || !*raw_value)
		return 0;
	TRY(expand(reader, raw_value, kind != SETTING_FILE, &value));
	return json_object_set_new_nocheck(reader->settings, key.data,
					   json_text(buffer_text(&value)));
}

/* These name files of the host, so only the caller's own environment counts. */
static int keep_host_variables(const struct reader *reader)
{
	AUTO_FREE char *netrc = user_home_path(".netrc");

	if (!netrc && errno == ENOMEM)
		return -1;
	TRY(keep_setting(reader, "NETRC", netrc ? netrc : ""));
	for (size_t i = 0; i < ARRAY_SIZE(source_settings); i++) {
		const char *name = source_settings[i].glob;

		if (is_one_of(*name, UPPER_CASE) && getenv(name))
			TRY(keep_setting(reader, name, getenv(name)));
	}
	return 0;
}

int user_settings_read(enum package_manager manager, const struct strlist *env, json_t *settings,
		       struct strlist *used, struct vitro_error *err)
{
	AUTO_JSON json_t *variables = json_object(), *found = json_object();
	const struct reader reader = { manager, env, variables, settings, used };
	AUTO_STRLIST struct strlist texts = { 0 };
	const char *key;
	json_t *value;

	for (size_t i = 0; i < env->count; i++)
		if (read_variable(&reader, env->items[i]) < 0)
			return error_no_memory(err);
	TRY((manager == MANAGER_NPM ? load_npm_files : load_pip_files)(&reader, &texts, err));
	if (parse_files(manager, &texts, found) < 0 || json_object_update(found, variables) < 0 ||
	    keep_host_variables(&reader) < 0)
		return error_no_memory(err);
	json_object_foreach (found, key, value)
		if (keep_setting(&reader, key, json_string_value(value)) < 0)
			return error_no_memory(err);
	return 0;
}
