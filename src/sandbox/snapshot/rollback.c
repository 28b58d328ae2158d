/* Returns a sandbox's files to one of its snapshots. */
#include "sandbox/snapshot/rollback.h"

#include "sandbox/files/change_list.h"
#include "sandbox/launch/start.h"
#include "sandbox/snapshot/restore.h"
#include "sandbox/snapshot/snapshot.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"
#include "sandbox/tool/tool.h"

int rollback_serial(int sandbox_dir, uint64_t *serial, struct vitro_error *err)
{
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };

	TRY(snapshot_base_load(sandbox_dir, &base, err));
	*serial = base.serial;
	return 0;
}

int rollback_exclude(int sandbox_dir, uint64_t serial, int *lock, struct vitro_error *err)
{
	uint64_t now;

	if (transition_lock(sandbox_dir, true, lock) < 0)
		return error_from_errno(err, "cannot lock the sandbox");
	TRY(rollback_serial(sandbox_dir, &now, err));
	/* A sandbox that was removed meanwhile has lost its number. */
	if (now == serial || now == 0)
		return 0;
	return with_hint(error_set(err, VITRO_E_STALE_IDENTITY,
				   "the sandbox was rolled back after its changes were read"),
			 err, "review them again");
}

void rollback_allow(int *lock)
{
	transition_end(lock);
}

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

/* No apply after this rollback will have the work of the later snapshots. */
static int leave_later_behind(int dir, struct snapshot_table *table, struct snapshot *snapshot,
			      struct vitro_error *err)
{
	bool has_changed = false;

	while (++snapshot < table->items + table->count)
		if (snapshot->had_unapplied && !snapshot->is_left_behind)
			has_changed = snapshot->is_left_behind = true;
	return has_changed ? snapshot_table_store(dir, table, NULL, 0, err) : 0;
}

static int roll_back(const struct vitro_sandbox *sandbox, struct snapshot_table *table,
		     struct snapshot *snapshot, struct vitro_error *err)
{
	struct snapshot_base base = { snapshot->stack, .is_pending = true,
				      .label = snapshot->label };
	const struct engine *engine = sandbox->record.engine;
	const bool was_running = sandbox_is_running(sandbox);
	AUTO_START_SETTINGS struct start_settings startup = { 0 }, stored = { 0 };
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;
	int has_new_mounts = 0;

	TRY(rollback_serial(sandbox->dir, &base.serial, err));
	base.serial++;
	/* Do the checks first, so that a rollback that cannot succeed changes nothing. */
	TRY(start_settings_load(&startup, sandbox->dir, was_running, err));
	TRY(start_settings_load_without_secrets(&stored, sandbox->dir, err));
	if (was_running || !engine->find_snapshot_ids) {
		TRY(tools_renew(&startup.config, NULL, err));
		TRY(has_new_mounts = tools_renew(&stored.config, NULL, err));
		TRY(mount_policy_check(&startup.config, NULL, err));
	}
	TRY(snapshot_stack_check(&snapshot->stack,
				 engine->find_snapshot_ids ? SNAPSHOT_ROOT : SNAPSHOT_STREAM, err));
	TRY(sandbox_stop_and_take_lease(sandbox, STOP_TO_ROLL_BACK, 0, &state, err));
	TRY(sandbox_record_raise_format(sandbox->dir, &sandbox->record, err));
	TRY(leave_later_behind(sandbox->dir, table, snapshot, err));
	/* This one write is the step from the old files to the new. */
	TRY(snapshot_base_store(sandbox->dir, &base, err));
	if (has_new_mounts)
		TRY(start_settings_store(&stored, sandbox->dir, err));
	return was_running ? sandbox_start_again(sandbox, &state, &startup, err)
			   : restore_stopped(engine, &state, &startup, err);
}

int rollback_to_present(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;
	AUTO(change_list_release) struct change_list baseline = { 0 };
	struct snapshot_base base = { .is_pending = true };

	TRY(snapshot_table_load(sandbox->dir, &table, err));
	TRY(change_list_load(sandbox->dir, &baseline, err));
	TRY(snapshot_take(sandbox, &table, NULL, NULL, err));
	TRY(rollback_serial(sandbox->dir, &base.serial, err));
	base.stack = table.head;
	TRY(sandbox_stop_and_take_lease(sandbox, STOP_TO_RESTART, 0, &state, err));
	TRY(sandbox_record_raise_format(sandbox->dir, &sandbox->record, err));
	/* The snapshot added the engine's own files to it, and the new container has others. */
	TRY(change_list_store(sandbox->dir, &baseline, err));
	return snapshot_base_store(sandbox->dir, &base, err);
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
	TRY(roll_back(sandbox, &table, snapshot, err));
	return restarted ? vitro_sandbox_open(sandbox->id, restarted, err) : 0;
}
