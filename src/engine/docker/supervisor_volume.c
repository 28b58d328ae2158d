#include "engine/docker/supervisor_volume.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "engine/docker/memory_tar.h"
#include "host/init_binary.h"
#include "host/scratch.h"
#include "proto/launch.h"

struct volume_name supervisor_volume_name(void)
{
	struct volume_name name;
	size_t size;
	const void *program = init_binary(&size);

	snprintf(name.text, sizeof(name.text), VOLUME_PREFIX "%016" PRIx64,
		 name_hash(0, program, size));
	return name;
}

struct supervisor_directory supervisor_directory(const char *sandbox_id)
{
	struct supervisor_directory directory;

	snprintf(directory.text, sizeof(directory.text), SUPERVISOR_DIRECTORY_FORMAT, sandbox_id);
	return directory;
}

int supervisor_volume_mount(const struct dialect *dialect, const struct engine_cache *cache,
			    const char *target, bool is_writable, struct strlist *line)
{
	const struct volume_name name = supervisor_volume_name();

	if (!dialect->has_volume_options)
		return strlist_take(line, format_text("--volume=%s:%s:%s", name.text, target,
						      is_writable ? "rw" : "ro"));
	return strlist_take(line, format_text("--mount=type=volume,source=%s,target=%s,"
					      "volume-label=%s%s",
					      name.text, target, cache->label,
					      is_writable ? "" : ",readonly"));
}

/*
 * Other processes may be running or installing the supervisor in this volume. The file therefore
 * gets a unique name, and a symbolic link to it is created afterwards.
 */
static int pack(struct memory_tar *archive, struct vitro_error *err)
{
	char name[ID_DIGITS + 1];

	if (random_id(name) < 0)
		return error_from_errno(err, "cannot get random bytes");
	TRY(memory_tar_open(archive, err));
	TRY(memory_tar_add_supervisor(archive, name, err));
	TRY(memory_tar_add(archive, INIT_NAME, S_IFLNK, name, 0, err));
	return memory_tar_finish(archive, err);
}

static int create_installer(const struct client *client, const struct engine_cache *cache,
			    const char *image, const char *name, const char *target,
			    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist rest = { 0 };
	AUTO_CALL struct call call = {
		WORDS("create", "--name", name, "--label", cache->label, "--pull=never",
		      "--network=none", "--entrypoint=/never-started",
		      client->dialect->platform_flag),
		.operands = &rest,
	};

	if (supervisor_volume_mount(client->dialect, cache, target, true, &rest) < 0 ||
	    strlist_add(&rest, image) < 0)
		return error_no_memory(err);
	return client_call(client, &call, err);
}

/* An engine copies only into containers, but they need not have been started. */
static int install(const struct client *client, const struct engine_cache *cache, const char *image,
		   const char *sandbox_id, struct vitro_error *err)
{
	AUTO_FREE char *name = format_text(INSTALLER_PREFIX "%s", sandbox_id);
	AUTO_FREE char *target = format_text("/%s", sandbox_id);
	AUTO_FREE char *destination =
		format_text(INSTALLER_PREFIX "%s:/%s", sandbox_id, sandbox_id);
	AUTO_MEMORY_TAR struct memory_tar archive = MEMORY_TAR_INIT;
	AUTO_CALL struct call copy = { WORDS("cp", "-", destination), .input_file = &archive.fd,
				       .scratch_id = sandbox_id };
	int status;

	if (!name || !target || !destination)
		return error_no_memory(err);
	TRY(pack(&archive, err));
	/*
	 * Podman fails if another process has just created the volume. Any other failure shows in
	 * the next step.
	 */
	client_do(client,
		  WORDS("volume", "create", "--label", cache->label, supervisor_volume_name().text),
		  NULL);
	TRY(create_installer(client, cache, image, name, target, err));
	status = client_call(client, &copy, err);
	/* Two processes that replace the symbolic link at once can make each other fail. */
	if (status < 0)
		status = client_call(client, &copy, err);
	client_do(client, WORDS("rm", "--volumes", name), NULL);
	return status;
}

int supervisor_volume_ensure(const struct client *client, const struct engine_cache *cache,
			     const char *image, const char *sandbox_id, struct vitro_error *err)
{
	const struct volume_name name = supervisor_volume_name();
	AUTO_BUFFER struct buffer entry = { 0 };
	int status;

	if (engine_cache_get(cache, name.text, &entry))
		return 0;
	status = client_do(client, WORDS("volume", "inspect", name.text), err);
	TRY(status == VITRO_E_NO_SUCH_SANDBOX ? install(client, cache, image, sandbox_id, err)
					      : status);
	engine_cache_put(cache, name.text, "");
	return 0;
}

int supervisor_volume_repair(const struct client *client, const struct engine_cache *cache,
			     const char *image, const char *sandbox_id, struct vitro_error *err)
{
	const struct volume_name name = supervisor_volume_name();
	json_auto_t *volume = NULL;

	/* The failed launch made Podman recreate the volume without a label. */
	if (client_inspect(client, "volume", name.text, &volume, NULL) == 0 &&
	    !json_object_get(json_object_get(volume, "Labels"), OWNER_LABEL))
		client_do(client, WORDS("volume", "rm", name.text), NULL);
	return install(client, cache, image, sandbox_id, err);
}
