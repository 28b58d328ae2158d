#include "sandbox/store/handle.h"

#include <fcntl.h>
#include <string.h>

#include "engine/snapshot_store.h"
#include "fs/lease.h"
#include "proto/stop_reason.h"
#include "sandbox/store/lookup.h"

static int load(struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	struct vitro_error problem;
	int status = sandbox_record_load(&sandbox->record, sandbox->dir, &problem);

	if (status == 0)
		return set_text(&sandbox->name, sandbox->record.name, err);
	if (status != VITRO_E_BAD_INPUT)
		return error_copy(err, &problem);
	sandbox->name = sandbox_store_name_of(sandbox->id);
	if (!sandbox->name)
		sandbox->name = format_text("%.12s", sandbox->id);
	sandbox->damage = vitro_error_new();
	if (!sandbox->name || !sandbox->damage)
		return error_no_memory(err);
	error_describe(sandbox->damage, status, 0, "cannot use the sandbox %s: %s", sandbox->name,
		       problem.message);
	error_hint(sandbox->damage, "`vitro rm %s` removes it", sandbox->name);
	return 0;
}

static struct vitro_sandbox *sandbox_new(void)
{
	struct vitro_sandbox *sandbox = malloc(sizeof(*sandbox));

	if (sandbox)
		*sandbox = (struct vitro_sandbox){ call_scope_current().context, .dir = -1,
						   .control_fd = -1 };
	return sandbox;
}

int vitro_sandbox_open(const char *reference, struct vitro_sandbox **sandbox,
		       struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *made = sandbox_new();

	if (!made)
		return error_no_memory(err);
	TRY(made->dir = sandbox_store_find(reference, made->id, err));
	if (sandbox_is_running(made)) {
		made->control_fd = control_connect(made->dir);
		if (made->control_fd < 0 && errno != ECONNREFUSED && errno != ENOENT)
			return error_from_errno(err, "cannot reach the sandbox %s", reference);
	}
	TRY(load(made, err));
	*sandbox = take_pointer(&made);
	return 0;
}

int sandbox_tie(struct instance *instance, const struct scratch *state, struct vitro_sandbox **tied,
		struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = sandbox_new();

	if (!sandbox)
		return error_no_memory(err);
	memcpy(sandbox->id, state->id, sizeof(sandbox->id));
	sandbox->control_fd = take_fd(&instance->control_fd);
	sandbox->dir = fcntl(state->dir, F_DUPFD_CLOEXEC, 3);
	if (sandbox->dir < 0)
		return error_from_errno(err, "cannot hold the sandbox's directory");
	TRY(load(sandbox, err));
	sandbox->tie = malloc(sizeof(*sandbox->tie));
	if (!sandbox->tie)
		return error_no_memory(err);
	*sandbox->tie = *instance;
	*instance = (struct instance)INSTANCE_INIT;
	*tied = take_pointer(&sandbox);
	return 0;
}

int sandbox_check_untied(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	if (!sandbox->tie)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED, "the sandbox %s is tied to its handle",
				   sandbox->name),
			 err, "vitro_sandbox_free() removes it");
}

/* The keeper removes the directory, unless it was killed. */
static void untie(struct instance *instance, int dir)
{
	const bool had_snapshots = snapshot_store_is_used(dir);

	instance_end(instance);
	if (had_snapshots)
		snapshot_store_collect(NULL);
	scratch_sweep_deferring(NULL);
	free(instance);
}

static int attach(struct vitro_sandbox *sandbox, const char *container, struct vitro_error *err)
{
	struct attachment *attachment = sandbox->attachment;
	struct instance *instance = &attachment->instance;

	TRY(set_text(&sandbox->name, container, err));
	TRY(scratch_create(&attachment->state, err));
	TRY(instance_attach(instance, container, &attachment->state, &attachment->attached, err));
	memcpy(sandbox->id, attachment->attached.id, sizeof(sandbox->id));
	sandbox->control_fd = take_fd(&instance->control_fd);
	sandbox->record.engine = instance->engine;
	sandbox->record.image = attachment->attached.image;
	sandbox->record.network = NETWORK_UNKNOWN;
	sandbox->record.protocol = PROTOCOL_VERSION;
	memcpy(sandbox->record.limits, instance->launched.limits, sizeof(sandbox->record.limits));
	return 0;
}

int vitro_sandbox_attach(const char *engine_name, const char *container,
			 struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *made = sandbox_new();
	const struct engine *engine;

	TRY(engine_find(engine_name, &engine, err));
	if (!engine || !engine->plan_attach)
		return error_set(err, VITRO_E_USAGE,
				 "only docker and podman have containers that vitro did not start");
	if (!made || !(made->attachment = malloc(sizeof(*made->attachment))))
		return error_no_memory(err);
	*made->attachment = (struct attachment){ .state = SCRATCH_INIT, .instance = INSTANCE_INIT };
	made->attachment->instance.engine = engine;
	TRY(attach(made, container, err));
	*sandbox = take_pointer(&made);
	return 0;
}

static void detach(struct attachment *attachment)
{
	instance_end(&attachment->instance);
	scratch_release(&attachment->state);
	scratch_sweep_deferring(NULL);
	free(attachment);
}

void vitro_sandbox_free(struct vitro_sandbox *sandbox)
{
	CALL_SCOPE(sandbox ? sandbox->context : NULL, NULL);

	if (!sandbox)
		return;
	if (sandbox->attachment)
		detach(sandbox->attachment);
	if (sandbox->tie)
		untie(sandbox->tie, sandbox->dir);
	close_fd(&sandbox->control_fd);
	close_fd(&sandbox->dir);
	sandbox_record_release(&sandbox->record);
	free(sandbox->name);
	free(sandbox->damage);
	free(sandbox);
}

