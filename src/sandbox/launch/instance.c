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
#include "project/applied.h"
#include "sandbox/files/files.h"
#include "sandbox/launch/network.h"
#include "sandbox/launch/project.h"
#include "sandbox/launch/secret_proxy.h"
#include "sandbox/snapshot/restore.h"

/* Maps a descriptor's number in the keeper to its index in `struct keeper_fds`. */
#define SLOT(fd) ((fd)-FD_CONTROL)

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
static struct sockaddr_un control_address(int dir)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" CONTROL_SOCKET_FILE,
		 path_of_fd(dir).text);
	return address;
}

int control_connect(int dir)
{
	const struct sockaddr_un address = control_address(dir);
	AUTO_CLOSE int control_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (control_fd < 0 ||
	    TEMP_FAILURE_RETRY(
		    connect(control_fd, (const struct sockaddr *)&address, sizeof(address))) < 0)
		return -1;
	return take_fd(&control_fd);
}

bool control_is_open(int control_fd)
{
	return control_fd >= 0 && wait_for_fd(control_fd, POLLRDHUP, 0) < 0;
}

static int make_control_socket(struct instance *instance, bool persistent, int dir, int *remote_end)
{
	const struct sockaddr_un address = control_address(dir);

	if (!persistent)
		return make_socket_pair(SOCK_SEQPACKET, &instance->control_fd, remote_end);
	unlinkat(dir, CONTROL_SOCKET_FILE, 0);
	TRY(*remote_end = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
	TRY(bind(*remote_end, (const struct sockaddr *)&address, sizeof(address)));
	TRY(listen(*remote_end, SOMAXCONN));
	return instance->control_fd = control_connect(dir);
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

static int publish_ports(struct instance *instance, const struct sandbox_config *config,
			 struct plan *plan, int *listeners, struct vitro_error *err)
{
	for (size_t i = 0; i < config->port_count; i++) {
		struct port *port = ARRAY_ADD(instance->ports, instance->port_count);
		uint32_t *inside = ARRAY_ADD(plan->ports, plan->port_count);

		if (!port || !inside)
			return error_no_memory(err);
		*port = config->ports[i];
		*inside = port->sandbox;
		TRY(listen_on_port(port, &listeners[i], err));
	}
	return 0;
}

static void close_keeper_fds(struct keeper_fds *inherited)
{
	if (!inherited->fds)
		return;
	close_fd(&inherited->fds[SLOT(FD_CONTROL)]);
	close_fds(&inherited->fds[SLOT(FD_LOG_STDOUT)], inherited->count - SLOT(FD_LOG_STDOUT));
	free(inherited->fds);
}

static int start_keeper(struct instance *instance, const struct sandbox_config *config,
			const struct scratch *state, struct plan *plan, struct vitro_error *err)
{
	AUTO(close_keeper_fds) struct keeper_fds inherited = { .count = SLOT(FD_FIRST_PORT) };
	int *fds;

	inherited.count += plan->takes_commands ? config->port_count : 0;
	fds = inherited.fds = calloc(inherited.count, sizeof(*fds));
	if (!fds)
		return error_no_memory(err);
	memset(fds, -1, inherited.count * sizeof(*fds));
	fds[SLOT(FD_STATE)] = state->dir;
	fds[SLOT(FD_LEASE)] = state->lease;
	fds[SLOT(FD_SCRATCH)] = state->parent;
	if (make_control_socket(instance, plan->settings.persistent, state->dir,
				&fds[SLOT(FD_CONTROL)]) < 0)
		return error_from_errno(err, "cannot make the sandbox's socket");
	for (int i = 0; i < 2 && plan->has_main; i++)
		if (make_pipe(&fds[SLOT(FD_LOG_STDOUT) + i], &instance->logs[i]) < 0)
			return error_from_errno(err, "cannot make a pipe");
	if (plan->network.bound_hosts.count > 0)
		TRY(secret_proxy_open(&instance->secret_proxy, &fds[SLOT(FD_SECRET_PROXY)],
				      &fds[SLOT(FD_SECRET_PROXY_PROGRAM)], err));
	if (plan->takes_commands)
		TRY(publish_ports(instance, config, plan, &fds[SLOT(FD_FIRST_PORT)], err));
	return helper_start(&instance->keeper, instance->engine->role, fds, inherited.count, err);
}

DEFINE_WIRE_RELEASE(release_plan, struct plan, plan_codec)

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
	return request_answer(&instance->keeper.keeper_conn, launched_codec, &instance->launched,
			      NEVER, err);
}

static int check_engine_options(const struct engine *engine, const struct start_settings *startup,
				struct vitro_error *err)
{
	const struct cluster *cluster = &startup->config.cluster;

	if (engine->has_opaque_images && startup->wants_program && startup->argv.count == 0)
		return with_hint(
			error_set(
				err, VITRO_E_USAGE,
				"no program was given, and %s cannot read an image's Entrypoint and Cmd",
				engine->name),
			err, "name one, as in: vitro run -- echo hello");
	if (startup->bound_secrets.count > 0 && !engine->redirects)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "the %s engine cannot bind a secret to a host",
					   engine->name),
				 err, "use the native engine, Docker or Podman");
	if (!engine->keeps_files && startup->config.project.source &&
	    startup->config.settings.ttl_ms)
		return with_hint(
			error_set(
				err, VITRO_E_REFUSED,
				"--ttl would delete the work on the project: a sandbox's files go with its pod"),
			err, "leave --ttl out, and remove the sandbox after `vitro apply`");
	if (!engine->accepts_placement &&
	    (cluster->context || cluster->namespace || cluster->node_selectors.count > 0))
		return with_hint(
			error_set(err, VITRO_E_USAGE,
				  "--context, --namespace and --node-selector are for a cluster"),
			err, "add --engine kubernetes");
	return 0;
}

