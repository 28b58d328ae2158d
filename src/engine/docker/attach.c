#include "engine/docker/attach.h"

#include <stdio.h>
#include <strings.h>

#include "engine/docker/cache.h"
#include "engine/docker/client.h"
#include "engine/docker/inspect.h"
#include "engine/docker/launch.h"
#include "engine/docker/memory_tar.h"
#include "fs/path.h"
#include "json/members.h"

/*
 * The engines accept an ID prefix of any length, so a short name could match by accident. Docker
 * puts a slash before a name.
 */
static bool matches_reference(const json_t *inspect, const char *reference)
{
	const char *name = string_at(inspect, "Name");

	return strlen(reference) >= ID_PREFIX_DIGITS ||
	       (name && strcmp(path_last_name(name), path_last_name(reference)) == 0);
}

static int find_running(const struct client *client, const char *name, json_t **inspect,
			struct vitro_error *err)
{
	const int status = client_inspect(client, "container", name, inspect, err);
	const char *state;

	if (status == VITRO_E_NO_SUCH_SANDBOX ||
	    (status >= 0 && !matches_reference(*inspect, name)))
		return error_set(err, VITRO_E_NO_SUCH_SANDBOX,
				 "there is no sandbox '%s', and %s has no such container", name,
				 client->dialect->name);
	TRY(status);
	state = text_at(*inspect, "State.Status");
	if (strcmp(state, "running") != 0)
		return with_hint(
			error_set(err, VITRO_E_NOT_RUNNING, "the container %s is %s", name, state),
			err,
			"start it first; vitro does not start containers that it did not create");
	return 0;
}

/*
 * Lists the directories where `cp` works. An engine writes a file that is meant for a tmpfs
 * underneath that tmpfs.
 */
static int list_writable_directories(const json_t *inspect, struct strlist *directories)
{
	const json_t *mounts = json_object_get(inspect, "Mounts");

	if (!json_is_true(
		    json_object_get(json_object_get(inspect, "HostConfig"), "ReadonlyRootfs")))
		TRY(strlist_add(directories, "/"));
	for (size_t i = 0; i < json_array_size(mounts); i++) {
		const json_t *mount = json_array_get(mounts, i);
		const char *type = string_at(mount, "Type");
		const char *path = string_at(mount, "Destination");

		if (type && path && strcmp(type, "volume") == 0 && is_true_at(mount, "RW"))
			TRY(strlist_add(directories, path));
	}
	return 0;
}

static int copy_supervisor(const struct client *client, const json_t *inspect,
			   const char *container, struct plan *plan, struct vitro_error *err)
{
	struct vitro_error why = { .message =
					   "its root is read-only, and it has no writable volume" };
	AUTO_FREE char *name = format_text("." INIT_NAME "-%.16s", plan->id);
	AUTO_STRLIST struct strlist directories = { 0 };
	AUTO_MEMORY_TAR struct memory_tar archive = MEMORY_TAR_INIT;

	if (!name || list_writable_directories(inspect, &directories) < 0)
		return error_no_memory(err);
	TRY(memory_tar_open(&archive, err));
	TRY(memory_tar_add_supervisor(&archive, name, err));
	TRY(memory_tar_finish(&archive, err));
	for (size_t i = 0; i < directories.count; i++) {
		AUTO_FREE char *destination =
			format_text("%s:%s", inspect_id(inspect).hex, directories.items[i]);
		AUTO_CALL struct client_call call = { WORDS("cp", "-", destination),
						      .input_file = &archive.fd,
						      .scratch_id = plan->id };

		if (!destination)
			return error_no_memory(err);
		if (client_call(client, &call, &why) < 0)
			continue;
		plan->container.mounts.own_binary = path_clean(directories.items[i], name);
		return plan->container.mounts.own_binary ? 0 : error_no_memory(err);
	}
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "vitro's supervisor cannot be placed in the container %s: %.700s",
			  container, why.message),
		err,
		"the supervisor stops commands when their caller exits; give the "
		"container a volume, or use `%s exec`",
		client->dialect->name);
}

