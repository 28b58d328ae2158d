/* Implements `vitro start`, `stop`, `restart`, `pause`, `resume` and `rm`. */

#include <string.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/explain.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "json/io.h"
#include "json/members.h"

enum { DEFAULT_GRACE_MS = 10 * 1000 };

static int start(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = NULL;
	AUTO_COMMAND struct vitro_command *command = NULL;
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	struct progress progress = { 0 };
	char *json;

	TRY(configure_spec(call, &spec, err));
	TRY(configure_command(call, call->operands, &command, err));
	vitro_spec_set_progress(spec, progress_show, &progress);
	TRY(vitro_sandbox_start(spec, command, &sandbox, err));
	if (!invocation_has(call, FLAG_JSON)) {
		puts(vitro_sandbox_id(sandbox));
		return 0;
	}
	TRY(vitro_sandbox_inspect(sandbox, &json, err));
	return report_print(call, json, NULL, err);
}

int cmd_start(const struct invocation *call, struct vitro_error *err)
{
	if (start(call, err) == 0)
		return 0;
	report_error(call, err);
	explain_failed_start(&(struct job){ .call = call, .argv = call->operands }, err);
	return STATUS_FAILED;
}

static int stop_run(const struct invocation *call, const struct vitro_sandbox *sandbox,
		    struct vitro_error *err)
{
	uint64_t grace_ms = DEFAULT_GRACE_MS;

	TRY(configure_duration(call, FLAG_TIME, &grace_ms, err));
	return vitro_sandbox_stop(sandbox, grace_ms, err);
}

static int stop_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		    struct vitro_error *err)
{
	return lookup_current_run(call, sandbox, stop_run, err);
}

static int restart_run(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       struct vitro_error *err)
{
	uint64_t grace_ms = DEFAULT_GRACE_MS;

	TRY(configure_duration(call, FLAG_TIME, &grace_ms, err));
	return vitro_sandbox_restart(sandbox, grace_ms, NULL, err);
}

static int restart_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       struct vitro_error *err)
{
	return lookup_current_run(call, sandbox, restart_run, err);
}

/* A bad --time is one error, however many names follow it and whether or not they exist. */
static int each_with_grace(const struct invocation *call, sandbox_action *act,
			   struct vitro_error *err)
{
	uint64_t grace_ms;

	TRY(configure_duration(call, FLAG_TIME, &grace_ms, err));
	return lookup_each(call, act, err);
}

int cmd_stop(const struct invocation *call, struct vitro_error *err)
{
	return each_with_grace(call, stop_one, err);
}

int cmd_restart(const struct invocation *call, struct vitro_error *err)
{
	return each_with_grace(call, restart_one, err);
}

static int pause_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		     struct vitro_error *err)
{
	(void)call;
	return vitro_sandbox_pause(sandbox, err);
}

int cmd_pause(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, pause_one, err);
}

static int resume_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		      struct vitro_error *err)
{
	(void)call;
	return vitro_sandbox_resume(sandbox, err);
}

int cmd_resume(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, resume_one, err);
}

static int remove_run(const struct invocation *call, const struct vitro_sandbox *sandbox,
		      struct vitro_error *err)
{
	(void)call;
	return vitro_sandbox_remove(sandbox, err);
}

static int check_snapshots(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	const char *name = vitro_sandbox_name(sandbox);
	AUTO_JSON json_t *snapshots = NULL;
	AUTO_FREE char *text = NULL;
	const char *label = NULL;

	if (vitro_sandbox_list_snapshots(sandbox, &text, NULL) == 0)
		snapshots = json_read(text, strlen(text), 0, NULL);
	FOR_EACH (snapshot, snapshots)
		if (json_is_true(member(snapshot, "unapplied")))
			label = text_at(snapshot, "label");
	if (!label)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "the sandbox %s has unapplied work in its snapshot '%s'", name, label),
		err,
		"`vitro apply %s` applies the present files, `vitro rollback %s %s` restores the snapshot's, and `vitro rm --force %s` discards both",
		name, name, label, name);
}

static int remove_if_applied(const struct invocation *call, const struct vitro_sandbox *sandbox,
			     struct vitro_error *err)
{
	const char *name = vitro_sandbox_name(sandbox);
	bool has_unapplied;
	const int code = vitro_sandbox_has_unapplied(sandbox, &has_unapplied, err);

	if (code < 0)
		return with_hint(
			code, err,
			"it may have unapplied work; `vitro rm --force %s` removes it anyway",
			name);
	if (has_unapplied)
		TRY(check_snapshots(sandbox, err));
	if (has_unapplied)
		return with_hint(
			error_set(err, VITRO_E_REFUSED, "the sandbox %s has unapplied work", name),
			err,
			"keep it with `vitro apply %s`, or discard it with `vitro rm --force %s`",
			name, name);
	return remove_run(call, sandbox, err);
}

static int remove_one(const struct invocation *call, const struct vitro_sandbox *sandbox,
		      struct vitro_error *err)
{
	return lookup_current_run(call, sandbox,
				  invocation_has(call, FLAG_FORCE) ? remove_run : remove_if_applied,
				  err);
}

int cmd_rm(const struct invocation *call, struct vitro_error *err)
{
	return lookup_each(call, remove_one, err);
}