static int delegate_launch(struct instance *instance, struct sandbox_config *config,
			   const struct fetch_options *fetch, const struct scratch *state,
			   struct plan *plan, struct vitro_error *err)
{
	struct launched *launched = &instance->launched;
	const struct launch launch = { config,	fetch, state, plan, &instance->keeper.keeper_conn,
				       launched };

	TRY(instance->engine->launch(&launch, err));
	if (launched->workdir[0] == '/')
		TRY(set_text(&config->settings.workdir, launched->workdir, err));
	return check_enforcement(instance, err);
}

static int start_secret_proxy(struct instance *instance, const struct bound_secrets *secrets,
			      struct vitro_error *err)
{
	TRY(secret_proxy_configure(&instance->secret_proxy, secrets, &instance->trust.ca, err));
	request_close(&instance->secret_proxy);
	return trust_install(&instance->trust, instance->control_fd, err);
}

static int launch_once(struct instance *instance, struct start_settings *startup,
		       const struct fetch_options *fetch, const struct scratch *state,
		       bool takes_commands, struct vitro_error *err)
{
	AUTO(release_plan) struct plan plan = { .takes_commands = takes_commands };
	struct sandbox_config *config = &startup->config;
	const struct engine *engine = instance->engine;
	const bool has_secret_proxy = takes_commands && startup->bound_secrets.count > 0;
	AUTO_IMAGE struct image image = { 0 };
	struct vitro_error image_error;
	int confirmed = 0;

	TRY(set_text(&config->engine, engine->name, err));
	TRY(check_engine_options(engine, startup, err));
	TRY(engine->find_image(config, fetch, state->dir, &image, err));
	plan.container.mounts.uses_image_workdir =
		engine->has_opaque_images && !config->settings.workdir;
	TRY(start_settings_apply_image_defaults(startup, &image, err));
	TRY(launch_pin_project(engine, config, &image, fetch, state->dir, err));
	TRY(set_text(&plan.id, state->id, err));
	if (start_settings_for_supervisor(startup, engine->is_isolated, &plan.settings) < 0)
		return error_no_memory(err);
	plan.has_main = takes_commands && plan.settings.persistent && startup->argv.count > 0;
	if (!takes_commands)
		plan.settings.ttl_ms = 0;
	TRY(network_plan(engine, config, &plan, err));
	if (has_secret_proxy && (secret_proxy_plan(&startup->bound_secrets, &plan) < 0 ||
				 trust_set_variables(&instance->trust, &plan.settings.env) < 0))
		return error_no_memory(err);
	TRY(start_keeper(instance, config, state, &plan, err));
	if (engine->launch)
		return delegate_launch(instance, config, fetch, state, &plan, err);
	TRY(engine->plan(config, &image, state->dir, instance->keeper.pid, &plan, err));
	/* The engine's client gets the caller's environment. */
	if (bound_secrets_hide(&startup->bound_secrets, &plan.container.env) < 0)
		return error_no_memory(err);
	TRY(helper_send_plan(&instance->keeper.keeper_conn, &plan, err));
	if (engine->serve_keeper)
		TRY(engine->serve_keeper(&plan, &instance->keeper.keeper_conn, err));
	/* From here this process would only wait, so it is a good time to sweep. */
	scratch_sweep_in_background();
	if (engine->confirm_image && !plan.settings.has_run)
		confirmed = engine->confirm_image(engine, state->dir, &image_error);
	/*
	 * Wait even if the image check failed: a container cannot be removed while it is being
	 * created.
	 */
	TRY(await_launch(instance, err));
	if (confirmed < 0)
		return error_copy(err, &image_error);
	if (engine->supervisor_pid && is_kept(&plan.settings) && takes_commands)
		instance->launched.pid = engine->supervisor_pid(engine, state->id);
	if (has_secret_proxy)
		TRY(start_secret_proxy(instance, &startup->bound_secrets, err));
	return check_enforcement(instance, err);
}

