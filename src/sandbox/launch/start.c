/* Starts and restarts persistent sandboxes. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "base/secrets/mask.h"
#include "base/text/quantity.h"
#include "fs/lease.h"
#include "sandbox/files/files.h"
#include "sandbox/process/dial.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"
#include "sandbox/store/lookup.h"

#define FINAL_OUTPUT_TIMEOUT_MS 10000

static int check_main_started(const struct frame *frame, struct vitro_error *err)
{
	struct ending ending = { 0 };

	if (frame->type == FRAME_STARTED)
		return 0;
	TRY(answer_decode(frame, ending_codec, &ending, err));
	if (ending.outcome == VITRO_NOT_FOUND)
		return with_hint(error_set(err, VITRO_E_NO_SUCH_PATH, "%s", ending.message), err,
				 "bring it in with --copy or -v");
	if (ending.outcome == VITRO_NOT_EXECUTABLE)
		return error_set(err, VITRO_E_BAD_INPUT, "%s", ending.message);
	return 0;
}

static int start_main(struct instance *instance, const struct recipe *recipe,
		      struct vitro_error *err)
{
	const struct spawn spawn = { .argv = recipe->argv, .main = true };
	AUTO_REQUEST struct request request = REQUEST_INIT;
	int pipes[3] = { -1, take_fd(&instance->logs[0]), take_fd(&instance->logs[1]) };
	AUTO_CLOSE int input = -1;
	struct frame frame;
	int status =
		make_pipe(&pipes[0], &input) < 0 ? error_from_errno(err, "cannot make a pipe") : 0;

	if (status == 0)
		status = request_open(&request, instance->door, FRAME_SPAWN, spawn_codec, &spawn,
				      pipes, 3, err);
	close_fds(pipes, 3);
	TRY(status);
	if (inbox_wait(&request.inbox, request.control, NEVER, &frame) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT, "cannot start the main program");
	return check_main_started(&frame, err);
}

/*
 * An exiting sandbox refuses requests before its last output is logged. Its control socket closes
 * only after that.
 */
static int explain_early_end(int door, uint16_t port, struct vitro_error *err)
{
	wait_for_fd(door, POLLRDHUP, clock_after_ms(FINAL_OUTPUT_TIMEOUT_MS));
	return with_hint(error_set(err, VITRO_E_NOT_RUNNING,
				   "the main program ended before port %u accepted", port),
			 err, "run it with `vitro run` to see its output");
}

