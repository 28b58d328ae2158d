/*
 * File access to a persistent sandbox. A stopped sandbox is started temporarily, without its main
 * program.
 */
#include "base/secrets/mask.h"
#include "engine/docker/images.h"
#include "sandbox/files/files.h"
#include "sandbox/images.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"

struct file_access {
	int door;
	struct scratch site;
	struct instance instance;
};

#define FILE_ACCESS(name) \
	AUTO(file_access_end) struct file_access name = { .site = SCRATCH_INIT, .instance = INSTANCE_INIT }

static void file_access_end(struct file_access *files)
{
	instance_end(&files->instance);
	scratch_release(&files->site);
}

static int file_access_begin(const struct vitro_sandbox *sandbox, struct file_access *files,
		       struct vitro_error *err)
{
	const struct fetching fetching = { .policy = PULL_NEVER };
	AUTO_RECIPE struct recipe recipe = { 0 };
	int is_running;

	TRY(sandbox_check(sandbox, err));
	TRY(is_running = sandbox_take_lease(sandbox, true, &files->site, err));
	files->door = sandbox->door;
	if (is_running)
		return 0;
	TRY(sandbox_check_keeps_files(sandbox, "reading a stopped sandbox", err));
	TRY(recipe_load(&recipe, sandbox->dir, false, err));
	/* The sandbox's own files must stay accessible even if the source of a mount is gone. */
	policy_drop_unusable_shares(&recipe.blueprint);
	TRY(instance_launch(&files->instance, &recipe, &fetching, &files->site, false, err));
	files->door = files->instance.door;
	return request_simple(files->door, FRAME_SEAL, NULL, NULL, err);
}

/* Copies also work in a container that vitro did not start. */
static int file_access_begin_copy(const struct vitro_sandbox *sandbox, struct file_access *files,
		      struct vitro_error *err)
{
	if (!sandbox->attachment)
		return file_access_begin(sandbox, files, err);
	files->door = sandbox->door;
	return sandbox_explain(sandbox, door_is_open(files->door) ? 0 : VITRO_E_NOT_RUNNING, err);
}

int vitro_sandbox_copy_in(const struct vitro_sandbox *sandbox, const char *source, const char *path,
			  struct vitro_error *err)
{
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	return files_copy_in(files.door, source, path, err);
}

int vitro_sandbox_copy_out(const struct vitro_sandbox *sandbox, const char *path,
			   const char *destination, struct vitro_error *err)
{
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	return files_copy_out(files.door, path, destination, err);
}

int vitro_sandbox_unpack(const struct vitro_sandbox *sandbox, int fd, const char *path,
			 struct vitro_error *err)
{
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	return files_unpack(files.door, fd, path, err);
}

int vitro_sandbox_pack(const struct vitro_sandbox *sandbox, const char *path, int fd,
		       struct vitro_error *err)
{
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	if (!path && files.door == sandbox->door)
		return files_export(files.door, fd, err);
	return files_pack(files.door, path, fd, err);
}

int vitro_sandbox_read_file(const struct vitro_sandbox *sandbox, const char *path, size_t max_size,
			    char **bytes, size_t *size, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_BUFFER struct buffer masked = { 0 };
	int status;
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	TRY(request_simple(files.door, FRAME_SECRETS, strlist_codec, &secrets, err));
	status = files_read(files.door, path, max_size, &secrets, &masked, err);
	if (status < 0)
		mask_error(&secrets, err);
	TRY(status);
	if (size)
		*size = masked.size;
	*bytes = take_pointer(&masked.data);
	return 0;
}

int vitro_sandbox_write_file(const struct vitro_sandbox *sandbox, const char *path,
			     const void *bytes, size_t size, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	int status;
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	TRY(request_simple(files.door, FRAME_SECRETS, strlist_codec, &secrets, err));
	status = files_write(files.door, path, bytes, size, err);
	/* The error may quote the target of a symbolic link. */
	if (status < 0)
		mask_error(&secrets, err);
	return status;
}

/* A temporarily started sandbox knows only the secrets in the caller's environment. */
static int mask_by_digests(const struct vitro_sandbox *sandbox, json_t *changes,
			   struct vitro_error *err)
{
	AUTO_RECIPE struct recipe recipe = { 0 };

	TRY(recipe_load_without_secrets(&recipe, sandbox->dir, err));
	for (size_t i = 0; i < recipe.digest_count; i++) {
		const struct secret_digest *digest = &recipe.digests[i];

		if (digest->size == 0 && !getenv(digest->name) && json_array_size(changes) > 0)
			return with_hint(
				error_set(err, VITRO_E_USAGE, "the secret %s is not set",
					  digest->name),
				err,
				"export %s again, so that it can be masked in the names of files",
				digest->name);
		if (secret_digest_mask(digest, changes) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int vitro_sandbox_diff(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_JSON json_t *changes = NULL;
	FILE_ACCESS(files);

	TRY(file_access_begin(sandbox, &files, err));
	TRY(request_simple(files.door, FRAME_SECRETS, strlist_codec, &secrets, err));
	TRY(files_diff(files.door, sandbox->dir, &secrets, &changes, err));
	if (files.door != sandbox->door && sandbox->record.has_secrets)
		TRY(mask_by_digests(sandbox, changes, err));
	return json_report(take_pointer(&changes), json, err);
}

int sandbox_commit_as(const struct vitro_sandbox *sandbox, const char *image,
		      const struct image_design *design, struct vitro_error *err)
{
	struct image_design completed;
	AUTO_RECIPE struct recipe recipe = { 0 };
	AUTO_CLIENT struct client client = { 0 };
	struct settings *settings = &recipe.blueprint.settings;
	FILE_ACCESS(files);

	TRY(file_access_begin(sandbox, &files, err));
	if (sandbox->record.engine->is_cluster)
		return with_hint(
			error_set(err, VITRO_E_REFUSED,
				  "commit is refused on %s: a cluster has no image store",
				  sandbox->record.engine->name),
			err, "use `vitro export`, and `vitro image import` on another engine");
	TRY(recipe_load_without_secrets(&recipe, sandbox->dir, err));
	/* A value from the caller's environment or from a file may be a credential. */
	strlist_release(&settings->env);
	if (strlist_extend(&settings->env, &recipe.literal_env) < 0)
		return error_no_memory(err);
	if (design) {
		completed = *design;
		completed.is_on_host = has_host_files(&recipe.blueprint);
		design = &completed;
	}
	if (!sandbox->record.engine->custodian)
		return image_commit(image, files.door, sandbox->dir, settings, design, NULL, err);
	TRY(client_open(&client, sandbox->record.engine->name, err));
	return client_commit(&client, image, files.door, sandbox->dir, settings, design, err);
}

int vitro_sandbox_commit(const struct vitro_sandbox *sandbox, const char *image,
			 struct vitro_error *err)
{
	return sandbox_commit_as(sandbox, image, NULL, err);
}