/*
 * If a one-shot sandbox's keeper had started, it has removed the state directory, so a retry needs
 * a new one.
 */
static int renew_state(struct scratch *state, struct vitro_error *err)
{
	if (state->parent < 0 || faccessat(state->parent, state->id, F_OK, 0) == 0)
		return 0;
	scratch_release(state);
	return scratch_create(state, err);
}

/* On failure, nothing of the instance remains and the start settings are unchanged. */
static int launch_on(struct instance *instance, struct start_settings *startup,
		     const struct fetch_options *fetch, struct scratch *state, bool takes_commands,
		     struct vitro_error *err)
{
	const struct engine *engine = instance->engine;
	const bool is_first = !startup->config.settings.has_run;
	struct vitro_error failure = { 0 };

	for (int tries = 1;; tries++) {
		AUTO_START_SETTINGS struct start_settings saved = { 0 };
		struct start_settings used;

		if (start_settings_copy(&saved, startup) < 0)
			return error_no_memory(err);
		if (launch_once(instance, startup, fetch, state, takes_commands, &failure) == 0)
			return 0;
		instance_end(instance);
		used = *startup;
		*startup = saved;
		saved = used;
		if (!engine->recover ||
		    !engine->recover(engine, fetch, state, is_first, &failure) ||
		    tries == MAX_LAUNCHES)
			break;
		TRY(renew_state(state, err));
	}
	return error_copy(err, &failure);
}

/* Tries each automatic engine in turn. If none is available, the error lists every failure. */
static int launch_on_any(struct instance *instance, struct start_settings *startup,
			 const struct fetch_options *fetch, struct scratch *state,
			 struct vitro_error *err)
{
	struct fetch_options quick = *fetch;
	struct vitro_error all = { 0 };
	const struct engine *engine;

