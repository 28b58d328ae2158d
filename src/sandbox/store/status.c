/* The reports on persistent sandboxes: ls, inspect, top and stats. */
#include "sandbox/store/status.h"

#include <string.h>
#include <time.h>

#include "sandbox/store/handle.h"
#include "sandbox/store/lookup.h"
#include "sandbox/store/pause.h"
#include "json/members.h"

static json_t *summarise(const struct vitro_sandbox *sandbox, bool is_running)
{
	const char *state = is_running ? "running" : "stopped";
	json_t *labels = json_object_get(sandbox->record.document, "labels");

	if (sandbox->damage)
		return json_pack("{ss so ss ss ss so}", "id", sandbox->id, "name",
				 json_text(sandbox->name), "engine", "unknown", "image", "unknown",
				 "state", state, "error", json_text(sandbox->damage->message));
	return json_pack("{ss ss ss ss ss sO sb so}", "id", sandbox->id, "name", sandbox->name,
			 "engine", sandbox->record.engine->name, "image", sandbox->record.image,
			 "state", state, "created",
			 json_object_get(sandbox->record.document, "created"), "paused",
			 is_running && sandbox_is_paused(sandbox), "labels",
			 json_is_object(labels) ? json_incref(labels) : json_object());
}

static int compare_creation_times(const void *left, const void *right)
{
	static const char *const keys[] = { "created", "name" };
	int order = 0;

	for (size_t i = 0; i < ARRAY_SIZE(keys) && order == 0; i++)
		order = strcmp(text_at(*(json_t *const *)left, keys[i]),
			       text_at(*(json_t *const *)right, keys[i]));
	return order;
}

static json_t *sorted(const json_t *rows)
{
	const size_t count = json_array_size(rows);
	AUTO_FREE void **order = calloc(count + 1, sizeof(*order));
	json_t *list = rows && order ? json_array() : NULL;

	if (!list)
		return NULL;
	for (size_t i = 0; i < count; i++)
		order[i] = json_array_get(rows, i);
	qsort(order, count, sizeof(*order), compare_creation_times);
	for (size_t i = 0; i < count; i++)
		list = json_with_item(list, json_incref(order[i]));
	return list;
}

int sandbox_list(const char *engine_name, row_extender *extend, char **json,
		 struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	AUTO_JSON json_t *rows = json_array();
	const struct engine *engine;

	TRY(engine_find(engine_name ? engine_name : "auto", &engine, err));
	scratch_sweep_deferring(NULL);
	sandbox_store_drop_dead_names();
	TRY(sandbox_store_list(&ids, err));
	for (size_t i = 0; i < ids.count; i++) {
		AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
		int status = vitro_sandbox_open(ids.items[i], &sandbox, err);

		if (status == VITRO_E_NO_SUCH_SANDBOX)
			continue;
		TRY(status);
		if (!engine || sandbox->damage || sandbox->record.engine == engine)
			rows = json_with_item(
				rows,
				extend(sandbox, summarise(sandbox, sandbox_is_running(sandbox))));
	}
	return json_report(sorted(rows), json, err);
}

static json_t *keep_row(const struct vitro_sandbox *sandbox, json_t *row)
{
	(void)sandbox;
	return row;
}

int vitro_sandbox_list_brief(const char *engine, char **json, struct vitro_error *err)
{
	return sandbox_list(engine, keep_row, json, err);
}

static json_t *describe_end(int dir)
{
	const struct exit_reason exit_reason = sandbox_record_exit_reason(dir);

	return json_pack("{ss so so so}", "reason", exit_cause_name(&exit_reason), "exit_code",
			 json_integer_or_null(exit_reason.exit_code), "signal",
			 json_integer_or_null(exit_reason.signal ? exit_reason.signal : -1), "at",
			 exit_reason.at ? json_time(exit_reason.at) : json_null());
}

static json_t *describe_expiry(const struct vitro_sandbox *sandbox)
{
	const struct run_state state = sandbox_run_state(sandbox);

	return state.expires ? json_time(time(NULL) + (int64_t)((state.ms_left + 500) / 1000))
			     : json_null();
}

