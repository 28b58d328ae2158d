/* Recovers from failed launches, and removes containers and volumes. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "engine/docker/container_record.h"
#include "engine/docker/inspect.h"
#include "engine/docker/launch.h"
#include "engine/docker/supervisor_volume.h"
#include "host/home.h"
#include "json/members.h"

static int remove_container(const struct client *client, const char *name, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist rest = { 0 };
	AUTO_CALL struct client_call call = { WORDS("rm", "--volumes"), .operands = &rest };
	int status;

	if (strlist_add_all(&rest, client->dialect->force_flags) < 0 ||
	    strlist_add(&rest, name) < 0)
		return error_no_memory(err);
	status = client_call(client, &call, err);
	return status == VITRO_E_NO_SUCH_SANDBOX ? 0 : status;
}

int container_discard(const struct engine *engine, const struct scratch *state,
		      struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	struct vitro_error why;

	if (!container_record_exists(dialect_of(engine->name), state->dir))
		return 0;
	if (client_open(&client, engine->name, &why) == 0 &&
	    remove_container(&client, container_name(state->id).text, &why) == 0)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
			  "the sandbox was removed, but its container could not be: %.800s",
			  why.message),
		err, "once %s works, `vitro prune` removes it", engine->name);
}

static int load_record(const struct engine *engine, int dir, struct container_record *record,
		       struct vitro_error *err)
{
	const int found = container_record_load(record, dialect_of(engine->name), dir, err);

	if (found == 0)
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the sandbox's record of its container is missing");
	return found;
}

/* With this record, the next launch creates a container of the same image. */
static int save_image_only(const struct engine *engine, const struct container_record *record,
			   int dir, struct vitro_error *err)
{
	const struct container_record image = { .reference = record->reference,
						.inspect = record->inspect };

	return container_record_save(&image, dialect_of(engine->name), dir, true, err);
}

int container_prepare_fork(const struct engine *engine, int parent_dir, int dir,
			   struct vitro_error *err)
{
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	TRY(load_record(engine, parent_dir, &record, err));
	TRY(share_with_fork(parent_dir, dir, REMOTE_CLIENT_FILE, err));
	return save_image_only(engine, &record, dir, err);
}

int container_reset_files(const struct engine *engine, const struct scratch *state,
			  struct vitro_error *err)
{
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };
	AUTO_CLIENT struct client client = { 0 };

	TRY(load_record(engine, state->dir, &record, err));
	if (!record.has_container)
		return 0;
	TRY(client_open(&client, engine->name, err));
	TRY(remove_container(&client, container_name(state->id).text, err));
	return save_image_only(engine, &record, state->dir, err);
}

static bool recover_first_start(const struct client *client, const struct container_record *record,
				const char *id, struct vitro_error *failure)
{
	json_auto_t *inspect = json_loads(record->inspect, 0, NULL);
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;

	if (record->is_cached && evict_stale_image(client, record))
		return true;
	if (engine_cache_open(&cache, client->dialect->name, NULL) < 0)
		return false;
	if (failure->client_error == CLIENT_ERROR_NO_CPU_QUOTA) {
		engine_cache_put(&cache, NO_CPU_QUOTA_KEY, "");
		return true;
	}
	return failure->client_error == CLIENT_ERROR_NO_SUPERVISOR &&
	       supervisor_volume_repair(client, &cache, inspect_id(inspect).hex, id, failure) == 0;
}

