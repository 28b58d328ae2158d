/* Starts and restarts persistent sandboxes. */
#include "sandbox/launch/start.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/text/quantity.h"
#include "fs/lease.h"
#include "proto/stop_reason.h"
#include "sandbox/accessors/sandbox.h"
#include "sandbox/files/files.h"
#include "sandbox/launch/network.h"
#include "sandbox/process/dial.h"
#include "sandbox/process/started.h"
#include "sandbox/snapshot/rollback.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"
#include "sandbox/store/lookup.h"
#include "sandbox/tool/tool.h"

#define FINAL_OUTPUT_TIMEOUT_MS 60000

static int start_main(struct instance *instance, const struct start_settings *startup,
		      struct vitro_error *err)
{
	const struct spawn spawn = { .argv = startup->argv, .main = true, .no_input = true };
	AUTO_REQUEST struct request request = REQUEST_INIT;
	int pipes[3] = { -1, take_fd(&instance->logs[0]), take_fd(&instance->logs[1]) };
	AUTO_CLOSE int input = -1;
	struct frame frame;
	int status =
		make_pipe(&pipes[0], &input) < 0 ? error_from_errno(err, "cannot make a pipe") : 0;

	if (status == 0)
		status = request_open(&request, instance->control_fd, FRAME_SPAWN, spawn_codec,
				      &spawn, pipes, 3, err);
	close_fds(pipes, 3);
	TRY(status);
	return request_await_start(&request, &frame, err);
}

/*
 * An exiting sandbox refuses requests before its last output is logged. Its control socket closes
 * only after that.
 */
static int explain_early_end(int control_fd, uint16_t port, struct vitro_error *err)
{
	const uint64_t deadline = clock_after_ms(FINAL_OUTPUT_TIMEOUT_MS);
	struct exit_reason exit_reason;

	while (wait_for_fd(control_fd, POLLRDHUP, clock_after_ms(100)) < 0 &&
	       clock_now() < deadline)
		TRY(call_check_cancel(err));
	if (!stop_reason_peek(control_fd, &exit_reason))
		exit_reason.reason = ENDED_LOST;
	return with_hint(error_set(err, VITRO_E_NOT_RUNNING,
				   "the sandbox stopped before port %u accepted: %s", port,
				   describe_stop(&exit_reason).text),
			 err, "run it with `vitro run` to see its output");
}

static int await_port(int control_fd, const struct wait_port *wait, struct vitro_error *err)
{
	const uint64_t deadline = wait->timeout_ms ? clock_after_ms(wait->timeout_ms) : NEVER;
	int status;

	while ((status = control_dial(control_fd, wait->port, deadline, NULL, NULL, err)) < 0) {
		TRY(call_check_cancel(err));
		if (status == VITRO_E_NOT_RUNNING || !control_is_open(control_fd))
			return explain_early_end(control_fd, wait->port, err);
		if (clock_now() >= deadline)
			return with_hint(error_set(err, VITRO_E_NOT_RUNNING,
						   "nothing accepted on port %u within %s",
						   wait->port,
						   describe_duration(wait->timeout_ms).text),
					 err, "check the port, or raise --wait-timeout");
		clock_sleep(10 * MILLISECOND);
	}
	return 0;
}

static int start_workload(struct instance *instance, const struct start_settings *startup,
			  struct vitro_error *err)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	int status;

	if (collect_env_values(&secrets, &startup->secret_env) < 0)
		return error_no_memory(err);
	TRY(call_check_cancel(err));
	TRY(request_simple(instance->control_fd, FRAME_SEAL, NULL, NULL, err));
	status = startup->argv.count > 0 ? start_main(instance, startup, err) : 0;
	if (status < 0)
		mask_error(&secrets, err);
	TRY(status);
	for (size_t i = 0; i < startup->wait_port_count; i++)
		TRY(await_port(instance->control_fd, &startup->wait_ports[i], err));
	return 0;
}

static int start_in(struct scratch *state, const char *name, const struct vitro_spec *spec,
		    struct start_settings *startup, struct vitro_sandbox **sandbox,
		    struct vitro_error *err)
{
	AUTO_INSTANCE struct instance instance = INSTANCE_INIT;
	const struct fetch_options never = { .policy = PULL_NEVER };
	const bool is_tied = startup->config.settings.tied;
	int status;

	if (lease_take(state->lease, LEASE_RUNNING) < 0)
		return error_from_errno(err, "cannot lock the sandbox's directory");
	if (!is_tied)
		TRY(sandbox_store_claim_name(name, state, err));
	TRY(instance_launch(&instance, startup, spec ? &spec->fetch : &never, state, true, err));
	if (spec) {
		TRY(instance_copy_files_in(&instance, spec, err));
		TRY(files_mark_baseline(instance.control_fd, state->dir, err));
	}
	TRY(start_settings_save(startup, state->dir, err));
	TRY(sandbox_record_store(state->dir, state->id, name, NULL, startup, &instance, err));
	TRY(start_workload(&instance, startup, err));
	/*
	 * A tied sandbox stays among the scratch directories, which are swept, and keeps its keeper
	 * connection.
	 */
	if (is_tied)
		return sandbox_tie(&instance, state, sandbox, err);
	TRY(sandbox_store_add(state, err));
	/* A caller who gets no handle could not remove it. */
	status = vitro_sandbox_open(state->id, sandbox, err);
	if (status < 0)
		sandbox_store_discard(state->id, NULL);
	else
		instance_commit(&instance);
	return status;
}

