/* Implements the `vitro snapshot` subcommands, `vitro rollback` and `vitro fork`. */
#include "base/error.h"
#include "base/text/number.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/table.h"
#include "frontend/cli/output/text.h"

enum { FLAG_FROM = FLAG_OWN, FLAG_FORK_NAME, FLAG_FORK_COUNT };
enum { MAX_FORKS = 256 };

static const struct flag fork_flags[] = {
	{ "from", 0, "LABEL", 0, "Start from this snapshot instead of the present files" },
	{ "name", 0, "NEW", 0, "Name of the fork (default: the start of its id)" },
	{ "count", 0, "N", 0, "Number of forks, all with the same files (default 1, at most 256)" },
	{ 0 },
};

static int on_current_run(const struct invocation *call, sandbox_action *act,
			  struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;

	TRY(lookup_sandbox(call, call->operands[0], &sandbox, err));
	return lookup_current_run(call, sandbox, act, err);
}

int cmd_snapshot(const struct invocation *call, struct vitro_error *err)
{
	return subcommand_error(call, "create, ls and rm", err);
}

static int render_label(const json_t *snapshot, struct vitro_error *err)
{
	(void)err;
	text_write_between(stdout, "", text_at(snapshot, "label"), "\n");
	return 0;
}

static int create(const struct invocation *call, const struct vitro_sandbox *sandbox,
		  struct vitro_error *err)
{
	char *json;

	TRY(vitro_sandbox_snapshot(sandbox, call->operands[1], &json, err));
	return report_print(call, json, render_label, err);
}

int cmd_snapshot_create(const struct invocation *call, struct vitro_error *err)
{
	return on_current_run(call, create, err);
}

static int render_snapshots(const json_t *snapshots, struct vitro_error *err)
{
	struct table table;

	TRY(table_open(&table, "LABEL\tCREATED\tSIZE", err));
	FOR_EACH (snapshot, snapshots) {
		table_add(&table, text_at(snapshot, "label"));
		table_add(&table, text_at(snapshot, "created"));
		table_add(&table, format_member(snapshot, "size_bytes", format_size).text);
		table_end_row(&table);
	}
	return table_print(&table, err);
}

static int list(const struct invocation *call, const struct vitro_sandbox *sandbox,
		struct vitro_error *err)
{
	char *json;

	TRY(vitro_sandbox_list_snapshots(sandbox, &json, err));
	return report_print(call, json, render_snapshots, err);
}

int cmd_snapshot_ls(const struct invocation *call, struct vitro_error *err)
{
	return on_current_run(call, list, err);
}

static int remove_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		      struct vitro_error *err)
{
	return vitro_sandbox_remove_snapshot(sandbox, call->operands[1], err);
}

int cmd_snapshot_rm(const struct invocation *call, struct vitro_error *err)
{
	return on_current_run(call, remove_one, err);
}

static int roll_back(const struct invocation *call, const struct vitro_sandbox *sandbox,
		     struct vitro_error *err)
{
	return vitro_sandbox_rollback(sandbox, call->operands[1], NULL, err);
}

int cmd_rollback(const struct invocation *call, struct vitro_error *err)
{
	return on_current_run(call, roll_back, err);
}

static int parse_count(const struct invocation *call, struct vitro_error *err)
{
	const char *text = invocation_value(call, FLAG_FORK_COUNT);
	const int count = text ? (int)parse_digits(slice_of(text), 10, MAX_FORKS) : 1;

	if (text && invocation_has(call, FLAG_FORK_NAME))
		return error_set(err, VITRO_E_USAGE, "--name and --count cannot be used together");
	if (count > 0)
		return count;
	error_describe(err, VITRO_E_USAGE, 0, "'%s' is not a number from 1 to %d", text, MAX_FORKS);
	return configure_flag_error(call, FLAG_FORK_COUNT, err);
}

static int print_fork(const struct invocation *call, const struct vitro_sandbox *fork,
		      struct vitro_error *err)
{
	char *json;

	if (!invocation_has(call, FLAG_JSON)) {
		puts(vitro_sandbox_id(fork));
		return 0;
	}
	TRY(vitro_sandbox_inspect(fork, &json, err));
	return report_print(call, json, NULL, err);
}

static int start_forks(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       struct vitro_error *err)
{
	const int count = parse_count(call, err);
	struct vitro_sandbox *forks[MAX_FORKS];
	int status = 0;

	TRY(count);
	TRY(vitro_sandbox_fork(sandbox, invocation_value(call, FLAG_FROM),
			       invocation_value(call, FLAG_FORK_NAME), (size_t)count, forks, err));
	for (int i = 0; i < count; i++) {
		if (print_fork(call, forks[i], err) < 0)
			status = report_error(call, err);
		vitro_sandbox_free(forks[i]);
	}
	return status;
}

static int cmd_fork(const struct invocation *call, struct vitro_error *err)
{
	return on_current_run(call, start_forks, err);
}

const struct command fork_command = {
	.name = "fork",
	.operands = "NAME",
	.summary = "Start copies of a sandbox and print their ids",
	.examples = "vitro fork --name experiment work\n"
		    "vitro fork --from installed --count 10 work",
	.handler = cmd_fork,
	.own_flags = fork_flags,
	.min_operands = 1,
	.max_operands = 1,
};