bool container_recover(const struct engine *engine, const struct fetch_options *fetch,
		       const struct scratch *state, bool is_first, struct vitro_error *failure)
{
	const enum client_error client_error = failure->client_error;
	AUTO_CLIENT struct client client = { .fail_fast = fetch->fail_fast };
	AUTO_CONTAINER_RECORD struct container_record record = { 0 };

	/*
	 * Without a container record, either a client call failed and has already been retried, or
	 * a one-shot sandbox started on an outdated image and removed its own directory.
	 */
	if (client_open(&client, engine->name, NULL) < 0 ||
	    container_record_load(&record, client.dialect, state->dir, NULL) != 1)
		return failure->code == VITRO_E_STALE_IDENTITY;
	if (is_first)
		container_record_remove(client.dialect, state->dir);
	if (client_error == CLIENT_ERROR_REMOTE_CLIENT)
		return marker_create(state->dir, REMOTE_CLIENT_FILE) == 0;
	if (client_error == CLIENT_ERROR_NO_DAEMON || client_error == CLIENT_ERROR_NO_PERMISSION)
		return client_do(&client, WORDS("version"), failure) == 0;
	/* The version that owns the volume may have repaired it, which undoes an upgrade. */
	if (record.is_upgraded && failure->code == VITRO_E_ENGINE_UNAVAILABLE &&
	    (client_error == CLIENT_ERROR_OTHER || client_error == CLIENT_ERROR_NO_SUPERVISOR)) {
		record.protocol = 0;
		return container_record_save(&record, client.dialect, state->dir, true, NULL) == 0;
	}
	if (!is_first) {
		if (client_error == CLIENT_ERROR_NO_OBJECT)
			error_hint(failure,
				   "the container was removed outside vitro, or is on another "
				   "daemon; remove the sandbox with `vitro rm`");
		return false;
	}
	if (record.has_container)
		remove_container(&client, container_name(state->id).text, NULL);
	return recover_first_start(&client, &record, state->id, failure);
}

/*
 * A daemon behind a local socket may run in a virtual machine, whose PIDs mean nothing on this
 * host.
 */
static bool is_supervisor(pid_t pid, const char *id)
{
	char path[32], program[64];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	return read_text(AT_FDCWD, path, program, sizeof(program)) > 0 &&
	       starts_with(program, supervisor_directory(id).text);
}

pid_t container_supervisor_pid(const struct engine *engine, const char *id)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	json_auto_t *container = NULL;
	pid_t pid;

	if (client_open(&client, engine->name, NULL) < 0 || client_is_remote(&client, NULL) != 0 ||
	    client_inspect(&client, "container", container_name(id).text, &container, NULL) < 0)
		return 0;
	pid = (pid_t)json_integer_value(member(container, "State.Pid"));
	return is_supervisor(pid, id) ? pid : 0;
}

/*
 * Checks the two locations in the order in which a directory moves, so that a move cannot hide it.
 */
int sandbox_may_exist(const char *id, struct vitro_error *err)
{
	static const char *const parts[] = { SCRATCH_PART, SANDBOXES_PART };

	if (!digest_is_hex(id))
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		AUTO_CLOSE int dir = home_open(parts[i], err);

		TRY(dir);
		if (faccessat(dir, id, F_OK, 0) == 0 || errno != ENOENT)
			return 1;
	}
	return 0;
}

static int prune_containers(const struct client *client, const char *filter,
			    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };
	int count = 0;

	TRY(client_list(client, WORDS("ps", "--all", filter, "--format={{.Names}}"), &names, err));
	for (size_t i = 0; i < names.count; i++) {
		const char *id = container_name_id(names.items[i]);
		const int may_exist = id ? sandbox_may_exist(id, err) : 1;

		TRY(may_exist);
		if (!may_exist)
			TRY(remove_container(client, names.items[i], err));
		count += !may_exist;
	}
	return count;
}

/* The engine refuses to remove a volume that any container uses, even a stopped one. */
static int prune_volumes(const struct client *client, const char *filter, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };
	const struct volume_name current = supervisor_volume_name();
	int count = 0;

	TRY(client_list(client, WORDS("volume", "ls", "--quiet", filter), &names, err));
	for (size_t i = 0; i < names.count; i++)
		count += strcmp(names.items[i], current.text) != 0 &&
			 client_do(client, WORDS("volume", "rm", names.items[i]), NULL) == 0;
	return count;
}

static int prune(const struct engine *engine, bool fail_fast, struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .fail_fast = fail_fast };
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	AUTO_FREE char *filter = NULL;
	int containers, volumes;

	TRY(client_open(&client, engine->name, err));
	TRY(engine_cache_open(&cache, client.dialect->name, err));
	filter = format_text("--filter=label=%s", cache.label);
	if (!filter)
		return error_no_memory(err);
	TRY(containers = prune_containers(&client, filter, err));
	TRY(volumes = prune_volumes(&client, filter, err));
	return containers + volumes;
}

int container_prune(const struct engine *engine, bool is_named, struct vitro_error *err)
{
	const int count = engine_cache_exists(engine->name) ? prune(engine, !is_named, err) : 0;

	return count == VITRO_E_ENGINE_UNAVAILABLE && !is_named ? 0 : count;
}
