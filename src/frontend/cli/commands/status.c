/* Implements `vitro ls`, `inspect`, `top` and `logs`. */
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

static void add_sandbox_row(struct table *table, const json_t *sandbox)
{
	char id[SHORT_ID_SIZE + 1];

	snprintf(id, sizeof(id), "%.*s", SHORT_ID_SIZE, text_at(sandbox, "id"));
	table_add(table, id);
	table_add(table, text_at(sandbox, "name"));
	table_add(table, text_at(sandbox, "state"));
	table_add(table, text_at(sandbox, "engine"));
	table_add(table, text_at(sandbox, "created"));
	table_add(table, text_at(sandbox, "image"));
	table_end_row(table);
}

static int render_list(const json_t *sandboxes, struct vitro_error *err)
{
	struct table table;
	int code = table_open(&table, "ID\tNAME\tSTATE\tENGINE\tCREATED\tIMAGE", err);

	if (code < 0)
		return code;
	for (size_t i = 0; i < json_array_size(sandboxes); i++) {
		const json_t *sandbox = json_array_get(sandboxes, i);

		add_sandbox_row(&table, sandbox);
		if (*text_at(sandbox, "error"))
			print_message("%s", text_at(sandbox, "error"));
	}
	return table_print(&table, err);
}

int cmd_ls(const struct invocation *call, struct vitro_error *err)
{
	const char *engine;
	char *json;
	int code = configure_engine(call, &engine, err);

	if (code == 0)
		code = vitro_sandbox_list(engine, &json, err);
	return code != 0 ? code : report_print(call, json, render_list, err);
}

static void print_label(const char *label)
{
	printf("%-9s", label);
}

static void print_field(const json_t *sandbox, const char *key)
{
	if (!*text_at(sandbox, key))
		return;
	print_label(key);
	text_write(stdout, text_at(sandbox, key));
	putchar('\n');
}

static void print_exit_status(const json_t *ended)
{
	if (!json_is_object(ended))
		return;
	print_label("ended");
	text_write(stdout, text_at(ended, "reason"));
	if (json_is_integer(json_object_get(ended, "exit_code")))
		printf(", code %s", format_member(ended, "exit_code", format_number).text);
	if (json_is_integer(json_object_get(ended, "signal")))
		printf(", signal %s", format_member(ended, "signal", format_number).text);
	if (*text_at(ended, "at")) {
		fputs(", at ", stdout);
		text_write(stdout, text_at(ended, "at"));
	}
	putchar('\n');
}

static void print_limit(const json_t *sandbox, const char *key, struct quantity (*format)(double))
{
	const json_t *limit = json_object_get(json_object_get(sandbox, "limits"), key);

	if (!limit)
		return;
	print_label(key);
	printf("%s, enforced by ", format_member(limit, "value", format).text);
	text_write(stdout, text_at(limit, "enforced_by"));
	putchar('\n');
}

static void print_ports(const json_t *ports)
{
	for (size_t i = 0; i < json_array_size(ports); i++) {
		const json_t *port = json_array_get(ports, i);

		print_label("port");
		printf("127.0.0.1:%s -> %s\n", format_member(port, "host_port", format_number).text,
		       format_member(port, "sandbox_port", format_number).text);
	}
}

static int render_sandbox(const json_t *sandbox, struct vitro_error *err)
{
	static const char *const fields[] = { "name",  "id",	  "state",   "error",  "engine",
					      "image", "workdir", "created", "started" };
	const json_t *argv = json_object_get(sandbox, "argv");

	(void)err;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		print_field(sandbox, fields[i]);
	print_exit_status(json_object_get(sandbox, "ended"));
	if (json_array_size(argv) > 0) {
		print_label("program");
		format_write_argv(stdout, argv);
		putchar('\n');
	}
	if (json_is_integer(json_object_get(sandbox, "pid"))) {
		print_label("pid");
		puts(format_member(sandbox, "pid", format_number).text);
	}
	print_limit(sandbox, "memory", format_size);
	print_limit(sandbox, "cpus", format_number);
	print_limit(sandbox, "pids", format_number);
	print_limit(sandbox, "disk", format_size);
	print_ports(json_object_get(sandbox, "ports"));
	return 0;
}

static int inspect_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       struct vitro_error *err)
{
	char *json;
	int code = vitro_sandbox_inspect(sandbox, &json, err);

	if (code == 0)
		code = report_print(call, json, render_sandbox, err);
	if (code == 0 && call->operand_count > 1 && !invocation_has(call, FLAG_JSON))
		putchar('\n');
	return code;
}

int cmd_inspect(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, inspect_one, err);
}

static int render_processes(const json_t *processes, struct vitro_error *err)
{
	struct table table;
	int code = table_open(&table, "PID\tSTATE\tCOMMAND", err);

	if (code < 0)
		return code;
	for (size_t i = 0; i < json_array_size(processes); i++) {
		const json_t *process = json_array_get(processes, i);

		table_add(&table, format_member(process, "pid", format_number).text);
		table_add(&table, text_at(process, "state"));
		format_write_argv(table.cells, json_object_get(process, "argv"));
		table_end_row(&table);
	}
	return table_print(&table, err);
}

static int top_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		   struct vitro_error *err)
{
	char *json;
	int code = vitro_sandbox_top(sandbox, &json, err);

	return code < 0 ? code : report_print(call, json, render_processes, err);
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
