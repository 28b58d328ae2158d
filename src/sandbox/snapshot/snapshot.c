#include "sandbox/snapshot/snapshot.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "project/applied.h"
#include "sandbox/files/access.h"
#include "sandbox/files/files.h"
#include "sandbox/snapshot/applied_links.h"
#include "sandbox/snapshot/layer.h"
#include "sandbox/store/lock.h"

/* Each layer that is mounted slows down the start, and every look-up that passes through it. */
#define MAX_MOUNTED 16
/* Each stream is one request when it is restored. */
#define MAX_STREAMS 200

static int check_supported(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	TRY(sandbox_check(sandbox, err));
	if (sandbox->record.engine->reset_files)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED, "the %s engine has no snapshots or forks",
				   sandbox->record.engine->name),
			 err, "use the native engine, Docker or Podman");
}

int snapshots_open(const struct vitro_sandbox *sandbox, int *lock, struct snapshot_table *table,
		   struct vitro_error *err)
{
	TRY(check_supported(sandbox, err));
	TRY(transition_begin(sandbox, true, lock, err));
	return snapshot_table_load(sandbox->dir, table, err);
}

static struct snapshot *find_label(const struct snapshot_table *table, const char *label)
{
	for (size_t i = table->count; i-- > 0;)
		if (!label || strcmp(table->items[i].label, label) == 0)
			return &table->items[i];
	return NULL;
}

int snapshot_find(const struct vitro_sandbox *sandbox, const struct snapshot_table *table,
		  const char *label, struct snapshot **snapshot, struct vitro_error *err)
{
	if ((*snapshot = find_label(table, label)))
		return 0;
	if (!label)
		return with_hint(error_set(err, VITRO_E_USAGE, "the sandbox %s has no snapshots",
					   sandbox->name),
				 err, "`vitro snapshot create %s` takes one", sandbox->name);
	return with_hint(error_set(err, VITRO_E_USAGE, "the sandbox %s has no snapshot '%s'",
				   sandbox->name, label),
			 err, "`vitro snapshot ls %s` lists them", sandbox->name);
}

static bool ends_with_layer(const struct snapshot_stack *stack, uint64_t id)
{
	return stack->count > 0 && stack->layers[stack->count - 1].id == id;
}

/* Streams cannot be merged, so a whole one replaces them once that costs no more than they did. */
static bool has_enough_streams(const struct snapshot_stack *stack)
{
	uint64_t later = 0;

	for (size_t i = 1; i < stack->count; i++)
		later += stack->layers[i].size;
	return stack->count >= MAX_STREAMS ||
	       (stack->count >= MAX_MOUNTED && later >= stack->layers[0].size);
}

/* Sets `head` to the layers that the next one goes on, and `since` to the files that they hold. */
static int choose_parent(int dir, bool is_mounted, struct snapshot_stack *head,
			 struct file_index *since, struct vitro_error *err)
{
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };
	bool has_index = file_index_load(dir, SNAPSHOT_INDEX, since);

	TRY(snapshot_base_load(dir, &base, err));
	if (!has_index || !ends_with_layer(head, since->mark)) {
		has_index = has_index && ends_with_layer(&base.stack, since->mark);
		free(head->layers);
		*head = base.stack;
		base.stack = (struct snapshot_stack){ 0 };
	}
	if (has_index && (is_mounted || !has_enough_streams(head)))
		return 0;
	file_index_release(since);
	if (is_mounted)
		return 0;
	head->count = 0;
	return file_index_from_baseline(dir, since, err);
}

/*
 * Chooses the two neighbours that are cheapest to merge, and then any that are no larger than the
 * sum. A file is therefore copied again only when its layer doubles. The top layer is left alone,
 * since the index names it.
 */
static struct snapshot_stack choose_to_merge(const struct snapshot_stack *stack)
{
	struct snapshot_layer *const top = &stack->layers[stack->count - 1];
	struct snapshot_layer *first = stack->layers, *end;
	uint64_t size;

