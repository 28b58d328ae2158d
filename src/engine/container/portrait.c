#include "engine/container/portrait.h"

#include "base/path.h"
#include "image/host_mark.h"
#include "image/manifest.h"

struct digest portrait_id(const json_t *portrait)
{
	const char *text = document_text(portrait, "Id");
	struct digest id = { 0 };

	if (text && strncmp(text, DIGEST_PREFIX, strlen(DIGEST_PREFIX)) == 0)
		text += strlen(DIGEST_PREFIX);
	if (text && digest_is_hex(text))
		memcpy(id.hex, text, DIGEST_DIGITS);
	return id;
}

int portrait_check_platform(const json_t *portrait, const char *name, struct vitro_error *err)
{
	const char *architecture = document_text_or(portrait, "Architecture", THIS_ARCHITECTURE);
	const char *os = document_text_or(portrait, "Os", "linux");

	if (strcmp(os, "linux") == 0 && strcmp(architecture, THIS_ARCHITECTURE) == 0)
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT,
			 "the image %s is for %.40s/%.40s, and this machine is linux/%s", name, os,
			 architecture, THIS_ARCHITECTURE);
}

static int take_text(const json_t *config, const char *key, char **text)
{
	const char *found = document_text_or(config, key, NULL);

	return found && !(*text = strdup(found)) ? -1 : 0;
}

static int take_list(const json_t *config, const char *key, struct strlist *list)
{
	const json_t *items = json_object_get(config, key);

	for (size_t i = 0; i < json_array_size(items); i++) {
		const char *item = json_string_value(json_array_get(items, i));

		if (item)
			TRY(strlist_add(list, item));
	}
	return 0;
}

/* A bare name is how Docker records that a variable is unset. */
static int take_env(const json_t *config, struct strlist *env)
{
	AUTO_STRLIST struct strlist all = { 0 };

	TRY(take_list(config, "Env", &all));
	for (size_t i = 0; i < all.count; i++)
		if (all.items[i][0] != '=' && strchr(all.items[i], '='))
			TRY(strlist_add(env, all.items[i]));
	return 0;
}

int portrait_defaults(const json_t *portrait, struct image *image, struct vitro_error *err)
{
	const json_t *config = json_object_get(portrait, "Config");

	if (take_text(config, "User", &image->user) < 0 ||
	    take_text(config, "WorkingDir", &image->workdir) < 0 ||
	    take_text(json_object_get(config, "Labels"), HOST_MARK_LABEL, &image->host_mark) < 0 ||
	    take_list(config, "Entrypoint", &image->entrypoint) < 0 ||
	    take_list(config, "Cmd", &image->cmd) < 0 || take_env(config, &image->env) < 0)
		return error_no_memory(err);
	return 0;
}

int portrait_volumes(const json_t *portrait, struct strlist *paths)
{
	json_t *volumes = json_object_get(json_object_get(portrait, "Config"), "Volumes");

	for (void *at = json_object_iter(volumes); at; at = json_object_iter_next(volumes, at))
		TRY(strlist_take(paths, path_clean("/", json_object_iter_key(at))));
	return 0;
}
