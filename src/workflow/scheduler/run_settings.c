#include "workflow/scheduler/run_settings.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/fnv.h"
#include "fs/path.h"
#include "host/home.h"
#include "proto/launch.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/images.h"
#include "json/members.h"

void run_settings_release(struct run_settings *settings)
{
	json_decref(settings->digests);
	json_decref(settings->newest);
	json_decref(settings->first_result);
	strlist_release(&settings->env);
	tree_reader_release(&settings->files);
}

int run_settings_add_text(struct run_settings *settings, const char *name, const char *text)
{
	const char *before = json_string_value(json_object_get(settings->digests, name));
	uint64_t digest = DIGEST_START;

	if (!text)
		return 0;
	if (before)
		digest = digest_add(digest, before, strlen(before));
	digest = digest_add(digest, text, strlen(text) + 1);
	return json_object_set_new(settings->digests, name,
				   json_sprintf("%08" PRIx32, (uint32_t)(digest ^ digest >> 32)));
}

int run_settings_add_number(struct run_settings *settings, const char *name, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	return run_settings_add_text(settings, name, number ? text : NULL);
}

/* Adds a flag that may be repeated in any order. */
static int add_set(struct run_settings *settings, const char *name, const struct strlist *list)
{
	AUTO_STRLIST struct strlist sorted = { 0 };

	TRY(strlist_extend(&sorted, list));
	strlist_sort(&sorted);
	for (size_t i = 0; i < sorted.count; i++)
		TRY(run_settings_add_text(settings, name, sorted.items[i]));
	return 0;
}

static int add_variables(struct run_settings *settings, const char *name,
			 const struct strlist *given)
{
	AUTO_STRLIST struct strlist env = { 0 };

	TRY(strlist_extend(&env, given));
	TRY(env_deduplicate(&env));
	TRY(strlist_extend(&settings->env, &env));
	for (size_t i = 0; i < env.count; i++)
		*strchrnul(env.items[i], '=') = '\0';
	return add_set(settings, name, &env);
}

static int add_environment(struct run_settings *settings, const struct vitro_spec *spec,
			   const struct vitro_command *model)
{
	AUTO_STRLIST struct strlist secrets = { 0 };

	TRY(strlist_extend(&secrets, command_secret_env(model)));
	TRY(spec_list_bound_secrets(spec, &secrets));
	TRY(add_variables(settings, "env", command_env(model)));
	TRY(add_variables(settings, "secret", &secrets));
	strlist_sort(&settings->env);
	return 0;
}

/* Naming the working directory or the user that the image has anyway changes nothing. */
static void apply_image_defaults(const json_t *first_result, struct settings *effective)
{
	const char *workdir = text_at(first_result, "workdir"),
		   *user = text_at(first_result, "user");
	const bool is_root = !user[0] || strcmp(user, "0") == 0 || strcmp(user, "root") == 0;

	effective->workdir = strcmp(workdir, DEFAULT_WORKDIR) == 0 ? NULL : (char *)workdir;
	effective->user = is_root ? NULL : (char *)user;
}

static int add_sandbox_settings(struct run_settings *settings, const struct sandbox_config *config)
{
	struct sandbox_config effective = *config;
	const struct engine *engine;

	/* "auto" is compared as the engine that it chose. */
	effective.engine = (char *)settings->engine;
	if (settings->first_result && engine_find(settings->engine, &engine, NULL) == 0 &&
	    engine->is_isolated && !engine->has_opaque_images)
		apply_image_defaults(settings->first_result, &effective.settings);
	for (size_t i = 0; vitro_setting_at(i); i++) {
		const struct vitro_setting *setting = vitro_setting_at(i);
		AUTO_STRLIST struct strlist values = { 0 };

		if (!setting_is_compared(setting))
			continue;
		TRY(setting_describe(setting, &effective, &values));
		TRY(add_set(settings, vitro_setting_name(setting), &values));
	}
	return run_settings_add_text(settings, "workdir", effective.settings.workdir);
}

static int add_flags(struct run_settings *settings, const struct sandbox_config *config,
		     const struct vitro_command *model)
{
	TRY(add_sandbox_settings(settings, config));
	TRY(run_settings_add_number(settings, "timeout", command_timeout_ms(model)));
	return run_settings_add_number(settings, "max-output", command_max_output(model));
}

/* Files that the run itself writes must not count as changes. */
static int ignore_outputs(struct tree_reader *files, const struct sandbox_config *config,
			  const struct vitro_schedule *schedule)
{
	AUTO_FREE char *home = NULL;
	struct stat st;

	if (home_path(&home, NULL) == 0)
		TRY(tree_reader_ignore_path(files, home));
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &st) == 0)
			TRY(tree_reader_ignore(files, &st));
	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].writable)
			TRY(tree_reader_ignore_path(files, config->shares[i].source));
	for (size_t i = 0; i < schedule->ignored.count; i++)
		TRY(tree_reader_ignore_path(files, schedule->ignored.items[i]));
	return tree_reader_ignore_path(files, schedule->results);
}

/*
 * Summing makes the order of the sources irrelevant. `place` is this source's path in the sandbox.
 */
static int add_tree(struct run_settings *settings, const char *source, const char *place,
		    uint64_t *sum, struct vitro_error *err)
{
	uint64_t digest;

	if (tree_digest(&settings->files, source, &digest) < 0)
		return error_from_path(err, "cannot read %s", source);
	*sum += digest_add(digest, place, strlen(place) + 1);
	return 0;
}

