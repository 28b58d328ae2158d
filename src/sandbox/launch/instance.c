#include "sandbox/launch/instance.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "fs/path.h"
#include "sandbox/files/files.h"
#include "sandbox/launch/network.h"

/* Maps a descriptor's number in the keeper to its index in `struct keeper_fds`. */
#define SLOT(fd) ((fd)-FD_DOOR)

/* One launch for each failure that an engine can recover from, and one to succeed. */
#define MAX_LAUNCHES 4

struct keeper_fds {
	int *fds;
	size_t count;
};

/*
 * The address goes through the directory's descriptor, because a socket's path is limited to 107
 * bytes.
 */
static struct sockaddr_un door_address(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" DOOR_FILE, path_of_fd(dir).text);
	return address;
}

int door_connect(int dir)
{
	const struct sockaddr_un address = door_address(dir);
	AUTO_CLOSE int door = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (door < 0 || TEMP_FAILURE_RETRY(connect(door, (const struct sockaddr *)&address,
						   sizeof(address))) < 0)
		return -1;
	return take_fd(&door);
}

bool door_is_open(int door)
{
	return door >= 0 && wait_for_fd(door, POLLRDHUP, 0) < 0;
}

static int make_door(struct instance *instance, bool long_lived, int dir, int *remote_end)
{
	const struct sockaddr_un address = door_address(dir);

	if (!long_lived)
		return make_socket_pair(SOCK_SEQPACKET, &instance->door, remote_end);
	unlinkat(dir, DOOR_FILE, 0);
	TRY(*remote_end = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
	TRY(bind(*remote_end, (const struct sockaddr *)&address, sizeof(address)));
	TRY(listen(*remote_end, SOMAXCONN));
	return instance->door = door_connect(dir);
}

static int listen_on_port(struct port *port, int *listener, struct vitro_error *err)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_port = htons((uint16_t)port->host),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
	socklen_t size = sizeof(address);
	const int on = 1;

	*listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*listener >= 0 &&
	    setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
	    bind(*listener, (struct sockaddr *)&address, size) == 0 &&
	    listen(*listener, SOMAXCONN) == 0 &&
	    getsockname(*listener, (struct sockaddr *)&address, &size) == 0) {
		port->host = ntohs(address.sin_port);
		return 0;
	}
	return with_hint(
		errno == EADDRINUSE
			? error_set(err, VITRO_E_PORT_IN_USE, "port %u is in use", port->host)
			: error_from_errno(err, "cannot listen on port %u", port->host),
		err, "choose another, or let -p 0:%u pick a free one", port->sandbox);
}

static int publish_ports(struct instance *instance, const struct blueprint *blueprint,
			 struct plan *plan, int *listeners, struct vitro_error *err)
{
	for (size_t i = 0; i < blueprint->port_count; i++) {
		struct port *port = ARRAY_ADD(instance->ports, instance->port_count);
		uint32_t *inside = ARRAY_ADD(plan->ports, plan->port_count);

		if (!port || !inside)
			return error_no_memory(err);
		*port = blueprint->ports[i];
		*inside = port->sandbox;
		TRY(listen_on_port(port, &listeners[i], err));
	}
	return 0;
}

static void close_keeper_fds(struct keeper_fds *inherited)
{
	if (!inherited->fds)
		return;
	close_fd(&inherited->fds[SLOT(FD_DOOR)]);
	close_fds(&inherited->fds[SLOT(FD_LOG_STDOUT)], inherited->count - SLOT(FD_LOG_STDOUT));
	free(inherited->fds);
}

static int start_keeper(struct instance *instance, const struct blueprint *blueprint,
			const struct scratch *site, struct plan *plan, struct vitro_error *err)
{
	AUTO(close_keeper_fds) struct keeper_fds inherited = { .count = SLOT(FD_FIRST_PORT) };
	int *fds;

	inherited.count += plan->takes_commands ? blueprint->port_count : 0;
	fds = inherited.fds = calloc(inherited.count, sizeof(*fds));
	if (!fds)
		return error_no_memory(err);
	memset(fds, -1, inherited.count * sizeof(*fds));
	fds[SLOT(FD_STATE)] = site->dir;
	fds[SLOT(FD_LEASE)] = site->lease;
	fds[SLOT(FD_SCRATCH)] = site->parent;
	if (make_door(instance, plan->settings.long_lived, site->dir, &fds[SLOT(FD_DOOR)]) < 0)
		return error_from_errno(err, "cannot make the sandbox's socket");
	for (int i = 0; i < 2 && plan->has_main; i++)
		if (make_pipe(&fds[SLOT(FD_LOG_STDOUT) + i], &instance->logs[i]) < 0)
			return error_from_errno(err, "cannot make a pipe");
	if (plan->takes_commands)
		TRY(publish_ports(instance, blueprint, plan, &fds[SLOT(FD_FIRST_PORT)], err));
	return helper_start(&instance->keeper, instance->engine->role, fds, inherited.count, err);
}