	for (struct snapshot_layer *at = first; at + 1 < top; at++)
		if (at[0].size + at[1].size <= first[0].size + first[1].size)
			first = at;
	size = first[0].size + first[1].size;
	for (end = first + 2;;) {
		if (first > stack->layers && first[-1].size <= size)
			size += (--first)->size;
		else if (end < top && end->size <= size)
			size += (end++)->size;
		else
			return (struct snapshot_stack){ first, (size_t)(end - first) };
	}
}

static int shorten_head(int dir, const struct id_maps *ids, struct snapshot_table *table,
			struct vitro_error *err)
{
	struct snapshot_stack *head = &table->head;
	const struct snapshot_stack parts = choose_to_merge(head);
	const struct snapshot_layer *rest = parts.layers + parts.count;
	struct snapshot_layer merged;

	TRY(layer_stage_merged(dir, ids, &parts, &merged, err));
	parts.layers[0] = merged;
	memmove(parts.layers + 1, rest,
		(size_t)(head->layers + head->count - rest) * sizeof(*rest));
	head->count -= parts.count - 1;
	return snapshot_table_store(dir, table, STAGED_LAYER, merged.id, err);
}

static int add_snapshot(struct snapshot_table *table, const struct snapshot *borrowed)
{
	struct snapshot *snapshot = ARRAY_ADD(table->items, table->count);

	return snapshot ? wire_copy(snapshot_codec, snapshot, borrowed) : -1;
}

static int save_files(int dir, int control_fd, const struct id_maps *ids,
		      struct snapshot_table *table, const char *label, work_finder *has_work,
		      struct vitro_error *err)
{
	AUTO_FILE_INDEX struct file_index since = { 0 }, now = { 0 };
	struct snapshot_stack *head = &table->head;
	struct snapshot_layer layer;
	int has_changed;

	TRY(choose_parent(dir, ids != NULL, head, &since, err));
	if (ids && head->count >= MAX_MOUNTED)
		TRY(shorten_head(dir, ids, table, err));
	TRY(has_changed = layer_stage_changes(dir, control_fd, ids, &since, &now, &layer, err));
	has_changed |= head->count == 0;
	if (has_changed) {
		if (!ARRAY_ADD(head->layers, head->count))
			return error_no_memory(err);
		head->layers[head->count - 1] = layer;
		now.mark = layer.id;
		TRY(file_index_store(dir, SNAPSHOT_INDEX, &now, err));
	}
	if (label && add_snapshot(table, &(struct snapshot){
						 .label = (char *)label,
						 .created = time(NULL),
						 .size = has_changed ? layer.size : 0,
						 .stack = *head,
						 .had_unapplied = has_work(dir, control_fd),
						 .apply_count = applied_count(dir),
					 }) < 0)
		return error_no_memory(err);
	return snapshot_table_store(dir, table, has_changed ? STAGED_LAYER : NULL, layer.id, err);
}

DEFINE_WIRE_RELEASE(release_ids, struct id_maps, id_maps_codec)

int snapshot_take(const struct vitro_sandbox *sandbox, struct snapshot_table *table,
		  const char *label, work_finder *has_work, struct vitro_error *err)
{
	const struct engine *engine = sandbox->record.engine;
	AUTO_START_SETTINGS struct start_settings startup = { 0 };
	AUTO(release_ids) struct id_maps ids = { 0 };
	int status;
	FILE_ACCESS(files);

	TRY(file_access_begin(sandbox, &files, err));
	/* A sandbox of another protocol was started just now, and has no workload. */
	if (sandbox->record.protocol != PROTOCOL_VERSION)
		TRY(files_complete_baseline(files.control_fd, sandbox->dir, err));
	if (engine->find_snapshot_ids) {
		TRY(start_settings_load_without_secrets(&startup, sandbox->dir, err));
		TRY(engine->find_snapshot_ids(&startup.config, sandbox->dir, &ids, err));
	}
	TRY(applied_links_save(sandbox->dir, label, err));
	status = save_files(sandbox->dir, files.control_fd, engine->find_snapshot_ids ? &ids : NULL,
			    table, label, has_work, err);
	layer_unstage(sandbox->dir);
	return status;
}