static int add_content(struct run_settings *settings, const char *name, uint64_t digest,
		       struct vitro_error *err)
{
	struct buffer *newest = &settings->files.newest;

	if (run_settings_add_number(settings, name, digest) < 0 ||
	    (newest->size > 0 &&
	     json_object_set_new(settings->newest, name, json_text(newest->data)) < 0))
		return error_no_memory(err);
	buffer_release(newest);
	return 0;
}

/* The order matters, since a later copy replaces the files of an earlier one. */
static int add_copies(struct run_settings *settings, const struct vitro_spec *spec,
		      struct vitro_error *err)
{
	uint64_t sum = 0;

	for (size_t i = 0; spec_copy_at(spec, i); i++) {
		const struct copy *copy = spec_copy_at(spec, i);
		struct stat st;
		const bool is_file = stat(copy->resolved, &st) == 0 && !S_ISDIR(st.st_mode);
		AUTO_FREE char *place =
			format_text("%zu %s:%s", i, is_file ? path_last_name(copy->from) : "",
				    copy->to ? copy->to : "");

		if (!place || run_settings_add_text(settings, "copy", place) < 0)
			return error_no_memory(err);
		TRY(add_tree(settings, copy->resolved, place, &sum, err));
	}
	return add_content(settings, "copy-content", sum, err);
}

static int add_project(struct run_settings *settings, const struct sandbox_config *config,
		       struct vitro_error *err)
{
	uint64_t sum = 0;

	if (!config->project.source)
		return 0;
	if (run_settings_add_text(settings, "project", config->settings.project) < 0)
		return error_no_memory(err);
	TRY(add_tree(settings, config->project.source, config->settings.project, &sum, err));
	return add_content(settings, "project-content", sum, err);
}

/* Jobs change what is in a writable mount, so there only the path can be compared. */
static int add_volumes(struct run_settings *settings, const struct sandbox_config *config,
		       struct vitro_error *err)
{
	AUTO_STRLIST struct strlist volumes = { 0 };
	uint64_t sum = 0;

	for (size_t i = 0; i < config->share_count; i++) {
		const struct share *share = &config->shares[i];

		if (strlist_take(&volumes,
				 format_text("%s:%s", share->writable ? share->source : "",
					     share->target)) < 0)
			return error_no_memory(err);
		if (!share->writable)
			TRY(add_tree(settings, share->source, share->target, &sum, err));
	}
	if (add_set(settings, "volume", &volumes) < 0)
		return error_no_memory(err);
	return add_content(settings, "volume-content", sum, err);
}

const char *canonical_image_name(const char *image, struct reference *storage)
{
	if (!image || strcmp(image, HOST_IMAGE) == 0 || reference_parse(image, storage, NULL) < 0)
		return image;
	return storage->name;
}

int run_settings_add_image(struct run_settings *settings, const char *flag, const char *image,
			   struct vitro_error *err)
{
	struct digest id;
	const struct engine *engine;
	struct reference reference;
	char name[32];
	uint64_t digest;

	snprintf(name, sizeof(name), "%s-content", flag);
	if (run_settings_add_text(settings, flag, canonical_image_name(image, &reference)) < 0)
		return error_no_memory(err);
	TRY(engine_find(settings->engine, &engine, err));
	if (!image || !engine || engine->has_opaque_images)
		return 0;
	if (strcmp(image, HOST_IMAGE) == 0)
		return host_programs_digest(settings->files.cancel, &digest) < 0
			       ? error_from_errno(err, "cannot list this machine's programs")
			       : add_content(settings, name, digest, err);
	TRY(images_find_id(engine->name, image, &id, err));
	return run_settings_add_text(settings, name, id.hex) < 0 ? error_no_memory(err) : 0;
}

static int add_root(struct run_settings *settings, const struct sandbox_config *config,
		    struct vitro_error *err)
{
	uint64_t sum = 0;

	if (!config->rootfs)
		return run_settings_add_image(settings, "image", config->image, err);
	if (run_settings_add_text(settings, "rootfs", config->rootfs) < 0)
		return error_no_memory(err);
	TRY(add_tree(settings, config->rootfs, "/", &sum, err));
	return add_content(settings, "rootfs-content", sum, err);
}

int run_settings_collect(struct run_settings *settings, const struct vitro_spec *spec,
			 const struct vitro_command *model, const struct vitro_pool *pool,
			 const struct vitro_schedule *schedule, struct vitro_error *err)
{
	AUTO_SANDBOX_CONFIG struct sandbox_config config = { 0 };
	const struct engine *named;

	TRY(spec_resolve_config(spec, model, &config, err));
	TRY(engine_find(spec_config(spec)->engine, &named, err));
	settings->first_result = json_incref(pool_first_result(pool));
	settings->engine = settings->first_result ? text_at(settings->first_result, "engine")
			   : named		  ? named->name
						  : NULL;
	settings->files.cancel = command_cancel(model);
	settings->digests = json_object();
	settings->newest = json_object();
	if (!settings->digests || !settings->newest || add_flags(settings, &config, model) < 0 ||
	    add_environment(settings, spec, model) < 0 ||
	    ignore_outputs(&settings->files, &config, schedule) < 0)
		return error_no_memory(err);
	TRY(add_root(settings, &config, err));
	TRY(add_project(settings, &config, err));
	TRY(add_copies(settings, spec, err));
	return add_volumes(settings, &config, err);
}