static void release_plan(struct plan *plan)
{
	wire_free(plan_codec, plan);
}

static int check_enforcement(const struct instance *instance, struct vitro_error *err)
{
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++)
		if (instance->launched.limits[i].asked &&
		    instance->launched.limits[i].enforcer == BY_NONE)
			return error_set(err, VITRO_E_REFUSED,
					 "the %s engine cannot enforce a %s limit here",
					 instance->engine->name, limit_name(i));
	return 0;
}

static int await_launch(struct instance *instance, struct vitro_error *err)
{
	return request_answer(&instance->keeper.tether, launched_codec, &instance->launched, NEVER,
			      err);
}

static int check_engine_options(const struct engine *engine, const struct recipe *recipe,
		     struct vitro_error *err)
{
	const struct cluster *cluster = &recipe->blueprint.cluster;

	if (engine->is_cluster && recipe->wants_program && recipe->argv.count == 0)
		return with_hint(
			error_set(
				err, VITRO_E_USAGE,
				"no program was given, and %s cannot read an image's Entrypoint and Cmd",
				engine->name),
			err, "name one, as in: vitro run -- echo hello");
	if (!engine->is_cluster &&
	    (cluster->context || cluster->namespace || cluster->node_selectors.count > 0))
		return with_hint(
			error_set(err, VITRO_E_USAGE,
				  "--context, --namespace and --node-selector are for a cluster"),
			err, "add --engine kubernetes");
	return 0;
}

static int launch_in_cluster(struct instance *instance, struct blueprint *blueprint,
			     const struct fetching *fetching, const struct scratch *site,
			     struct plan *plan, struct vitro_error *err)
{
	struct launched *launched = &instance->launched;
	const struct launch launch = { blueprint, fetching, site, plan, &instance->keeper.tether,
				       launched };

	TRY(instance->engine->launch(&launch, err));
	if (launched->workdir[0] == '/')
		TRY(set_text(&blueprint->settings.workdir, launched->workdir, err));
	return check_enforcement(instance, err);
}

static int launch_once(struct instance *instance, struct recipe *recipe,
		       const struct fetching *fetching, const struct scratch *site,
		       bool takes_commands, struct vitro_error *err)
{
	AUTO(release_plan) struct plan plan = { .takes_commands = takes_commands };
	struct blueprint *blueprint = &recipe->blueprint;
	const struct engine *engine = instance->engine;
	AUTO_IMAGE struct image image = { 0 };
	struct vitro_error image_error;
	int confirmed = 0;

	TRY(set_text(&blueprint->engine, engine->name, err));
	TRY(engine->find_image(blueprint, fetching, site->dir, &image, err));
	TRY(check_engine_options(engine, recipe, err));
	plan.container.lodging.takes_workdir = engine->is_cluster && !blueprint->settings.workdir;
	TRY(recipe_take_defaults(recipe, &image, err));
	TRY(set_text(&plan.id, site->id, err));
	if (recipe_settings(recipe, &plan.settings) < 0)
		return error_no_memory(err);
	plan.has_main = takes_commands && plan.settings.long_lived && recipe->argv.count > 0;
	if (!takes_commands)
		plan.settings.ttl_ms = 0;
	TRY(network_plan(blueprint, &plan, err));
	TRY(start_keeper(instance, blueprint, site, &plan, err));
	if (engine->is_cluster)
		return launch_in_cluster(instance, blueprint, fetching, site, &plan, err);
	TRY(engine->plan(blueprint, &image, site->dir, instance->keeper.pid, &plan, err));
	TRY(helper_send_plan(&instance->keeper.tether, &plan, err));
	if (engine->assist)
		TRY(engine->assist(&plan, &instance->keeper.tether, err));
	/* From here this process would only wait, so it is a good time to sweep. */
	scratch_sweep_in_background();
	if (engine->custodian && !plan.settings.has_run)
		confirmed = engine->custodian->confirm_image(engine, site->dir, &image_error);
	/*
	 * Wait even if the image check failed: a container cannot be removed while it is being
	 * created.
	 */
	TRY(await_launch(instance, err));
	if (confirmed < 0) {
		error_copy(err, &image_error);
		return confirmed;
	}
	if (engine->custodian && is_kept(&plan.settings) && takes_commands)
		instance->launched.pid = engine->custodian->find_pid(engine, site->id);
	return check_enforcement(instance, err);
}

/*
 * If a one-shot sandbox's keeper had started, it has removed the state directory, so a retry needs
 * a new one.
 */
