/* Implements `vitro ls`, `inspect`, `top` and `logs`. */
#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/table.h"
#include "frontend/cli/output/text.h"
#include "json/members.h"

#define LABEL "%-9s"
#define LIST_HEADINGS "ID\tNAME\tSTATE\tENGINE\tCREATED\tIMAGE"

enum { FLAG_WITH_LABEL = FLAG_OWN };

static const char *describe_unapplied(const json_t *unapplied)
{
	if (!unapplied)
		return "-";
	return json_is_null(unapplied) ? "unknown" : json_is_true(unapplied) ? "yes" : "no";
}

static const char *state_of(const json_t *sandbox)
{
	return is_true_at(sandbox, "paused") ? "paused" : text_at(sandbox, "state");
}

static void add_sandbox_row(struct table *table, const json_t *sandbox, bool has_projects)
{
	char id[SHORT_ID_SIZE + 1];

	snprintf(id, sizeof(id), "%.*s", SHORT_ID_SIZE, text_at(sandbox, "id"));
	table_add(table, id);
	table_add(table, text_at(sandbox, "name"));
	table_add(table, state_of(sandbox));
	table_add(table, text_at(sandbox, "engine"));
	table_add(table, text_at(sandbox, "created"));
	table_add(table, text_at(sandbox, "image"));
	if (has_projects)
		table_add(table, describe_unapplied(member(sandbox, "unapplied")));
	table_end_row(table);
}

static int render_list(const json_t *sandboxes, struct vitro_error *err)
{
	bool has_projects = false;
	struct table table;

	FOR_EACH (sandbox, sandboxes)
		has_projects |= member(sandbox, "unapplied") != NULL;
	TRY(table_open(&table, has_projects ? LIST_HEADINGS "\tUNAPPLIED" : LIST_HEADINGS, err));
	FOR_EACH (sandbox, sandboxes) {
		add_sandbox_row(&table, sandbox, has_projects);
		if (*text_at(sandbox, "error"))
			print_message("%s", text_at(sandbox, "error"));
	}
	return table_print(&table, err);
}

static bool has_labels(const struct invocation *call, const json_t *sandbox)
{
	const char *label;

	for (int at = 0; (label = invocation_next(call, FLAG_WITH_LABEL, &at));) {
		const char *equals = strchrnul(label, '=');
		AUTO_FREE char *key = strndup(label, (size_t)(equals - label));
		const char *value =
			json_string_value(json_object_get(member(sandbox, "labels"), key));

		if (!value || (*equals && strcmp(value, equals + 1) != 0))
			return false;
	}
	return true;
}

static int list_sandboxes(const struct invocation *call, struct vitro_error *err)
{
	AUTO_JSON json_t *all = NULL, *chosen = json_array();
	AUTO_FREE char *listed = NULL;
	const char *engine;
	char *json;

	TRY(configure_engine(call, &engine, err));
	TRY(vitro_sandbox_list(engine, &listed, err));
	if (!(all = report_parse(listed, err)))
		return vitro_error_code(err);
	FOR_EACH (sandbox, all)
		if (has_labels(call, sandbox))
			chosen = json_with_item(chosen, json_incref((json_t *)sandbox));
	TRY(json_report(take_pointer(&chosen), &json, err));
	return report_print(call, json, render_list, err);
}

const struct command ls_command = {
	.name = "ls",
	.operands = "",
	.summary = "List sandboxes, running and stopped",
	.examples = "vitro ls\n"
		    "vitro ls --label team=web --json",
	.handler = list_sandboxes,
	.own_flags = (const struct flag[]){ { "label", 0, "KEY[=VALUE]", 0,
					      "List only sandboxes with this label; repeatable" },
					    { 0 } },
};

static void print_field(const json_t *sandbox, const char *key)
{
	if (!*text_at(sandbox, key))
		return;
	printf(LABEL, key);
	text_write_between(stdout, "",
			   strcmp(key, "state") == 0 ? state_of(sandbox) : text_at(sandbox, key),
			   "\n");
}