int sandbox_start_new(struct scratch *state, const char *name, const struct vitro_spec *spec,
		      struct start_settings *startup, struct vitro_sandbox **sandbox,
		      struct vitro_error *err)
{
	char short_id[13];
	int status;

	snprintf(short_id, sizeof(short_id), "%.12s", state->id);
	name = name ? name : short_id;
	status = start_in(state, name, spec, startup, sandbox, err);
	if (status < 0)
		engines_discard(state, NULL);
	if (status == VITRO_E_NOT_RUNNING)
		error_hint_from_log(state->dir, err);
	/* From here on the keeper alone holds the lease. */
	scratch_release(state);
	if (status == 0)
		return 0;
	sandbox_store_drop_name(name, state->id);
	scratch_sweep(NULL);
	return status;
}

int vitro_sandbox_start(const struct vitro_spec *spec, const struct vitro_command *command,
			struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	ENTER_SCOPE(spec->scope);
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(start_settings_make(&startup, spec, command, true, err));
	TRY(scratch_create(&state, err));
	return sandbox_start_new(&state, spec->name, spec, &startup, sandbox, err);
}

int sandbox_start_again(const struct vitro_sandbox *sandbox, struct scratch *state,
			struct start_settings *startup, struct vitro_error *err)
{
	const struct fetch_options fetch = { .policy = PULL_NEVER };
	AUTO_INSTANCE struct instance instance = INSTANCE_INIT;

	TRY(instance_launch(&instance, startup, &fetch, state, true, err));
	/* A damaged baseline must not prevent a restart. */
	if (sandbox->record.protocol != PROTOCOL_VERSION)
		files_complete_baseline(instance.control_fd, state->dir, NULL);
	unlinkat(state->dir, EXIT_REASON_FILE, 0);
	TRY(sandbox_record_store(state->dir, state->id, sandbox->name, &sandbox->record, startup,
				 &instance, err));
	/*
	 * Take the lease only now, so that nobody mistakes the new control socket for that of the
	 * previous run.
	 */
	if (lease_take(state->lease, LEASE_RUNNING) < 0)
		return error_from_errno(err, "cannot lock the sandbox's directory");
	TRY(start_workload(&instance, startup, err));
	instance_commit(&instance);
	return 0;
}

/* A container keeps the network that it was made with, and a read-only one its resolv.conf too. */
static bool needs_new_container(const struct vitro_sandbox *sandbox,
				const struct settings *settings)
{
	const struct engine *engine = sandbox->record.engine;

	return (settings->network == NETWORK_OUTBOUND ||
		(settings->network == NETWORK_ALLOW_LIST && settings->read_only)) &&
	       engine->predates_relay && engine->predates_relay(engine, sandbox->dir);
}

/* Stores the settings for the next run. A container keeps its mounts, so it may need replacing. */
static int renew_settings(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			  const struct sandbox_config *added, struct vitro_error *err)
{
	AUTO_START_SETTINGS struct start_settings stored = { 0 }, with_secrets = { 0 };
	int has_new_mounts;

	TRY(start_settings_load(&with_secrets, sandbox->dir, true, err));
	TRY(start_settings_load_without_secrets(&stored, sandbox->dir, err));
	if (stored.config.tools.count + added->tools.count + added->allowed.rules.count == 0)
		return 0;
	TRY(has_new_mounts = tools_renew(&stored.config, &added->tools, err));
	TRY(network_add_hosts(&stored.config, &added->allowed, err));
	TRY(mount_policy_check(&stored.config, NULL, err));
	if (has_new_mounts && sandbox->record.engine->has_fixed_mounts) {
		TRY(sandbox_stop(sandbox, STOP_TO_RESTART, grace_ms, err));
		TRY(rollback_to_present(sandbox, err));
	}
	return start_settings_store(&stored, sandbox->dir, err);
}

int sandbox_restart_with(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			 const struct sandbox_config *added, struct vitro_sandbox **restarted,
			 struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_START_SETTINGS struct start_settings startup = { 0 };
	AUTO_TRANSITION int lock = -1;
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;

	/* Do the checks first, so that a restart that cannot succeed leaves the sandbox running. */
	TRY(sandbox_check_untied(sandbox, err));
	TRY(sandbox_check(sandbox, err));
	TRY(transition_begin(sandbox, true, &lock, err));
	TRY(sandbox_check_keeps_files(sandbox, "restart", err));
	TRY(renew_settings(sandbox, grace_ms, added, err));
	TRY(start_settings_load(&startup, sandbox->dir, true, err));
	TRY(mount_policy_check(&startup.config, NULL, err));
	if (needs_new_container(sandbox, &startup.config.settings)) {
		TRY(sandbox_stop(sandbox, STOP_TO_RESTART, grace_ms, err));
		TRY(rollback_to_present(sandbox, err));
	}
	TRY(sandbox_stop_and_take_lease(sandbox, STOP_TO_RESTART, grace_ms, &state, err));
	TRY(sandbox_start_again(sandbox, &state, &startup, err));
	scratch_release(&state);
	return restarted ? vitro_sandbox_open(sandbox->id, restarted, err) : 0;
}

int vitro_sandbox_restart(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			  struct vitro_sandbox **restarted, struct vitro_error *err)
{
	return sandbox_restart_with(sandbox, grace_ms, &(struct sandbox_config){ 0 }, restarted,
				    err);
}