static int renew_site(struct scratch *site, struct vitro_error *err)
{
	if (site->parent < 0 || faccessat(site->parent, site->id, F_OK, 0) == 0)
		return 0;
	scratch_release(site);
	return scratch_create(site, err);
}

/* On failure, nothing of the instance remains and the start settings are unchanged. */
static int launch_on(struct instance *instance, struct recipe *recipe,
		     const struct fetching *fetching, struct scratch *site, bool takes_commands,
		     struct vitro_error *err)
{
	const struct custodian *custodian = instance->engine->custodian;
	const bool is_first = !recipe->blueprint.settings.has_run;
	struct vitro_error failure = { 0 };

	for (int tries = 1;; tries++) {
		AUTO_RECIPE struct recipe saved = { 0 };
		struct recipe used;

		if (recipe_copy(&saved, recipe) < 0)
			return error_no_memory(err);
		if (launch_once(instance, recipe, fetching, site, takes_commands, &failure) == 0)
			return 0;
		instance_end(instance);
		used = *recipe;
		*recipe = saved;
		saved = used;
		if (!custodian ||
		    !custodian->mend(instance->engine, fetching, site, is_first, &failure) ||
		    tries == MAX_LAUNCHES)
			break;
		TRY(renew_site(site, err));
	}
	error_copy(err, &failure);
	return failure.code;
}

/* Tries each isolated engine in turn. If none is available, the error lists every failure. */
static int launch_on_any(struct instance *instance, struct recipe *recipe,
			 const struct fetching *fetching, struct scratch *site,
			 struct vitro_error *err)
{
	struct fetching quick = *fetching;
	struct vitro_error all = { 0 };
	const struct engine *engine;

	quick.is_hurried = true;
	for (size_t i = 0; (engine = engine_at(i)) && engine->is_isolated; i++) {
		struct vitro_error one;
		int status;

		instance->engine = engine;
		status = launch_on(instance, recipe, &quick, site, true, &one);
		if (status != VITRO_E_ENGINE_UNAVAILABLE) {
			if (status < 0)
				error_copy(err, &one);
			return status;
		}
		snprintf(all.message + strlen(all.message),
			 sizeof(all.message) - strlen(all.message), "%s%s: %.300s", i ? "; " : "",
			 engine->name, one.message);
		if (!all.hint[0])
			error_hint(&all, "%s", one.hint);
	}
	return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "no engine works here (%s)",
				   all.message),
			 err, "%s", all.hint[0] ? all.hint : "run `vitro doctor`");
}

int instance_launch(struct instance *instance, struct recipe *recipe,
		    const struct fetching *fetching, struct scratch *site, bool takes_commands,
		    struct vitro_error *err)
{
	TRY(engine_find(recipe->blueprint.engine, &instance->engine, err));
	if (!instance->engine)
		return launch_on_any(instance, recipe, fetching, site, err);
	return launch_on(instance, recipe, fetching, site, takes_commands, err);
}

int instance_attach(struct instance *instance, const char *container, const struct scratch *site,
		    struct stranger *stranger, struct vitro_error *err)
{
	AUTO(release_plan) struct plan plan = { .takes_commands = true };
	const struct engine *engine = instance->engine;
	int status;

	TRY(set_text(&plan.id, site->id, err));
	TRY(start_keeper(instance, &(struct blueprint){ 0 }, site, &plan, err));
	TRY(engine->custodian->plan_visit(engine, container, stranger, &plan, err));
	TRY(helper_send_plan(&instance->keeper.tether, &plan, err));
	status = await_launch(instance, err);
	/*
	 * The engine identifies a container by id alone, so a restart since we inspected it can be
	 * detected only now.
	 */
	TRY(engine->custodian->check_stranger(engine, stranger, err));
	return status;
}

int instance_seed(const struct instance *instance, const struct vitro_spec *spec,
		  struct vitro_error *err)
{
	for (size_t i = 0; i < spec->copy_count; i++) {
		const struct copy *copy = &spec->copies[i];

		TRY(copy->is_stored ? files_seed_stored(instance->door, copy->from, copy->file,
							copy->to, err)
				    : files_seed(instance->door, copy->from, copy->resolved,
						 copy->to, err));
	}
	return 0;
}

void instance_commit(struct instance *instance)
{
	/*
	 * This does not allocate, so a failure means that the main program and the sandbox have
	 * already ended.
	 */
	frame_send_number(instance->keeper.tether.control, FRAME_COMMIT, 0);
}

void instance_end(struct instance *instance)
{
	close_fds(instance->logs, ARRAY_SIZE(instance->logs));
	helper_finish(&instance->keeper);
	close_fd(&instance->door);
	free(take_pointer(&instance->ports));
	instance->port_count = 0;
}