static int read_settings(const json_t *inspect, struct settings *settings, struct vitro_error *err)
{
	AUTO_IMAGE struct image defaults = { 0 };

	TRY(inspect_defaults(inspect, &defaults, err));
	settings->user = take_pointer(&defaults.user);
	settings->workdir = path_clean("/", defaults.workdir ? defaults.workdir : "/");
	if (!settings->workdir || strlist_extend(&settings->env, &defaults.env) < 0)
		return error_no_memory(err);
	return 0;
}

/*
 * If root lacks these capabilities, the supervisor runs as the container's user and cannot run
 * commands as any other.
 */
static bool root_can_switch_user(const json_t *inspect)
{
	static const char *const needed[] = { "ALL", "KILL", "SETUID", "SETGID" };
	const json_t *dropped = json_object_get(json_object_get(inspect, "HostConfig"), "CapDrop");

	for (size_t i = 0; i < json_array_size(dropped); i++) {
		const char *name = json_string_value(json_array_get(dropped, i));

		for (size_t j = 0; j < ARRAY_SIZE(needed) && name; j++)
			if (strcasecmp(name + (strncasecmp(name, "CAP_", 4) == 0 ? 4 : 0),
				       needed[j]) == 0)
				return false;
	}
	return true;
}

static void read_identity(const json_t *inspect, struct attached_container *attached)
{
	snprintf(attached->id, sizeof(attached->id), "%s", inspect_id(inspect).hex);
	snprintf(attached->started, sizeof(attached->started), "%s",
		 text_at(inspect, "State.StartedAt"));
	snprintf(attached->image, sizeof(attached->image), "%s", text_at(inspect, "Config.Image"));
}

int container_plan_attach(const struct engine *engine, const char *container,
			  struct attached_container *attached, struct plan *plan,
			  struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { 0 };
	struct strlist *line = &plan->container.attach;
	json_auto_t *inspect = NULL;

	if (!container[0])
		return error_set(err, VITRO_E_USAGE, "no container is given");
	TRY(client_open(&client, engine->name, err));
	TRY(find_running(&client, container, &inspect, err));
	/* A second supervisor there would run programs outside the first one's rules. */
	if (json_c_string(json_object_get(member(inspect, "Config.Labels"), OWNER_LABEL)) &&
	    strncmp(text_at(inspect, "Config.Hostname"), HOSTNAME, sizeof(HOSTNAME)) == 0)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "the container %s is already a vitro sandbox",
					   container),
				 err, "use the name that `vitro ls` gives it");
	read_identity(inspect, attached);
	TRY(read_settings(inspect, &plan->settings, err));
	TRY(copy_supervisor(&client, inspect, container, plan, err));
	if (client_line(&client,
			WORDS("exec", "--user=0:0", "--workdir=/", attached->id,
			      plan->container.mounts.own_binary, "unlink-self"),
			&plan->container.kill) < 0 ||
	    client_line(&client, WORDS("exec", "--interactive", "--workdir=/"), line) < 0 ||
	    (root_can_switch_user(inspect) && strlist_add(line, "--user=0:0") < 0) ||
	    strlist_add_all(line, client.dialect->attach_flags) < 0 ||
	    strlist_add_all(line,
			    WORDS(attached->id, plan->container.mounts.own_binary, "attached")) < 0)
		return error_no_memory(err);
	return container_pass_environment(&plan->container, err);
}

int container_check_attached(const struct engine *engine, const struct attached_container *attached,
			     struct vitro_error *err)
{
	AUTO_CLIENT struct client client = { .fail_fast = true };
	json_auto_t *inspect = NULL;
	struct attached_container now;

	TRY(client_open(&client, engine->name, err));
	TRY(find_running(&client, attached->id, &inspect, err));
	read_identity(inspect, &now);
	if (strcmp(now.started, attached->started) != 0)
		return with_hint(error_set(err, VITRO_E_STALE_IDENTITY,
					   "the container %.12s was restarted", attached->id),
				 err, "attach to it again to use its current run");
	return 0;
}
