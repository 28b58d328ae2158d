/* Starts new sandboxes from the settings and the files of another. */
#include <time.h>

#include "project/applied.h"
#include "project/cache.h"
#include "sandbox/files/change_list.h"
#include "sandbox/launch/start.h"
#include "sandbox/snapshot/applied_links.h"
#include "sandbox/snapshot/snapshot.h"
#include "sandbox/spec/mount_policy.h"
#include "sandbox/store/lock.h"
#include "sandbox/tool/tool.h"

#define FIRST_LABEL "fork"

static int load_settings(const struct vitro_sandbox *parent, struct start_settings *startup,
			 struct vitro_error *err)
{
	TRY(start_settings_load(startup, parent->dir, true, err));
	/* Saving the settings computes these again. */
	while (startup->digest_count > 0)
		wire_free(secret_digest_codec, &startup->digests[--startup->digest_count]);
	/* The parent has its host ports, or will want them back. */
	for (size_t i = 0; i < startup->config.port_count; i++)
		startup->config.ports[i].host = 0;
	TRY(tools_renew(&startup->config, NULL, err));
	return mount_policy_check(&startup->config, NULL, err);
}

/* The state that a fork starts from is its first snapshot, so that it can be rolled back. */
static int add_first_snapshot(int dir, const struct snapshot_stack *stack, struct vitro_error *err)
{
	struct snapshot first = { .label = (char *)FIRST_LABEL,
				  .created = time(NULL),
				  .stack = *stack,
				  .apply_count = applied_count(dir) };

	TRY(applied_links_save(dir, FIRST_LABEL, err));
	return snapshot_table_store(dir, &(struct snapshot_table){ .items = &first, .count = 1 },
				    NULL, 0, err);
}

static int fill_directory(const struct vitro_sandbox *parent, const struct snapshot *snapshot,
			  int dir, struct vitro_error *err)
{
	const struct engine *engine = parent->record.engine;
	const struct snapshot_base base = { snapshot->stack,
					    .is_pending = !engine->find_snapshot_ids };

	TRY(engine->prepare_fork(engine, parent->dir, dir, err));
	TRY(project_share(parent->dir, dir, err));
	TRY(share_with_fork(parent->dir, dir, BASELINE_FILE, err));
	TRY(applied_links_restore(parent->dir, snapshot->label, dir, err));
	TRY(add_first_snapshot(dir, &snapshot->stack, err));
	return snapshot_base_store(dir, &base, err);
}

static int start_fork(const struct vitro_sandbox *parent, const struct snapshot *snapshot,
		      const char *name, struct vitro_sandbox **fork, struct vitro_error *err)
{
	AUTO(scratch_release) struct scratch state = SCRATCH_INIT;
	AUTO_START_SETTINGS struct start_settings startup = { 0 };

	TRY(load_settings(parent, &startup, err));
	TRY(scratch_create(&state, err));
	TRY(fill_directory(parent, snapshot, state.dir, err));
	return sandbox_start_new(&state, name, NULL, &startup, fork, err);
}

static int start_all(const struct vitro_sandbox *parent, const struct snapshot *snapshot,
		     const char *name, size_t count, struct vitro_sandbox **forks,
		     struct vitro_error *err)
{
	size_t started = 0;
	int status = 0;

	while (started < count &&
	       (status = start_fork(parent, snapshot, name, &forks[started], err)) == 0)
		started++;
	while (status < 0 && started-- > 0) {
		if (!parent->tie)
			vitro_sandbox_remove(forks[started], NULL);
		vitro_sandbox_free(take_pointer(&forks[started]));
	}
	return status;
}

int vitro_sandbox_fork(const struct vitro_sandbox *sandbox, const char *label, const char *name,
		       size_t count, struct vitro_sandbox **forks, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	AUTO_TRANSITION int lock = -1;
	struct snapshot present = { 0 }, *snapshot = &present;

	if (count == 0 || (name && count > 1))
		return error_set(err, VITRO_E_USAGE, "%s",
				 count ? "several forks cannot have one name"
				       : "the number of forks is 0");
	if (name)
		TRY(check_name(name, err));
	TRY(snapshots_open(sandbox, &lock, &table, err));
	TRY(label ? snapshot_find(sandbox, &table, label, &snapshot, err)
		  : snapshot_take(sandbox, &table, NULL, NULL, err));
	present.stack = table.head;
	return start_all(sandbox, snapshot, name, count, forks, err);
}
