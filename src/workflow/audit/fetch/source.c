#include "workflow/audit/fetch/source.h"

#include <sys/stat.h>

#include "base/text/ascii.h"
#include "base/text/set_text.h"
#include "host/home.h"
#include "net/endpoint.h"
#include "sandbox/accessors/command.h"
#include "workflow/audit/fetch/host_apt.h"
#include "workflow/audit/fetch/user_settings.h"
#include "json/text.h"

void package_source_release(struct package_source *source)
{
	json_decref(source->settings);
	free(source->index);
	strlist_release(&source->hosts);
	strlist_release(&source->files);
	strlist_release(&source->directories);
	strlist_release(&source->secrets);
	strlist_release(&source->variables);
}

/* Appends the path in the sandbox, or nothing if the host has no such file. */
static int add_path(struct package_source *source, const char *path, const char *scheme,
		    struct buffer *out)
{
	AUTO_FREE char *full = starts_with(path, "~/") ? user_home_path(path + 2) : strdup(path);
	struct strlist *list;
	struct stat st;

	if (!full)
		return errno == ENOMEM ? -1 : 0;
	if (stat(full, &st) < 0 || !(S_ISDIR(st.st_mode) || S_ISREG(st.st_mode)))
		return 0;
	list = S_ISDIR(st.st_mode) ? &source->directories : &source->files;
	TRY(buffer_printf(out, "%s%s%s%zu", out->size > 0 ? " " : "", scheme,
			  S_ISDIR(st.st_mode) ? SOURCE_MOUNT_PREFIX : SOURCE_FILE_PREFIX,
			  list->count));
	return strlist_add(list, full);
}

/* A login is a user and a password, or a token alone. */
static int add_login(struct package_source *source, const struct url *url)
{
	const char *colon = url->login ? memchr(url->login, ':', url->login_size) : NULL;
	const char *start = colon ? colon + 1 : url->login;
	const size_t size = start ? url->login_size - (size_t)(start - url->login) : 0;

	return size > 0 ? strlist_take(&source->secrets, strndup(start, size)) : 0;
}

static int add_location(struct package_source *source, const char *text, bool is_index,
			struct buffer *out)
{
	struct endpoint_text host;
	struct url url;

	if (!url_parse(text, &url)) {
		TRY(add_path(source, text + (starts_with(text, "file://") ? strlen("file://") : 0),
			     "file://", out));
		return is_index && out->size > 0 ? set_text(&source->index, out->data, NULL) : 0;
	}
	host = endpoint_format(&url.endpoint);
	if (!strlist_has(&source->hosts, host.text))
		TRY(strlist_add(&source->hosts, host.text));
	if (is_index && !source->index) {
		source->index = format_text("http%s://%s", url.is_secure ? "s" : "",
					    url.login ? url.login + url.login_size + 1
						      : strstr(text, "//") + 2);
		TRY(source->index ? 0 : -1);
	}
	TRY(add_login(source, &url));
	return buffer_printf(out, "%s%s", out->size > 0 ? " " : "", text);
}

static int translate(struct package_source *source, enum setting_kind kind, const char *value,
		     struct buffer *out)
{
	if (kind == SETTING_FILE)
		return add_path(source, value, "", out);
	if (kind == SETTING_SECRET && *value)
		TRY(strlist_add(&source->secrets, value));
	if (kind == SETTING_SECRET || kind == SETTING_TEXT)
		return buffer_printf(out, "%s", value);
	while (*(value += strspn(value, WHITE_SPACE))) {
		AUTO_FREE char *word = strndup(value, strcspn(value, WHITE_SPACE));

		TRY(word ? add_location(source, word, kind == SETTING_INDEX, out) : -1);
		value += strlen(word);
	}
	return 0;
}

static int add_setting(struct package_source *source, const struct ecosystem *ecosystem,
		       const char *key, const char *value, struct vitro_error *err)
{
	const enum setting_kind kind = setting_kind_of(ecosystem->manager, key);
	AUTO_BUFFER struct buffer translated = { 0 };

	if (translate(source, kind, value, &translated) < 0)
		return error_no_memory(err);
	/* To go on would be to fetch a package of that name from somewhere else. */
	if (translated.size == 0 && (kind == SETTING_INDEX || *key == '@'))
		return with_hint(
			error_set(err, VITRO_E_BAD_INPUT,
				  "%s's setting %s is neither an http or https URL nor a directory",
				  manager_name(ecosystem->manager), key),
			err, "correct it in that program's configuration");
	if (translated.size > 0 &&
	    json_object_set_new(source->settings, key, json_text(translated.data)) < 0)
		return error_no_memory(err);
	return 0;
}

int package_source_find(struct package_source *source, const struct ecosystem *ecosystem,
			const struct vitro_command *command, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist env = { 0 };
	AUTO_JSON json_t *settings = json_object();
	const char *key;
	json_t *value;

	source->settings = json_object();
	if (!settings || !source->settings ||
	    (environ && strlist_add_all(&env, (const char *const *)environ) < 0) ||
	    strlist_extend(&env, command_env(command)) < 0 ||
	    strlist_extend(&env, command_secret_env(command)) < 0)
		return error_no_memory(err);
	if (ecosystem->manager == MANAGER_DPKG)
		return host_apt_list_hosts(&source->hosts) < 0 ? error_no_memory(err) : 0;
	TRY(user_settings_read(ecosystem->manager, &env, settings, &source->variables, err));
	json_object_foreach (settings, key, value)
		TRY(add_setting(source, ecosystem, key, json_string_value(value), err));
	return 0;
}
