#include "engine/docker/supervisor_volume.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "engine/docker/container_record.h"
#include "engine/docker/memory_tar.h"
#include "fs/path.h"
#include "host/init_binary.h"
#include "host/scratch.h"
#include "proto/launch.h"
#include "json/members.h"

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

static int mount_volume(const struct dialect *dialect, const struct engine_cache *cache,
			const char *volume, const char *target, bool is_writable,
			struct strlist *line)
{
	if (!dialect->has_volume_options)
		return strlist_take(line, format_text("--volume=%s:%s:%s", volume, target,
						      is_writable ? "rw" : "ro"));
	return strlist_take(line, format_text("--mount=type=volume,source=%s,target=%s,"
					      "volume-label=%s%s",
					      volume, target, cache->label,
					      is_writable ? "" : ",readonly"));
}

int supervisor_volume_mount(const struct dialect *dialect, const struct engine_cache *cache,
			    const char *target, bool is_writable, struct strlist *line)
{
	return mount_volume(dialect, cache, supervisor_volume_name().text, target, is_writable,
			    line);
}

/* One copy of the supervisor into a volume. */
struct installation {
	const char *volume;
	const char *image;	/* any image that the engine has */
	const char *scratch_id; /* also names the temporary container */
	const char *link; /* for an upgrade, the link that selects this copy; otherwise NULL */
};

/*
 * Other processes may be running or installing the supervisor in this volume. The file therefore
 * gets a unique name, and symbolic links to it are created afterwards. Only a volume's original
 * supervisor has a plain id as its name.
 */
static int pack(struct memory_tar *archive, const char *link, struct vitro_error *err)
{
	char id[ID_DIGITS + 1];
	AUTO_FREE char *name = NULL;

	if (random_id(id) < 0)
		return error_from_errno(err, "cannot get random bytes");
	name = format_text("%s%s", link ? "upgrade-" : "", id);
	if (!name)
		return error_no_memory(err);
	TRY(memory_tar_open(archive, err));
	TRY(memory_tar_add_supervisor(archive, name, err));
	if (link)
		TRY(memory_tar_add(archive, link, S_IFLNK, name, 0, err));
	TRY(memory_tar_add(archive, INIT_NAME, S_IFLNK, name, 0, err));
	return memory_tar_finish(archive, err);
}

static int create_installer(const struct client *client, const struct engine_cache *cache,
			    const struct installation *job, const char *name,
			    struct vitro_error *err)
{
	AUTO_FREE char *target = format_text("/%s", job->scratch_id);
	AUTO_STRLIST struct strlist rest = { 0 };
	AUTO_CALL struct client_call call = {
		WORDS("create", "--name", name, "--label", cache->label, "--pull=never",
		      "--network=none", "--entrypoint=/never-started",
		      client->dialect->platform_flag),
		.operands = &rest,
	};

	if (!target || mount_volume(client->dialect, cache, job->volume, target, true, &rest) < 0 ||
	    strlist_add(&rest, job->image) < 0)
		return error_no_memory(err);
	return client_call(client, &call, err);
}

/* An engine copies only into containers, but they need not have been started. */
static int copy_in(const struct client *client, const struct engine_cache *cache,
		   const struct installation *job, struct vitro_error *err)
{
	AUTO_FREE char *name = format_text(INSTALLER_PREFIX "%s", job->scratch_id);
	AUTO_FREE char *destination =
		format_text(INSTALLER_PREFIX "%s:/%s", job->scratch_id, job->scratch_id);
	AUTO_MEMORY_TAR struct memory_tar archive = MEMORY_TAR_INIT;
	AUTO_CALL struct client_call copy = { WORDS("cp", "-", destination),
					      .input_file = &archive.fd,
					      .scratch_id = job->scratch_id };
	int status;

	if (!name || !destination)
		return error_no_memory(err);
	TRY(pack(&archive, job->link, err));
	TRY(create_installer(client, cache, job, name, err));
	status = client_call(client, &copy, err);
	/* Two processes that replace the symbolic link at once can make each other fail. */
	if (status < 0)
		status = client_call(client, &copy, err);
	client_do(client, WORDS("rm", "--volumes", name), NULL);
	return status;
}

static int install(const struct client *client, const struct engine_cache *cache, const char *image,
		   const char *sandbox_id, struct vitro_error *err)
{
	const struct volume_name name = supervisor_volume_name();
	const struct installation job = { .volume = name.text,
					  .image = image,
					  .scratch_id = sandbox_id };

	/*
	 * Podman fails if another process has just created the volume. Any other failure shows in
	 * the next step.
	 */
	client_do(client, WORDS("volume", "create", "--label", cache->label, name.text), NULL);
	return copy_in(client, cache, &job, err);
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

static const char *volume_at(const json_t *container, const char *directory)
{
	const json_t *mounts = json_object_get(container, "Mounts");

	for (size_t i = 0; i < json_array_size(mounts); i++)
		if (member_equals(json_array_get(mounts, i), "Destination", directory))
			return text_at(json_array_get(mounts, i), "Name");
	return "";
}

int supervisor_volume_upgrade(const struct client *client, const char *image,
			      const char *sandbox_id, struct vitro_error *err)
{
	const struct supervisor_directory directory = supervisor_directory(sandbox_id);
	const struct container_name name = container_name(sandbox_id);
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	struct scratch scratch = SCRATCH_INIT;
	struct installation job = { .image = image,
				    .scratch_id = scratch.id,
				    .link = path_last_name(directory.text) };
	json_auto_t *container = NULL;
	int status = client_inspect(client, "container", name.text, &container, err);

	if (status < 0)
		return status == VITRO_E_NO_SUCH_SANDBOX ? 0 : status;
	job.volume = volume_at(container, directory.text);
	if (!starts_with(job.volume, VOLUME_PREFIX))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the container %s lacks the volume of vitro's supervisor",
				 name.text);
	TRY(engine_cache_open(&cache, client->dialect->name, err));
	status = scratch_create(&scratch, err);
	if (status == 0)
		status = copy_in(client, &cache, &job, err);
	scratch_release(&scratch);
	scratch_sweep(NULL);
	return status;
}