	quick.fail_fast = true;
	for (size_t i = 0; (engine = engine_at(i)); i++) {
		struct vitro_error one;
		int status;

		if (!engine->is_automatic)
			continue;
		instance->engine = engine;
		status = launch_on(instance, startup, &quick, state, true, &one);
		if (status != VITRO_E_ENGINE_UNAVAILABLE)
			return status < 0 ? error_copy(err, &one) : 0;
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

static int finish_restoring(const struct instance *instance, const struct start_settings *startup,
			    int dir, struct vitro_error *err)
{
	TRY(restore_finish(instance->control_fd, dir, startup->config.settings.project, err));
	/* The certificates that the sandbox trusts may be among the restored files. */
	return instance->trust.ca.size > 0
		       ? trust_install(&instance->trust, instance->control_fd, err)
		       : 0;
}

int instance_launch(struct instance *instance, struct start_settings *startup,
		    const struct fetch_options *fetch, struct scratch *state, bool takes_commands,
		    struct vitro_error *err)
{
	int is_restoring = 0;
	int status;

	TRY(call_check_cancel(err));
	if (startup->config.settings.has_run)
		unapplied_forget(state->dir);
	TRY(engine_find(startup->config.engine, &instance->engine, err));
	if (startup->config.settings.has_run && instance->engine && instance->engine->reset_files)
		TRY(is_restoring = restore_begin(instance->engine, state, err));
	status = instance->engine ? launch_on(instance, startup, fetch, state, takes_commands, err)
				  : launch_on_any(instance, startup, fetch, state, err);
	if (status == 0 && is_restoring)
		status = finish_restoring(instance, startup, state->dir, err);
	/* A step that the token interrupts may fail with some other code. */
	if (status < 0)
		TRY(call_check_cancel(err));
	if (status < 0 || !startup->config.project.source || startup->config.settings.has_run)
		return status;
	TRY(launch_copy_project(instance->engine, &startup->config, state->dir,
				instance->control_fd, err));
	return launch_report_project(fetch, state->dir, err);
}

int instance_attach(struct instance *instance, const char *container, const struct scratch *state,
		    struct attached_container *attached, struct vitro_error *err)
{
	AUTO(release_plan) struct plan plan = { .takes_commands = true };
	const struct engine *engine = instance->engine;
	int status;

	TRY(set_text(&plan.id, state->id, err));
	TRY(start_keeper(instance, &(struct sandbox_config){ 0 }, state, &plan, err));
	TRY(engine->plan_attach(engine, container, attached, &plan, err));
	TRY(helper_send_plan(&instance->keeper.keeper_conn, &plan, err));
	status = await_launch(instance, err);
	/*
	 * The engine identifies a container by id alone, so a restart since we inspected it can be
	 * detected only now.
	 */
	TRY(engine->check_attached(engine, attached, err));
	return status;
}

int instance_copy_files_in(const struct instance *instance, const struct vitro_spec *spec,
			   struct vitro_error *err)
{
	for (size_t i = 0; i < spec->copy_count; i++) {
		const struct copy *copy = &spec->copies[i];

		TRY(copy->is_stored ? files_seed_stored(instance->control_fd, copy->from,
							copy->file, copy->to, err)
				    : files_seed(instance->control_fd, copy->from, copy->resolved,
						 copy->to, err));
	}
	/* A store that a variable names may be among these files. */
	if (spec->copy_count > 0 && instance->trust.own_files.count > 0)
		return trust_install(&instance->trust, instance->control_fd, err);
	return 0;
}

void instance_commit(struct instance *instance)
{
	/*
	 * This does not allocate, so a failure means that the main program and the sandbox have
	 * already ended.
	 */
	frame_send_number(instance->keeper.keeper_conn.request_fd, FRAME_COMMIT, 0);
}

void instance_end(struct instance *instance)
{
	close_fds(instance->logs, ARRAY_SIZE(instance->logs));
	request_close(&instance->secret_proxy);
	trust_release(&instance->trust);
	helper_finish(&instance->keeper);
	close_fd(&instance->control_fd);
	free(take_pointer(&instance->ports));
	instance->port_count = 0;
}