static int describe_project(int dir, json_t *report, struct vitro_error *err)
{
	static const struct strlist no_secrets;
	AUTO_PROJECT struct project project = { 0 };
	json_t *description = json_null();

	TRY(project_load(dir, &project, err));
	if (project.source)
		description =
			json_pack("{so so so so}", "source", json_text(project.source), "target",
				  json_text(project.target), "left_out",
				  json_masked_list(&project.left_out, &no_secrets), "unreadable",
				  json_masked_list(&project.unreadable, &no_secrets));
	return json_object_set_new(report, "project", description) < 0 ? error_no_memory(err) : 0;
}

int vitro_sandbox_inspect(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	static const char *const copied[] = { "started", "workdir", "argv", "limits", "ports" };
	const bool is_running = sandbox_is_running(sandbox);
	const json_t *record = sandbox->record.document;
	json_t *pid = json_object_get(record, "pid");
	AUTO_JSON json_t *report = NULL;
	int status = 0;

	TRY(sandbox_check(sandbox, err));
	report = summarise(sandbox, is_running);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		status |= json_object_set(report, copied[i], json_object_get(record, copied[i]));
	status |= json_object_set(report, "pid",
				  is_running && json_integer_value(pid) > 0 ? pid : json_null());
	status |= json_object_set_new(report, "ended",
				      is_running ? json_null() : describe_end(sandbox->dir));
	status |= json_object_set_new(report, "expires",
				      is_running ? describe_expiry(sandbox) : json_null());
	TRY(describe_project(sandbox->dir, report, err));
	return status < 0 ? error_no_memory(err) : json_report(take_pointer(&report), json, err);
}

DEFINE_WIRE_RELEASE(release_table, struct process_table, process_table_codec)

static int list_processes(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err)
{
	AUTO(release_table) struct process_table table = { 0 };
	AUTO_STRLIST struct strlist secrets = { 0 };
	AUTO_JSON json_t *rows = json_array();

	TRY(request_simple(sandbox->control_fd, FRAME_SECRETS, strlist_codec, &secrets, err));
	TRY(request_simple(sandbox->control_fd, FRAME_TOP, process_table_codec, &table, err));
	for (size_t i = 0; i < table.count; i++) {
		const struct process_row *row = &table.rows[i];
		const char state = (char)row->state;

		rows = json_with_item(rows, json_pack("{si so so}", "pid", row->pid, "state",
						      json_bytes(&state, 1), "argv",
						      json_masked_list(&row->argv, &secrets)));
	}
	return json_report(take_pointer(&rows), json, err);
}

int vitro_sandbox_top(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);

	TRY(sandbox_check(sandbox, err));
	TRY(sandbox_check_protocol(sandbox, err));
	return sandbox_explain_error(sandbox, list_processes(sandbox, json, err), err);
}

int vitro_sandbox_stats(const struct vitro_sandbox *sandbox, char **json, struct vitro_error *err)
{
	CALL_SCOPE(sandbox->context, NULL);
	const struct limit *limits = sandbox->record.limits;
	struct stats stats = { 0 };
	int64_t log_bytes;

	TRY(sandbox_check(sandbox, err));
	TRY(sandbox_check_protocol(sandbox, err));
	TRY(sandbox_explain_error(
		sandbox, request_simple(sandbox->control_fd, FRAME_STATS, stats_codec, &stats, err),
		err));
	log_bytes = log_disk_bytes(sandbox->dir);
	if (log_bytes < 0)
		return error_from_errno(err, "cannot measure the log");
	if (stats.disk_bytes >= 0 && stats.disk_bytes <= INT64_MAX - log_bytes)
		stats.disk_bytes += log_bytes;
	return json_report(json_pack("{ss ss so so sI so sI so sI so so}", "id", sandbox->id,
				     "name", sandbox->name, "cpu_ms",
				     json_milliseconds(stats.cpu_ns), "memory_bytes",
				     json_integer_or_null(stats.memory_bytes), "memory_limit_bytes",
				     (json_int_t)limits[VITRO_MEMORY].value, "pids",
				     json_integer_or_null(stats.pids), "pids_limit",
				     (json_int_t)limits[VITRO_PIDS].value, "disk_bytes",
				     json_integer_or_null(stats.disk_bytes), "disk_limit_bytes",
				     (json_int_t)limits[VITRO_DISK].value, "oom_kills",
				     json_integer_or_null(stats.oom_kills), "log_bytes",
				     json_integer_or_null(log_bytes)),
			   json, err);
}