/* Once files that descend from a snapshot are applied, the work that is left is in those. */
static bool has_unapplied(int dir, const struct snapshot *snapshot)
{
	AUTO_SNAPSHOT_BASE struct snapshot_base base = { 0 };

	if (!snapshot->had_unapplied)
		return false;
	if (applied_count(dir) <= snapshot->apply_count)
		return true;
	return snapshot->is_left_behind &&
	       (snapshot_base_load(dir, &base, NULL) < 0 || !base.label ||
		strcmp(base.label, snapshot->label) != 0);
}

bool sandbox_has_unapplied_snapshot(const struct vitro_sandbox *sandbox)
{
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	bool found = snapshot_table_load(sandbox->dir, &table, NULL) < 0;

	for (size_t i = 0; i < table.count && !found; i++)
		found = has_unapplied(sandbox->dir, &table.items[i]);
	return found;
}

static json_t *describe(int dir, const struct snapshot *snapshot)
{
	return json_pack("{so so sI sb}", "label", json_text(snapshot->label), "created",
			 json_time(snapshot->created), "size_bytes", (json_int_t)snapshot->size,
			 "unapplied", has_unapplied(dir, snapshot));
}

static int check_new_label(const struct vitro_sandbox *sandbox, const struct snapshot_table *table,
			   const char *label, struct vitro_error *err)
{
	struct vitro_error why;

	if (check_name(label, &why) < 0)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' cannot be a snapshot's label", label),
			err, "%s", why.hint);
	if (find_label(table, label))
		return with_hint(error_set(err, VITRO_E_NAME_TAKEN,
					   "the sandbox %s already has a snapshot '%s'",
					   sandbox->name, label),
				 err, "choose another label, or run: vitro snapshot rm %s %s",
				 sandbox->name, label);
	return 0;
}

int sandbox_snapshot(const struct vitro_sandbox *sandbox, const char *label, work_finder *has_work,
		     char **json, struct vitro_error *err)
{
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	AUTO_TRANSITION int lock = -1;
	char number[16];

	TRY(snapshots_open(sandbox, &lock, &table, err));
	while (!label) {
		snprintf(number, sizeof(number), "%u", ++table.last_number);
		label = find_label(&table, number) ? NULL : number;
	}
	TRY(check_new_label(sandbox, &table, label, err));
	TRY(snapshot_take(sandbox, &table, label, has_work, err));
	return json ? json_report(describe(sandbox->dir, find_label(&table, label)), json, err) : 0;
}

int vitro_sandbox_list_snapshots(const struct vitro_sandbox *sandbox, char **json,
				 struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	json_t *rows;

	TRY(check_supported(sandbox, err));
	TRY(snapshot_table_load(sandbox->dir, &table, err));
	rows = json_array();
	for (size_t i = 0; i < table.count; i++)
		rows = json_with_item(rows, describe(sandbox->dir, &table.items[i]));
	return json_report(rows, json, err);
}

int vitro_sandbox_remove_snapshot(const struct vitro_sandbox *sandbox, const char *label,
				  struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	AUTO_SNAPSHOT_TABLE struct snapshot_table table = { 0 };
	AUTO_TRANSITION int lock = -1;
	struct snapshot *snapshot;

	TRY(snapshots_open(sandbox, &lock, &table, err));
	TRY(snapshot_find(sandbox, &table, label, &snapshot, err));
	TRY(applied_links_remove(sandbox->dir, snapshot->label, err));
	wire_free(snapshot_codec, snapshot);
	table.count--;
	memmove(snapshot, snapshot + 1,
		(size_t)(table.items + table.count - snapshot) * sizeof(*snapshot));
	if (table.count == 0)
		table.head.count = 0;
	TRY(snapshot_table_store(sandbox->dir, &table, NULL, 0, err));
	/* The snapshot is gone, and `prune` reports whatever keeps its layers from going too. */
	snapshot_store_collect(NULL);
	scratch_sweep_in_background();
	return 0;
}
