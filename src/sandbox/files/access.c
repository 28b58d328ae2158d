#include "sandbox/files/access.h"

#include "base/secrets/mask.h"
#include "sandbox/files/commit.h"
#include "sandbox/files/files.h"
#include "sandbox/images.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"

void file_access_end(struct file_access *files)
{
	instance_end(&files->instance);
	scratch_release(&files->state);
}

int file_access_begin(const struct vitro_sandbox *sandbox, struct file_access *files,
		      struct vitro_error *err)
{
	const struct fetch_options fetch = { .policy = PULL_NEVER };
	AUTO_START_SETTINGS struct start_settings startup = { 0 };
	int is_running;

	TRY(sandbox_check(sandbox, err));
	TRY(is_running = sandbox_take_lease(sandbox, !files->never_waits, &files->state, err));
	files->control_fd = sandbox->control_fd;
	if (is_running && files->never_waits && !control_is_open(sandbox->control_fd))
		return 1;
	if (is_running)
		return sandbox_check_protocol(sandbox, err);
	TRY(sandbox_check_keeps_files(sandbox, "reading a stopped sandbox", err));
	TRY(start_settings_load(&startup, sandbox->dir, false, err));
	/* The sandbox's own files must stay accessible even if the source of a mount is gone. */
	mount_policy_drop_unusable(&startup.config, sandbox->record.engine->has_fixed_mounts);
	TRY(instance_launch(&files->instance, &startup, &fetch, &files->state, false, err));
	files->control_fd = files->instance.control_fd;
	return request_simple(files->control_fd, FRAME_SEAL, NULL, NULL, err);
}

/* Copies also work in a container that vitro did not start. */
static int file_access_begin_copy(const struct vitro_sandbox *sandbox, struct file_access *files,
				  struct vitro_error *err)
{
	if (!sandbox->attachment)
		return file_access_begin(sandbox, files, err);
	files->control_fd = sandbox->control_fd;
	return sandbox_explain_error(
		sandbox, control_is_open(files->control_fd) ? 0 : VITRO_E_NOT_RUNNING, err);
}

int vitro_sandbox_copy_in_cancellable(const struct vitro_sandbox *sandbox, const char *source,
				      const char *path, const struct vitro_cancel *cancel,
				      struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, cancel);
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	return files_copy_in(files.control_fd, source, path, err);
}

int vitro_sandbox_copy_in(const struct vitro_sandbox *sandbox, const char *source, const char *path,
			  struct vitro_error *err)
{
	return vitro_sandbox_copy_in_cancellable(sandbox, source, path, NULL, err);
}

int vitro_sandbox_copy_out_cancellable(const struct vitro_sandbox *sandbox, const char *path,
				       const char *destination, const struct vitro_cancel *cancel,
				       struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, cancel);
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	return files_copy_out(files.control_fd, path, destination, err);
}

int vitro_sandbox_copy_out(const struct vitro_sandbox *sandbox, const char *path,
			   const char *destination, struct vitro_error *err)
{
	return vitro_sandbox_copy_out_cancellable(sandbox, path, destination, NULL, err);
}

int vitro_sandbox_unpack(const struct vitro_sandbox *sandbox, int fd, const char *path,
			 struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	return files_unpack(files.control_fd, fd, path, err);
}

int vitro_sandbox_pack(const struct vitro_sandbox *sandbox, const char *path, int fd,
		       struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	if (!path && files.control_fd == sandbox->control_fd)
		return files_export(files.control_fd, fd, err);
	return files_pack(files.control_fd, path, fd, err);
}

int vitro_sandbox_read_file(const struct vitro_sandbox *sandbox, const char *path, size_t max_size,
			    char **bytes, size_t *size, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_BUFFER struct buffer masked = { 0 };
	int status;
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	TRY(request_simple(files.control_fd, FRAME_SECRETS, strlist_codec, &secrets, err));
	status = files_read(files.control_fd, path, max_size, &secrets, &masked, err);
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
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_STRLIST struct strlist secrets = { 0 };
	int status;
	FILE_ACCESS(files);

	TRY(file_access_begin_copy(sandbox, &files, err));
	TRY(request_simple(files.control_fd, FRAME_SECRETS, strlist_codec, &secrets, err));
	status = files_write(files.control_fd, path, bytes, size, err);
	/* The error may quote the target of a symbolic link. */
	if (status < 0)
		mask_error(&secrets, err);
	return status;
}

/* A temporarily started sandbox knows only the secrets in the caller's environment. */
static int mask_by_digests(const struct vitro_sandbox *sandbox, json_t *changes,
			   struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
	for (size_t i = 0; i < startup.digest_count; i++) {
		const struct secret_digest *digest = &startup.digests[i];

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
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_JSON json_t *changes = NULL;
	FILE_ACCESS(files);

	TRY(file_access_begin(sandbox, &files, err));
	TRY(request_simple(files.control_fd, FRAME_SECRETS, strlist_codec, &secrets, err));
	/* A sandbox of another protocol was started just now, and has no workload. */
	if (sandbox->record.protocol != PROTOCOL_VERSION)
		TRY(files_complete_baseline(files.control_fd, sandbox->dir, err));
	TRY(files_diff(files.control_fd, sandbox->dir, &secrets, &changes, err));
	if (files.control_fd != sandbox->control_fd && sandbox->record.has_secrets)
		TRY(mask_by_digests(sandbox, changes, err));
	return json_report(take_pointer(&changes), json, err);
}

static void release_loader(struct image_loader *loader)
{
	json_decref(loader->defaults);
}

int sandbox_commit_as(const struct vitro_sandbox *sandbox, const char *image,
		      const struct image_overrides *overrides, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	const struct engine *engine = sandbox->record.engine;
	struct image_overrides completed;
	AUTO_START_SETTINGS struct start_settings startup = { 0 };
	AUTO(release_loader) struct image_loader loader = { 0 };
	struct settings *settings = &startup.config.settings;
	FILE_ACCESS(files);

	TRY(file_access_begin(sandbox, &files, err));
	if (engine->prepare_commit)
		TRY(engine->prepare_commit(engine, sandbox->dir, &loader, err));
	TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
	/* A value from the caller's environment or from a file may be a credential. */
	strlist_release(&settings->env);
	if (strlist_extend(&settings->env, &startup.literal_env) < 0)
		return error_no_memory(err);
	settings->is_login = has_host_files(&startup.config);
	if (overrides) {
		completed = *overrides;
		completed.is_on_host = settings->is_login;
		overrides = &completed;
	}
	return files_commit(image,
			    &(struct commit_request){ files.control_fd, sandbox->dir, settings,
						      overrides, loader.load ? &loader : NULL,
						      startup.config.rootfs && !loader.load },
			    err);
}

int vitro_sandbox_commit(const struct vitro_sandbox *sandbox, const char *image,
			 struct vitro_error *err)
{
	return sandbox_commit_as(sandbox, image, NULL, err);
}
