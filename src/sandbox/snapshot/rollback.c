/* Returns a sandbox's files to one of its snapshots. */
#include "sandbox/launch/start.h"
#include "sandbox/snapshot/restore.h"
#include "sandbox/snapshot/snapshot.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"

static int restore_stopped(const struct engine *engine, struct scratch *state,
			   struct start_settings *startup, struct vitro_error *err)
{
	const struct fetch_options fetch = { .policy = PULL_NEVER };
	AUTO_INSTANCE struct instance instance = INSTANCE_INIT;

	if (!engine->find_snapshot_ids)
		return instance_launch(&instance, startup, &fetch, state, false, err);
	TRY(restore_begin(engine, state, err));
	scratch_sweep_in_background();
	return 0;
}

static int roll_back(const struct vitro_sandbox *sandbox, const struct snapshot *snapshot,
		     struct vitro_error *err)
{
	const struct snapshot_base base = { snapshot->stack, .is_pending = true };
	const struct engine *engine = sandbox->record.engine;
	const bool was_running = sandbox_is_running(sandbox);
	AUTO_START_SETTINGS struct start_settings startup = { 0 };
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;

	/* Do the checks first, so that a rollback that cannot succeed changes nothing. */
	TRY(start_settings_load(&startup, sandbox->dir, was_running, err));
	if (was_running || !engine->find_snapshot_ids)
		TRY(mount_policy_check(&startup.config, NULL, err));
	TRY(snapshot_stack_check(&snapshot->stack,
				 engine->find_snapshot_ids ? SNAPSHOT_ROOT : SNAPSHOT_STREAM, err));
	TRY(sandbox_stop_and_take_lease(sandbox, STOP_TO_RESTART, 0, &state, err));
	TRY(sandbox_record_raise_format(sandbox->dir, &sandbox->record, err));
	/* This one write is the step from the old files to the new. */
	TRY(snapshot_base_store(sandbox->dir, &base, err));
	return was_running ? sandbox_start_again(sandbox, &state, &startup, err)
			   : restore_stopped(engine, &state, &startup, err);
}

int vitro_sandbox_rollback(const struct vitro_sandbox *sandbox, const char *label,
			   struct vitro_sandbox **restarted, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	AUTO_TRANSITION int lock = -1;
	struct snapshot *snapshot;

	if (sandbox_check_untied(sandbox, err) < 0)
		return with_hint(VITRO_E_REFUSED, err,
				 "fork it from the snapshot, and free the handle");
	TRY(snapshots_open(sandbox, &lock, &table, err));
	TRY(snapshot_find(sandbox, &table, label, &snapshot, err));
	TRY(roll_back(sandbox, snapshot, err));
	return restarted ? vitro_sandbox_open(sandbox->id, restarted, err) : 0;
}
