#include "image/oci/config.h"

#include <time.h>

#include "image/host_mark.h"
#include "image/image.h"
#include "image/oci/document.h"
#include "image/oci/manifest.h"
#include "proto/messages.h"
#include "json/members.h"

static int malformed(const char *key, struct vitro_error *err)
{
	return error_set(err, VITRO_E_BAD_INPUT, "the image's configuration has a malformed %s",
			 key);
}

/* An empty string counts as unset. */
static int read_string(const json_t *object, const char *key, char **text, struct vitro_error *err)
{
	const json_t *value = json_object_get(object, key);

	if (value && !json_is_null(value) && !json_c_string(value))
		return malformed(key, err);
	if (json_string_length(value) == 0)
		return 0;
	*text = strdup(json_string_value(value));
	return *text ? 0 : error_no_memory(err);
}

/* Docker treats a single string as a list of one. */
static int read_list(const json_t *object, const char *key, struct strlist *list,
		     struct vitro_error *err)
{
	const json_t *value = json_object_get(object, key);

	if (json_c_string(value))
		return strlist_add(list, json_string_value(value)) < 0 ? error_no_memory(err) : 0;
	if (value && !json_is_null(value) && !json_is_array(value))
		return malformed(key, err);
	for (size_t i = 0; i < json_array_size(value); i++) {
		const char *item = json_c_string(json_array_get(value, i));

		if (!item)
			return malformed(key, err);
		if (strlist_add(list, item) < 0)
			return error_no_memory(err);
	}
	return 0;
}

/* A bare name is how Docker records that a variable is unset. */
static int read_env(const json_t *object, struct strlist *env, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist all = { 0 };

	TRY(read_list(object, "Env", &all, err));
	for (size_t i = 0; i < all.count; i++)
		if (all.items[i][0] != '=' && strchr(all.items[i], '=') &&
		    strlist_add(env, all.items[i]) < 0)
			return error_no_memory(err);
	return 0;
}

int config_take_defaults(const json_t *run, struct image *image, struct vitro_error *err)
{
	const json_t *labels = json_object_get(run, "Labels");

	TRY(read_string(run, "User", &image->user, err));
	TRY(read_string(run, "WorkingDir", &image->workdir, err));
	TRY(read_list(run, "Entrypoint", &image->entrypoint, err));
	TRY(read_list(run, "Cmd", &image->cmd, err));
	TRY(read_string(labels, HOST_MARK_LABEL, &image->host_mark, err));
	TRY(read_string(labels, COMMITTED_FROM_LABEL, &image->committed_from, err));
	return read_env(run, &image->env, err);
}

int config_check_platform(const char *os, const char *architecture, const char *what,
			  struct vitro_error *err)
{
	os = os && *os ? os : "linux";
	architecture = architecture && *architecture ? architecture : THIS_ARCHITECTURE;
	if (strcmp(os, "linux") == 0 && strcmp(architecture, THIS_ARCHITECTURE) == 0)
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT,
			 "%s is for %.40s/%.40s, and this machine is linux/" THIS_ARCHITECTURE,
			 what, os, architecture);
}

static int read_diff_ids(const json_t *rootfs, struct stored_image *image, struct vitro_error *err)
{
	const json_t *ids = json_object_get(rootfs, "diff_ids");

	if (!string_at(rootfs, "type") || !member_equals(rootfs, "type", "layers"))
		return malformed("rootfs", err);
	if (json_array_size(ids) != image->layer_count)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the image's manifest has %zu layers, and its configuration %zu",
				 image->layer_count, json_array_size(ids));
	for (size_t i = 0; i < image->layer_count; i++)
		TRY(digest_parse(json_string_value(json_array_get(ids, i)),
				 &image->layers[i].diff_id, err));
	return 0;
}

int config_parse(const struct buffer *bytes, struct stored_image *image, struct vitro_error *err)
{
	json_auto_t *config = NULL;

	TRY(document_parse(bytes, "the image's configuration", &config, err));
	TRY(config_check_platform(string_at(config, "os"), string_at(config, "architecture"),
				  "the image", err));
	TRY(read_diff_ids(json_object_get(config, "rootfs"), image, err));
	TRY(read_string(config, "created", &image->created, err));
	return config_take_defaults(json_object_get(config, "config"), &image->defaults, err);
}

json_t *config_new(void)
{
	return json_pack("{s:s, s:s, s:{}, s:{s:s, s:[]}, s:[]}", "architecture", THIS_ARCHITECTURE,
			 "os", "linux", "config", "rootfs", "type", "layers", "diff_ids",
			 "history");
}

void config_drop_layers(json_t *config)
{
	json_array_clear(json_object_get(json_object_get(config, "rootfs"), "diff_ids"));
	json_array_clear(json_object_get(config, "history"));
}

/*
 * Returns the member `key` of `object`. If it is missing or of another type, `empty` replaces it.
 * Takes ownership of `empty`.
 */
