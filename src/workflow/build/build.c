/*
 * Runs a build: detects the target, reuses the cached image if it is current, or else makes a new
 * one.
 */
#include "workflow/build/build.h"

#include <stdio.h>
#include <sys/stat.h>

#include "image/oci/reference.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/images.h"
#include "workflow/build/cache.h"
#include "workflow/build/context.h"

void build_outcome_release(struct build_outcome *outcome)
{
	target_clear(&outcome->target);
	free(outcome->image);
	free(outcome->base);
	free(outcome->directory);
	if (outcome->hold)
		closedir(outcome->hold);
	buffer_release(&outcome->dockerfile);
	buffer_release(&outcome->log);
	strlist_release(&outcome->missing_libraries);
}

static void job_release(struct build_job *job)
{
	vitro_sandbox_free(job->sandbox);
	build_recipe_release(&job->recipe);
}

static void hash_text(struct hasher *hasher, const char *text)
{
	hasher_add(hasher, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void hash_list(struct hasher *hasher, const struct strlist *list)
{
	for (size_t i = 0; list && i < list->count; i++)
		hash_text(hasher, list->items[i]);
	hash_text(hasher, "\n");
}

static int generate_name(const struct build_job *job, char **name)
{
	AUTO_HASHER struct hasher *hasher = NULL;
	struct digest digest;

	TRY(hasher_new(&hasher, job->err));
	hash_text(hasher, job->outcome->target.path);
	hash_text(hasher, job->outcome->target.file);
	hash_text(hasher, job->build->base);
	hash_text(hasher, job->build->dockerfile);
	hash_list(hasher, &job->build->arguments);
	hasher_add(hasher, &job->build->type, sizeof(job->build->type));
	TRY(hasher_finish(hasher, &digest, job->err));
	*name = format_text(UNNAMED_PREFIX "%.16s", digest.hex);
	return *name ? 0 : error_no_memory(job->err);
}

/* The values of secrets are not hashed, because a short one could be guessed from the digest. */
static void hash_secret_names(struct hasher *hasher, const struct strlist *secrets)
{
	for (size_t i = 0; secrets && i < secrets->count; i++)
		hasher_add(hasher, secrets->items[i], strcspn(secrets->items[i], "=") + 1);
	hash_text(hasher, "\n");
}

static int digest_recipe(const struct build_job *job, struct digest *digest)
{
	AUTO_HASHER struct hasher *hasher = NULL;

	TRY(hasher_new(&hasher, job->err));
	hash_text(hasher, vitro_version());
	hash_text(hasher, job->recipe.base);
	hash_text(hasher, buffer_text(&job->outcome->dockerfile));
	hash_list(hasher, job->command ? command_env(job->command) : NULL);
	hash_secret_names(hasher, job->command ? command_secret_env(job->command) : NULL);
	hash_list(hasher, job->build->extra_hosts);
	hasher_add(hasher, &job->build->type, sizeof(job->build->type));
	return hasher_finish(hasher, digest, job->err);
}

/* Installing or upgrading a program or a library changes one of these. */
static int digest_host(struct digest *digest, struct vitro_error *err)
{
	static const char *const paths[] = { "/usr/bin", "/usr/local/bin", "/etc/ld.so.cache" };
	struct timespec times[ARRAY_SIZE(paths)] = { 0 };
	struct stat st;

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (stat(paths[i], &st) == 0)
			times[i] = st.st_ctim;
	return digest_of(times, sizeof(times), digest, err);
}

/* Looks up the current IDs of the image and of its base on the entry's engine. */
static int resolve_image_ids(const struct build_job *job, struct build_cache_entry *entry,
			     struct vitro_error *err)
{
	const bool is_host = strcmp(job->recipe.base, HOST_IMAGE) == 0;
	const struct strlist names = { .items = (char **)WORDS(job->name, job->recipe.base),
				       .count = is_host ? 1 : 2 };
	struct image_info info[2] = { 0 };
	const int status = images_describe(entry->engine, &names, info, err);

	strlist_release(&info[0].command);
	strlist_release(&info[1].command);
	TRY(status);
	entry->image = info[0].id;
	entry->base = info[1].id;
	return is_host ? digest_host(&entry->base, err) : 0;
}

static bool is_cache_valid(const struct build_job *job, const struct build_cache_entry *last,
			   struct build_cache_entry *now)
{
	const struct fetch_options *fetch = spec_fetch_options(job->spec);

	if (!last->engine[0] || !digest_equal(&last->recipe, &now->recipe))
		return false;
	if (fetch->policy == PULL_ALWAYS && strcmp(job->recipe.base, HOST_IMAGE) != 0 &&
	    vitro_image_pull(last->engine, job->recipe.base, fetch->progress, fetch->context,
			     NULL) < 0)
		return false;
	memcpy(now->engine, last->engine, sizeof(now->engine));
	return resolve_image_ids(job, now, NULL) == 0 && digest_equal(&last->image, &now->image) &&
	       digest_equal(&last->base, &now->base);
}

/* Returns 0 if either name has been removed, or given to another image, during the build. */
static int resolve_new_image_ids(const struct build_job *job, struct build_cache_entry *entry)
{
	const int status = resolve_image_ids(job, entry, job->err);

	if (status < 0)
		return status == VITRO_E_NO_SUCH_IMAGE ? 0 : status;
	return (!job->image_id.hex[0] || digest_equal(&job->image_id, &entry->image)) &&
	       sandbox_has_same_image(job->sandbox, job->recipe.base);
}

static int update_dockerfile(const struct build_job *job)
{
	return dockerfile_write(&job->recipe, &job->outcome->target, &job->outcome->dockerfile,
				job->err);
}

static int reuse_cached(const struct build_job *job, struct build_cache *cache,
			struct build_cache_entry *now)
{
	const struct engine *engine;

	TRY(engine_find(now->engine, &engine, job->err));
	job->outcome->engine = engine ? engine->name : NULL;
	job->outcome->status = BUILD_REUSED;
	now->content = cache->last.content;
	TRY(build_cache_restore(cache, job));
	TRY(update_dockerfile(job));
	return digest_equal(&now->stamp, &cache->last.stamp) ? 0
							     : build_cache_store(cache, job, now);
}

/*
 * An unreadable file is the caller's error, but one that cannot be built is the target's failure.
 */
static int classify_error(const struct build_job *job, int code)
{
	return code == VITRO_E_BAD_INPUT || code == VITRO_E_TOO_LARGE
		       ? job_fail_target(job, BUILD_BAD_TARGET, code)
		       : code;
}

static int build_from_recipe(struct build_job *job, struct build_cache *cache)
{
	struct build_cache_entry now = { 0 };
	AUTO_CLOSE int tar = -1;
	int is_valid;

	TRY(classify_error(job, build_recipe_make(&job->outcome->target, job->build->base,
						  &job->recipe, job->err)));
	TRY(set_text(&job->outcome->base, job->recipe.base, job->err));
	TRY(update_dockerfile(job));
	TRY(digest_recipe(job, &now.recipe));
	TRY(context_stamp(job, &now.stamp));
	is_valid = is_cache_valid(job, &cache->last, &now);
	if (is_valid && now.stamp.hex[0] && digest_equal(&now.stamp, &cache->last.stamp))
		return reuse_cached(job, cache, &now);
	TRY(job_progress(job, "reading the target"));
	TRY(tar = build_cache_temp_file(cache, job->err));
	TRY(classify_error(job, context_pack(job, tar, &now.content)));
	if (is_valid && digest_equal(&now.content, &cache->last.content))
		return reuse_cached(job, cache, &now);

	TRY(steps_start(job));
	TRY(classify_error(job, vitro_sandbox_unpack(job->sandbox, tar, TARGET_HOME, job->err)));
	TRY(steps_finish(job));
	TRY(update_dockerfile(job));
	snprintf(now.engine, sizeof(now.engine), "%s", job->outcome->engine);
	TRY(is_valid = resolve_new_image_ids(job, &now));
	return build_cache_store(cache, job, is_valid ? &now : NULL);
}

static int check_options(const struct build_job *job)
{
	const struct vitro_build *build = job->build;

	if (build->arguments.count > 0 && !build->dockerfile)
		return with_hint(error_set(job->err, VITRO_E_USAGE,
					   "--build-arg is for a Dockerfile of your own"),
				 job->err, "name it with -f, or give the steps a variable with -e");
	if (build->base && build->dockerfile)
		return error_set(
			job->err, VITRO_E_USAGE,
			"--base and -f exclude each other: a Dockerfile names its own base");
	return images_check_engine(spec_config(job->spec)->engine, job->err);
}

/* With the user's own Dockerfile, the type matters only to whoever runs the image. */
static int detect(const struct build_job *job)
{
	struct target *target = &job->outcome->target;
	const int code = target_detect(job->build->target, job->build->type, target, job->err);

	if (!job->build->dockerfile || code == VITRO_E_NO_SUCH_PATH || !target->path)
		return classify_error(job, code);
	if (code < 0)
		target->type = job->build->type;
	strlist_release(&target->notes);
	return 0;
}

static int make_image(struct build_job *job)
{
	AUTO_BUILD_CACHE struct build_cache cache = { .dir = -1 };
	int status;

	TRY(build_cache_open(&cache, job));
	status = job->build->dockerfile ? builder_run(job) : build_from_recipe(job, &cache);
	if (build_has_failed(job->outcome) || (job->build->dockerfile && status == 0))
		TRY(build_cache_store(&cache, job, NULL));
	/*
	 * This follows the cache update, because the credentials can change while the image is
	 * reused.
	 */
	TRY(context_note_credentials(job));
	TRY(status);
	return set_text(&job->outcome->image, job->name, job->err);
}

static int run_job(struct build_job *job, const char *name)
{
	AUTO_FREE char *generated_name = NULL;
	struct reference reference;
	int status;

	if (name)
		TRY(reference_parse_new(name, &reference, job->err));
	TRY(check_options(job));
	TRY(detect(job));
	if (!name)
		TRY(generate_name(job, &generated_name));
	job->name = name ? reference.name : generated_name;
	status = make_image(job);
	job->name = NULL;
	return status;
}

int build_image(const struct vitro_build *build, const char *name, const struct vitro_spec *spec,
		const struct vitro_command *command, struct build_outcome *outcome,
		struct vitro_error *err)
{
	struct vitro_error failure = { 0 };
	AUTO(job_release)
	struct build_job job = { .build = build,
				 .spec = spec,
				 .command = command,
				 .outcome = outcome,
				 .err = &failure };
	const int status = run_job(&job, name);

	spec_progress(spec, NULL);
	if (status == 0 || build_has_failed(outcome))
		return 0;
	error_copy(err, &failure);
	return status;
}