static void print_labels(const json_t *sandbox)
{
	const char *key;
	json_t *value;

	json_object_foreach ((json_t *)member(sandbox, "labels"), key, value) {
		printf(LABEL, "label");
		text_write(stdout, key);
		text_write_between(stdout, "=",
				   json_is_string(value) ? json_string_value(value) : "", "\n");
	}
}

static void print_exit_status(const json_t *ended)
{
	if (!json_is_object(ended))
		return;
	printf(LABEL, "ended");
	text_write(stdout, text_at(ended, "reason"));
	if (json_is_integer(member(ended, "exit_code")))
		printf(", code %lld", integer_at(ended, "exit_code"));
	if (json_is_integer(member(ended, "signal")))
		printf(", signal %lld", integer_at(ended, "signal"));
	if (*text_at(ended, "at"))
		text_write_between(stdout, ", at ", text_at(ended, "at"), "");
	putchar('\n');
}

static void print_limit(const json_t *sandbox, const char *key, struct quantity (*format)(double))
{
	const json_t *limit = json_object_get(member(sandbox, "limits"), key);

	if (!limit)
		return;
	printf(LABEL "%s", key, format_member(limit, "value", format).text);
	text_write_between(stdout, ", enforced by ", text_at(limit, "enforced_by"), "\n");
}

static int render_sandbox(const json_t *sandbox, struct vitro_error *err)
{
	static const char *const fields[] = { "name",  "id",	  "state",   "error",	"engine",
					      "image", "workdir", "created", "started", "expires" };
	const json_t *argv = member(sandbox, "argv");

	(void)err;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		print_field(sandbox, fields[i]);
	print_labels(sandbox);
	print_exit_status(member(sandbox, "ended"));
	if (json_array_size(argv) > 0) {
		printf(LABEL, "program");
		format_write_argv(stdout, argv);
		putchar('\n');
	}
	if (json_is_integer(member(sandbox, "pid")))
		printf(LABEL "%lld\n", "pid", integer_at(sandbox, "pid"));
	print_limit(sandbox, "memory", format_size);
	print_limit(sandbox, "cpus", format_number);
	print_limit(sandbox, "pids", format_number);
	print_limit(sandbox, "disk", format_size);
	FOR_EACH (port, member(sandbox, "ports"))
		printf(LABEL "127.0.0.1:%s -> %s\n", "port",
		       format_member(port, "host_port", format_number).text,
		       format_member(port, "sandbox_port", format_number).text);
	return 0;
}

static int inspect_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       struct vitro_error *err)
{
	char *json;

	TRY(vitro_sandbox_inspect(sandbox, &json, err));
	TRY(report_print(call, json, render_sandbox, err));
	if (call->operand_count > 1 && !invocation_has(call, FLAG_JSON))
		putchar('\n');
	return 0;
}

int cmd_inspect(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, inspect_one, err);
}

static int render_processes(const json_t *processes, struct vitro_error *err)
{
	struct table table;

	TRY(table_open(&table, "PID\tSTATE\tCOMMAND", err));
	FOR_EACH (process, processes) {
		table_add(&table, format_member(process, "pid", format_number).text);
		table_add(&table, text_at(process, "state"));
		format_write_argv(table.cells, member(process, "argv"));
		table_end_row(&table);
	}
	return table_print(&table, err);
}

static int top_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		   struct vitro_error *err)
{
	char *json;

	TRY(vitro_sandbox_top(sandbox, &json, err));
	return report_print(call, json, render_processes, err);
}

int cmd_top(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, top_one, err);
}

static int logs_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		    struct vitro_error *err)
{
	return report_streamed(vitro_sandbox_logs(sandbox, STDOUT_FILENO, STDERR_FILENO,
						  invocation_has(call, FLAG_FOLLOW), NULL, err));
}

int cmd_logs(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, logs_one, err);
}