static json_t *ensure_member(json_t *object, const char *key, json_t *empty)
{
	json_t *found = json_object_get(object, key);

	if (found && empty && json_typeof(found) == json_typeof(empty)) {
		json_decref(empty);
		return found;
	}
	return json_object_set_new(object, key, empty) < 0 ? NULL : empty;
}

int config_add_layer(json_t *config, const struct digest *diff_id, const char *origin,
		     struct vitro_error *err)
{
	json_t *ids = ensure_member(json_object_get(config, "rootfs"), "diff_ids", json_array());
	json_t *history = ensure_member(config, "history", json_array());
	/* A history must describe every layer or none. */
	bool keeps_history = json_array_size(history) > 0 || json_array_size(ids) == 0;
	time_t seconds = time(NULL);
	char now[32];
	struct tm parts;

	strftime(now, sizeof(now), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &parts));
	if (json_array_append_new(ids, json_pack("s+", DIGEST_PREFIX, diff_id->hex)) < 0 ||
	    json_object_set_new(config, "created", json_string(now)) < 0)
		return error_no_memory(err);
	if (keeps_history && json_array_append_new(history, json_pack("{s:s, s:s}", "created", now,
								      "created_by", origin)) < 0)
		return error_no_memory(err);
	return 0;
}

int config_set_environment(json_t *config, const struct strlist *env, const char *workdir,
			   struct vitro_error *err)
{
	json_t *run = ensure_member(config, "config", json_object());
	json_t *list = ensure_member(run, "Env", json_array());

	if (json_array_clear(list) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < env->count; i++)
		if (json_array_append_new(list, json_string(env->items[i])) < 0)
			return error_set(err, VITRO_E_BAD_INPUT,
					 "an image cannot hold the variable %.*s: it is not UTF-8",
					 (int)strcspn(env->items[i], "="), env->items[i]);
	errno = 0;
	if (workdir && json_object_set_new(run, "WorkingDir", json_string(workdir)) < 0)
		return errno == ENOMEM
			       ? error_no_memory(err)
			       : error_set(
					 err, VITRO_E_BAD_INPUT,
					 "an image cannot hold the working directory %s: it is not UTF-8",
					 workdir);
	return 0;
}

static int override_environment(json_t *config, const struct image_overrides *overrides,
				struct vitro_error *err)
{
	AUTO_STRLIST struct strlist env = { 0 };
	const char *path;

	TRY(read_env(json_object_get(config, "config"), &env, err));
	path = env_get(&env, "PATH");
	if ((overrides->programs &&
	     strlist_take(&env, format_text("PATH=%s:%s", overrides->programs,
					    path ? path : DEFAULT_PATH)) < 0) ||
	    strlist_extend(&env, overrides->env) < 0 || env_deduplicate(&env) < 0)
		return error_no_memory(err);
	return config_set_environment(config, &env, overrides->workdir, err);
}

static int set_label(json_t *config, const char *name, const char *value, struct vitro_error *err)
{
	json_t *labels = ensure_member(ensure_member(config, "config", json_object()), "Labels",
				       json_object());

	return json_object_set_new(labels, name, json_string(value)) < 0 ? error_no_memory(err) : 0;
}

static int set_host_mark(json_t *config, struct vitro_error *err)
{
	char mark[ID_DIGITS + 1];

	TRY(host_mark_get(mark, err));
	return set_label(config, HOST_MARK_LABEL, mark, err);
}

int config_apply_overrides(json_t *config, const struct image_overrides *overrides,
			   struct vitro_error *err)
{
	json_t *run = ensure_member(config, "config", json_object());
	json_t *entrypoint = ensure_member(run, "Entrypoint", json_array());

	TRY(override_environment(config, overrides, err));
	json_object_del(run, "Cmd");
	if (json_array_clear(entrypoint) < 0 ||
	    json_object_set_new(run, "User", json_string(overrides->user)) < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < overrides->entrypoint->count; i++)
		if (json_array_append_new(entrypoint,
					  json_string(overrides->entrypoint->items[i])) < 0)
			return error_set(err, VITRO_E_BAD_INPUT,
					 "an image's command cannot hold %s: it is not UTF-8",
					 overrides->entrypoint->items[i]);
	return overrides->is_on_host ? set_host_mark(config, err) : 0;
}

int config_mark_commit_on_host(json_t *config, bool is_copy, struct vitro_error *err)
{
	const json_t *labels = member(config, "config.Labels");

	if (is_copy)
		TRY(set_label(config, COMMITTED_FROM_LABEL, COMMITTED_FROM_COPY, err));
	else if (!json_object_get(labels, COMMITTED_FROM_LABEL))
		TRY(set_label(config, COMMITTED_FROM_LABEL,
			      json_object_get(labels, HOST_MARK_LABEL) ? COMMITTED_FROM_BUILD
								       : COMMITTED_FROM_HOST,
			      err));
	return set_host_mark(config, err);
}

void config_drop_host_mark(json_t *config)
{
	json_object_del(member(config, "config.Labels"), HOST_MARK_LABEL);
	json_object_del(member(config, "config.Labels"), COMMITTED_FROM_LABEL);
}
