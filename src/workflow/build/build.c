/* The course of a build: detect, see whether the last image still stands, and else make one. */
#include "workflow/build/build.h"

#include <stdio.h>
#include <sys/stat.h>

#include "image/oci/reference.h"
#include "sandbox/images.h"
#include "sandbox/store/handle.h"
#include "workflow/build/cache.h"
#include "workflow/build/context.h"

#define UNNAMED_PREFIX "localhost/vitro-build:"

void build_outcome_release(struct build_outcome *outcome)
{
	target_clear(&outcome->target);
	free(outcome->image);
	free(outcome->base);
	free(outcome->directory);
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

static int name_after_target(const struct build_job *job, char **name)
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

/* No secret's value goes in: a short one could be guessed from the digest. */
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
	hash_list(hasher, job->command ? &job->command->spawn.env : NULL);
	hash_secret_names(hasher, job->command ? &job->command->secret_env : NULL);
	hash_list(hasher, job->build->more_hosts);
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

/* What the base's name and the image's name stand for now, on the entry's engine. */
static int identify(const struct build_job *job, struct memo_entry *entry, struct vitro_error *err)
{
	const bool is_host = strcmp(job->recipe.base, HOST_IMAGE) == 0;
	const struct strlist names = { .items = (char **)LIST(job->name, job->recipe.base),
				       .count = is_host ? 1 : 2 };
	struct image_facts facts[2] = { 0 };
	const int status = images_describe(entry->engine, &names, facts, err);

	strlist_release(&facts[0].command);
	strlist_release(&facts[1].command);
	TRY(status);
	entry->image = facts[0].id;
	entry->base = facts[1].id;
	return is_host ? digest_host(&entry->base, err) : 0;
}

static bool still_stands(const struct build_job *job, const struct memo_entry *last,
			 struct memo_entry *now)
{
	const struct fetching *fetching = &job->spec->fetching;

	if (!last->engine[0] || !digest_equal(&last->recipe, &now->recipe))
		return false;
	if (fetching->policy == PULL_ALWAYS && strcmp(job->recipe.base, HOST_IMAGE) != 0 &&
	    vitro_image_pull(last->engine, job->recipe.base, fetching->progress, fetching->context,
			     NULL) < 0)
		return false;
	memcpy(now->engine, last->engine, sizeof(now->engine));
	return identify(job, now, NULL) == 0 && digest_equal(&last->image, &now->image) &&
	       digest_equal(&last->base, &now->base);
}

/* Returns 0 if either name has been removed, or given to another image, during the build. */
static int identify_new(const struct build_job *job, struct memo_entry *entry)
{
	const struct engine *engine = job->sandbox->record.engine;
	const int status = identify(job, entry, job->err);

	if (status < 0)
		return status == VITRO_E_NO_SUCH_IMAGE ? 0 : status;
	return (!job->made.hex[0] || digest_equal(&job->made, &entry->image)) &&
	       engine->has_same_image(engine, job->recipe.base, job->sandbox->dir);
}

static int describe(const struct build_job *job)
{
	return dockerfile_write(&job->recipe, &job->outcome->target, &job->outcome->dockerfile,
				job->err);
}

static int reuse(const struct build_job *job, struct memo *memo, struct memo_entry *now)
{
	const struct engine *engine;

	TRY(engine_find(now->engine, &engine, job->err));
	job->outcome->engine = engine ? engine->name : NULL;
	job->outcome->status = BUILD_REUSED;
	now->content = memo->last.content;
	TRY(memo_recall(memo, job));
	TRY(describe(job));
	return digest_equal(&now->stamp, &memo->last.stamp) ? 0 : memo_keep(memo, job, now);
}

/* A file that cannot be read is the caller's trouble, but one that cannot be built the target's. */
static int judge(const struct build_job *job, int code)
{
	return code == VITRO_E_BAD_INPUT || code == VITRO_E_TOO_LARGE
		       ? job_blame_target(job, BUILD_BAD_TARGET, code)
		       : code;
}

static int follow_recipe(struct build_job *job, struct memo *memo)
{
	struct memo_entry now = { 0 };
	AUTO_CLOSE int tar = -1;
	int stands;

	TRY(judge(job, build_recipe_make(&job->outcome->target, job->build->base, &job->recipe,
					 job->err)));
	TRY(set_text(&job->outcome->base, job->recipe.base, job->err));
	TRY(describe(job));
	TRY(digest_recipe(job, &now.recipe));
	TRY(context_stamp(job, &now.stamp));
	stands = still_stands(job, &memo->last, &now);
	if (stands && now.stamp.hex[0] && digest_equal(&now.stamp, &memo->last.stamp))
		return reuse(job, memo, &now);
	TRY(job_progress(job, "reading the target"));
	TRY(tar = memo_temporary(memo, job->err));
	TRY(judge(job, context_pack(job, tar, &now.content)));
	if (stands && digest_equal(&now.content, &memo->last.content))
		return reuse(job, memo, &now);

	TRY(steps_start(job));
	TRY(judge(job, vitro_sandbox_unpack(job->sandbox, tar, TARGET_HOME, job->err)));
	TRY(steps_finish(job));
	TRY(describe(job));
	snprintf(now.engine, sizeof(now.engine), "%s", job->outcome->engine);
	TRY(stands = identify_new(job, &now));
	return memo_keep(memo, job, stands ? &now : NULL);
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
	return images_check_engine(job->spec->blueprint.engine, job->err);
}

/* With the user's own Dockerfile, the type is only for whoever runs the image. */
static int detect(const struct build_job *job)
{
	struct target *target = &job->outcome->target;
	const int code = target_detect(job->build->target, job->build->type, target, job->err);

	if (!job->build->dockerfile || code == VITRO_E_NO_SUCH_PATH || !target->path)
		return judge(job, code);
	if (code < 0)
		target->type = job->build->type;
	strlist_release(&target->notes);
	return 0;
}

static int make_image(struct build_job *job)
{
	AUTO_MEMO struct memo memo = { .dir = -1 };
	int status;

	TRY(memo_open(&memo, job));
	status = job->build->dockerfile ? builder_run(job) : follow_recipe(job, &memo);
	if (build_has_failed(job->outcome) || (job->build->dockerfile && status == 0))
		TRY(memo_keep(&memo, job, NULL));
	/* After the notes are stored, since the credentials can change while the image stays. */
	TRY(context_note_credentials(job));
	TRY(status);
	return set_text(&job->outcome->image, job->name, job->err);
}

static int carry_out(struct build_job *job, const char *name)
{
	AUTO_FREE char *made_up = NULL;
	struct reference reference;
	int status;

	if (name)
		TRY(reference_parse_new(name, &reference, job->err));
	TRY(check_options(job));
	TRY(detect(job));
	if (!name)
		TRY(name_after_target(job, &made_up));
	job->name = name ? reference.name : made_up;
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
	const int status = carry_out(&job, name);

	if (spec->fetching.progress)
		spec->fetching.progress(spec->fetching.context, NULL, 0, 0);
	if (status == 0 || build_has_failed(outcome))
		return 0;
	error_copy(err, &failure);
	return status;
}