static int await_port(int door, const struct wait_port *wait, struct vitro_error *err)
{
	const uint64_t deadline = wait->timeout_ms ? clock_after_ms(wait->timeout_ms) : NEVER;
	int status;

	while ((status = door_dial(door, wait->port, deadline, NULL, NULL, err)) < 0) {
		if (status == VITRO_E_NOT_RUNNING || !door_is_open(door))
			return explain_early_end(door, wait->port, err);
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

static int start_workload(struct instance *instance, const struct recipe *recipe,
			     struct vitro_error *err)
{
	AUTO_STRLIST struct strlist secrets = { 0 };
	int status;

	if (add_values(&secrets, &recipe->secret_env) < 0)
		return error_no_memory(err);
	TRY(request_simple(instance->door, FRAME_SEAL, NULL, NULL, err));
	status = recipe->argv.count > 0 ? start_main(instance, recipe, err) : 0;
	if (status < 0)
		mask_error(&secrets, err);
	TRY(status);
	for (size_t i = 0; i < recipe->wait_port_count; i++)
		TRY(await_port(instance->door, &recipe->wait_ports[i], err));
	return 0;
}

static int start_in(struct scratch *site, const char *name, const struct vitro_spec *spec,
		    struct recipe *recipe, struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	AUTO_INSTANCE struct instance instance = INSTANCE_INIT;
	const bool is_tied = spec->blueprint.settings.tied;
	int status;

	if (lease_take(site->lease, LEASE_RUNNING) < 0)
		return error_from_errno(err, "cannot lock the sandbox's directory");
	if (!is_tied)
		TRY(registry_claim_name(name, site, err));
	TRY(instance_launch(&instance, recipe, &spec->fetching, site, true, err));
	TRY(instance_seed(&instance, spec, err));
	TRY(files_mark_baseline(instance.door, site->dir, err));
	TRY(recipe_save(recipe, site->dir, err));
	TRY(record_store(site->dir, site->id, name, NULL, recipe, &instance, err));
	TRY(start_workload(&instance, recipe, err));
	/*
	 * A tied sandbox stays among the scratch directories, which are swept, and keeps its keeper
	 * connection.
	 */
	if (is_tied)
		return sandbox_tie(&instance, site, sandbox, err);
	TRY(registry_admit(site, err));
	/* A caller who gets no handle could not remove it. */
	status = vitro_sandbox_open(site->id, sandbox, err);
	if (status < 0)
		registry_discard(site->id, NULL);
	else
		instance_commit(&instance);
	return status;
}

int vitro_sandbox_start(const struct vitro_spec *spec, const struct vitro_command *command,
			struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	AUTO(scratch_release) struct scratch site = SCRATCH_INIT;
	AUTO_RECIPE struct recipe recipe = { 0 };
	char short_id[13];
	const char *name = spec->name ? spec->name : short_id;
	int status;

	TRY(recipe_make(&recipe, spec, command, true, err));
	TRY(scratch_create(&site, err));
	snprintf(short_id, sizeof(short_id), "%.12s", site.id);
	status = start_in(&site, name, spec, &recipe, sandbox, err);
	if (status < 0)
		engines_discard(&site, NULL);
	if (status == VITRO_E_NOT_RUNNING)
		hint_with_log(site.dir, err);
	/* From here on the keeper alone holds the lease. */
	scratch_release(&site);
	if (status == 0)
		return 0;
	registry_drop_name(name, site.id);
	scratch_sweep(NULL);
	return status;
}

static int stop_and_start(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			  struct recipe *recipe, struct vitro_error *err)
{
	const struct fetching fetching = { .policy = PULL_NEVER };
	AUTO(scratch_release) struct scratch site = SCRATCH_INIT;
	AUTO_INSTANCE struct instance instance = INSTANCE_INIT;

	TRY(sandbox_stop_and_take_lease(sandbox, STOP_TO_RESTART, grace_ms, &site, err));
	TRY(instance_launch(&instance, recipe, &fetching, &site, true, err));
	unlinkat(site.dir, FAREWELL_FILE, 0);
	TRY(record_store(site.dir, site.id, sandbox->name, &sandbox->record, recipe, &instance,
			 err));
	/*
	 * Take the lease only now, so that nobody mistakes the new control socket for that of the
	 * previous run.
	 */
	if (lease_take(site.lease, LEASE_RUNNING) < 0)
		return error_from_errno(err, "cannot lock the sandbox's directory");
	TRY(start_workload(&instance, recipe, err));
	instance_commit(&instance);
	return 0;
}

int vitro_sandbox_restart(const struct vitro_sandbox *sandbox, uint64_t grace_ms,
			  struct vitro_sandbox **restarted, struct vitro_error *err)
{
	AUTO_RECIPE struct recipe recipe = { 0 };
	AUTO_TRANSITION int lock = -1;

	/* Do the checks first, so that a restart that cannot succeed leaves the sandbox running. */
	TRY(sandbox_check_untied(sandbox, err));
	TRY(sandbox_check(sandbox, err));
	TRY(transition_begin(sandbox, true, &lock, err));
	TRY(sandbox_check_keeps_files(sandbox, "restart", err));
	TRY(recipe_load(&recipe, sandbox->dir, true, err));
	TRY(policy_apply(&recipe.blueprint, NULL, err));
	TRY(stop_and_start(sandbox, grace_ms, &recipe, err));
	return restarted ? vitro_sandbox_open(sandbox->id, restarted, err) : 0;
}