const char *vitro_sandbox_id(const struct vitro_sandbox *sandbox)
{
	return sandbox->id;
}

const char *vitro_sandbox_name(const struct vitro_sandbox *sandbox)
{
	return sandbox->name;
}

const char *vitro_sandbox_engine(const struct vitro_sandbox *sandbox)
{
	return sandbox->damage ? "unknown" : sandbox->record.engine->name;
}

bool sandbox_is_running(const struct vitro_sandbox *sandbox)
{
	AUTO_CLOSE int lease = lease_open(sandbox->dir);

	return lease >= 0 && lease_is_taken(lease, LEASE_RUNNING);
}

static int stale_error(const struct vitro_sandbox *sandbox, const char *what,
		       struct vitro_error *err)
{
	return with_hint(error_set(err, VITRO_E_STALE_IDENTITY, "the sandbox %s was %s",
				   sandbox->name, what),
			 err, "open it again to reach the new one");
}

static int not_running_error(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	struct exit_reason exit_reason;

	if (!stop_reason_peek(sandbox->control_fd, &exit_reason))
		exit_reason = sandbox_record_exit_reason(sandbox->dir);
	/* The keeper may not have stored the reason yet. */
	if (exit_reason.reason == ENDED_LOST && !exit_reason.at)
		return error_set(err, VITRO_E_NOT_RUNNING, "the sandbox %s is not running",
				 sandbox->name);
	return error_set(err, VITRO_E_NOT_RUNNING, "the sandbox %s is not running: %s",
			 sandbox->name, describe_stop(&exit_reason).text);
}

int sandbox_check_identity(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	char id[ID_DIGITS + 1];
	AUTO_CLOSE int dir = -1;
	AUTO_RECORD struct sandbox_record now = { 0 };
	AUTO_CLOSE int control_fd = -1;

	if (sandbox->attachment)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "vitro did not start the container %s", sandbox->name),
				 err, "it can run commands in it, and copy files");
	if (sandbox->tie && !control_is_open(sandbox->control_fd))
		return not_running_error(sandbox, err);
	if (sandbox->tie)
		return 0;
	dir = sandbox_store_find(sandbox->id, id, err);
	if (dir == VITRO_E_NO_SUCH_SANDBOX) {
		dir = sandbox_store_find(sandbox->name, id, NULL);
		if (dir >= 0)
			return stale_error(sandbox, "replaced by another of that name", err);
		return error_set(err, VITRO_E_NO_SUCH_SANDBOX, "the sandbox %s was removed",
				 sandbox->name);
	}
	TRY(dir);
	if (!sandbox->damage && sandbox_record_load(&now, dir, NULL) == 0 &&
	    now.start != sandbox->record.start)
		return stale_error(sandbox, "restarted", err);
	/*
	 * This catches a handle opened during a restart, after the record was written but before
	 * the sandbox was running.
	 */
	if (sandbox->control_fd < 0 && sandbox_is_running(sandbox) &&
	    (control_fd = control_connect(dir)) >= 0)
		return stale_error(sandbox, "restarted", err);
	return 0;
}

int sandbox_check_damage(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	return sandbox->damage ? error_copy(err, sandbox->damage) : 0;
}

int sandbox_check_keeps_files(const struct vitro_sandbox *sandbox, const char *what,
			      struct vitro_error *err)
{
	if (sandbox->record.engine->keeps_files)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "%s is refused on %s: a sandbox's files go with its pod when it stops",
			  what, sandbox->record.engine->name),
		err, "use `vitro cp` or `vitro export` while it runs");
}

int sandbox_check(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	TRY(sandbox_check_identity(sandbox, err));
	return sandbox_check_damage(sandbox, err);
}

int sandbox_check_protocol(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	int status;

	if (sandbox->record.protocol == PROTOCOL_VERSION || !control_is_open(sandbox->control_fd))
		return 0;
	status = error_set(err, VITRO_E_REFUSED,
			   "the sandbox %s is running under another version of vitro",
			   sandbox->name);
	if (sandbox->record.engine->keeps_files)
		error_hint(err, "run `vitro restart %s`, which keeps its files", sandbox->name);
	else
		error_hint(err, "use the version that started it, or run `vitro rm %s`",
			   sandbox->name);
	return status;
}

static int explain_attached(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	const struct engine *engine = sandbox->record.engine;

	TRY(engine->check_attached(engine, &sandbox->attachment->attached, err));
	return error_set(err, VITRO_E_TRANSPORT, "the connection to the container %s was lost",
			 sandbox->name);
}

int sandbox_check_takes_requests(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	/* Otherwise the request itself finds out that the run has ended. */
	if (sandbox->attachment)
		return sandbox_check_identity(sandbox, err);
	TRY(sandbox_check_damage(sandbox, err));
	return sandbox_check_protocol(sandbox, err);
}

int sandbox_explain_error(const struct vitro_sandbox *sandbox, int status, struct vitro_error *err)
{
	if (status != VITRO_E_NOT_RUNNING)
		return status;
	if (sandbox->attachment)
		return explain_attached(sandbox, err);
	TRY(sandbox_check(sandbox, err));
	status = not_running_error(sandbox, err);
	if (!sandbox->record.engine->keeps_files)
		error_hint(err, "`vitro inspect %s` tells more", sandbox->name);
	else
		error_hint(err,
			   "`vitro inspect %s` tells more, and `vitro restart %s` starts it again",
			   sandbox->name, sandbox->name);
	return status;
}
