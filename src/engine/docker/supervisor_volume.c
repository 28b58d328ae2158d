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
	const void *program = init_image(&size);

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

int supervisor_volume_mount(const struct dialect *dialect, const struct notes *notes,
			    const char *target, bool is_writable, struct strlist *line)
{
	const struct volume_name name = supervisor_volume_name();

	if (!dialect->has_volume_options)
		return strlist_take(line, format_text("--volume=%s:%s:%s", name.text, target,
						      is_writable ? "rw" : "ro"));
	return strlist_take(line, format_text("--mount=type=volume,source=%s,target=%s,"
					      "volume-label=%s%s",
					      name.text, target, notes->label,
					      is_writable ? "" : ",readonly"));
}

/*
 * Other processes may be running or installing the supervisor in this volume. The file therefore
 * gets a unique name, and a symbolic link to it is created afterwards.
 */
static int pack(struct parcel *parcel, struct vitro_error *err)
{
	char name[ID_DIGITS + 1];

	if (random_id(name) < 0)
		return error_from_errno(err, "cannot get random bytes");
	TRY(parcel_open(parcel, err));
	TRY(parcel_add_supervisor(parcel, name, err));
	TRY(parcel_add(parcel, INIT_NAME, S_IFLNK, name, 0, err));
	return parcel_finish(parcel, err);
}

static int create_installer(const struct client *client, const struct notes *notes,
			    const char *image, const char *name, const char *target,
			    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist rest = { 0 };
	AUTO_CALL struct call call = {
		WORDS("create", "--name", name, "--label", notes->label, "--pull=never",
		      "--network=none", "--entrypoint=/never-started",
		      client->dialect->platform_flag),
		.operands = &rest,
	};

	if (supervisor_volume_mount(client->dialect, notes, target, true, &rest) < 0 ||
	    strlist_add(&rest, image) < 0)
		return error_no_memory(err);
	return client_call(client, &call, err);
}

/* An engine copies only into containers, but they need not have been started. */
static int install(const struct client *client, const struct notes *notes, const char *image,
		   const char *sandbox_id, struct vitro_error *err)
{
	AUTO_FREE char *name = format_text(INSTALLER_PREFIX "%s", sandbox_id);
	AUTO_FREE char *target = format_text("/%s", sandbox_id);
	AUTO_FREE char *destination = format_text(INSTALLER_PREFIX "%s:/%s", sandbox_id, sandbox_id);
	AUTO_PARCEL struct parcel parcel = PARCEL_INIT;
	AUTO_CALL struct call copy = { WORDS("cp", "-", destination), .input_file = &parcel.fd,
				       .scratch_id = sandbox_id };
	int status;

	if (!name || !target || !destination)
		return error_no_memory(err);
	TRY(pack(&parcel, err));
	/*
	 * Podman fails if another process has just created the volume. Any other failure shows in
	 * the next step.
	 */
	client_do(client,
		  WORDS("volume", "create", "--label", notes->label, supervisor_volume_name().text),
		  NULL);
	TRY(create_installer(client, notes, image, name, target, err));
	status = client_call(client, &copy, err);
	/* Two processes that replace the symbolic link at once can make each other fail. */
	if (status < 0)
		status = client_call(client, &copy, err);
	client_do(client, WORDS("rm", "--volumes", name), NULL);
	return status;
}

int supervisor_volume_provide(const struct client *client, const struct notes *notes,
			      const char *image, const char *sandbox_id, struct vitro_error *err)
{
	const struct volume_name name = supervisor_volume_name();
	AUTO_BUFFER struct buffer entry = { 0 };
	int status;

	if (notes_recall(notes, name.text, &entry))
		return 0;
	status = client_do(client, WORDS("volume", "inspect", name.text), err);
	TRY(status == VITRO_E_NO_SUCH_SANDBOX ? install(client, notes, image, sandbox_id, err)
					      : status);
	notes_keep(notes, name.text, "");
	return 0;
}

int supervisor_volume_repair(const struct client *client, const struct notes *notes,
			     const char *image, const char *sandbox_id, struct vitro_error *err)
{
	const struct volume_name name = supervisor_volume_name();
	json_auto_t *volume = NULL;

	/* The failed launch made Podman recreate the volume without a label. */
	if (client_inspect(client, "volume", name.text, &volume, NULL) == 0 &&
	    !json_object_get(json_object_get(volume, "Labels"), OWNER_LABEL))
		client_do(client, WORDS("volume", "rm", name.text), NULL);
	return install(client, notes, image, sandbox_id, err);
}
