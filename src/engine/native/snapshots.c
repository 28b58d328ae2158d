#include "engine/native/snapshots.h"

#include "engine/native/nested_mounts.h"
#include "engine/snapshot_store.h"
#include "host/helper.h"

int snapshots_plan(struct native_plan *plan, int dir, struct vitro_error *err)
{
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };

	TRY(snapshot_base_load(dir, &base, err));
	for (size_t i = base.stack.count; i-- > 0;) {
		char *path;

		TRY(snapshot_layer_path(base.stack.layers[i].id, SNAPSHOT_ROOT, &path, err));
		if (strlist_take(&plan->snapshots, path) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int native_prepare_fork(const struct engine *engine, int parent_dir, int dir,
			struct vitro_error *err)
{
	(void)engine;
	TRY(image_share_pin(parent_dir, dir, err));
	return share_with_fork(parent_dir, dir, NESTED_FILE, err);
}

/* Moving a directory needs the right to write to it, and a subordinate id may own these. */
int native_reset_files(const struct engine *engine, const struct scratch *state,
		       struct vitro_error *err)
{
	AUTO(scratch_release) struct scratch discarded = SCRATCH_INIT;
	AUTO_HELPER struct helper helper = HELPER_INIT;

	(void)engine;
	TRY(scratch_create(&discarded, err));
	TRY(helper_task_start(&helper, HELPER_TASK_MOVE_UPPERS,
			      (int[]){ state->dir, discarded.dir }, 2, err));
	return helper_task_wait(&helper, err);
}
