/* Implements `vitro diff` and `vitro apply`. */
#include "frontend/cli/output/changes.h"

#include "base/error.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"

enum { DIFF_PATCH = FLAG_OWN, DIFF_STAT };
enum { APPLY_DRY_RUN = FLAG_OWN };

static int render_paths(const json_t *changes, struct vitro_error *err)
{
	(void)err;
	FOR_EACH (change, changes) {
		printf("%-9s ", text_at(change, "change"));
		text_write_between(stdout, "", text_at(change, "path"), "\n");
	}
	return 0;
}

static int cmd_diff(const struct invocation *call, struct vitro_error *err)
{
	const bool shows_patch = invocation_has(call, DIFF_PATCH);
	const bool shows_stat = invocation_has(call, DIFF_STAT);
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	AUTO_CHANGES struct vitro_changes *changes = NULL;
	char *json;

	if (shows_patch && invocation_has(call, FLAG_JSON))
		return with_hint(error_set(err, VITRO_E_USAGE, "a patch has no JSON form"), err,
				 "use --stat --json for the list of its files");
	TRY(lookup_sandbox(call, call->operands[0], &sandbox, err));
	if (!shows_patch && !shows_stat) {
		TRY(vitro_sandbox_diff_paths(sandbox, call->operands + 1, &json, err));
		return report_print(call, json, render_paths, err);
	}
	TRY(vitro_sandbox_changes(sandbox, call->operands + 1, &changes, err));
	if (invocation_has(call, FLAG_JSON)) {
		TRY(vitro_changes_list(changes, &json, err));
		return report_print(call, json, NULL, err);
	}
	if (shows_stat)
		TRY(changes_show_stat(changes, stdout, err));
	fflush(stdout);
	return shows_patch ? changes_show_patch(changes, err) : 0;
}

static int cmd_apply(const struct invocation *call, struct vitro_error *err)
{
	const bool is_dry_run = invocation_has(call, APPLY_DRY_RUN);
	const bool is_json = invocation_has(call, FLAG_JSON);
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;
	AUTO_CHANGES struct vitro_changes *changes = NULL;
	AUTO_FREE char *json = NULL;

	TRY(lookup_sandbox(call, call->operands[0], &sandbox, err));
	TRY(vitro_sandbox_changes(sandbox, call->operands + 1, &changes, err));
	TRY(vitro_changes_apply(changes, is_dry_run, &json, err));
	if (is_json)
		report_print_json(json);
	return changes_explain_apply(json, vitro_sandbox_name(sandbox), is_dry_run,
				     is_json ? NULL : stdout, err);
}

const struct command diff_command = {
	.name = "diff",
	.operands = "NAME [PATH...]",
	.summary = "List the files that were added, modified or deleted, or print a patch",
	.examples = "vitro diff work\n"
		    "vitro diff --stat work\n"
		    "vitro diff --patch work src",
	.handler = cmd_diff,
	.own_flags =
		(const struct flag[]){
			{ "patch", 'p', NULL, 0,
			  "Print the project's unapplied changes as a Git patch" },
			{ "stat", 0, NULL, 0, "Count the lines of each file in that patch" },
			{ 0 },
		},
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
};

const struct command apply_command = {
	.name = "apply",
	.operands = "NAME [PATH...]",
	.summary = "Bring a sandbox's changes to its project on the host",
	.examples = "vitro apply work\n"
		    "vitro apply --dry-run work\n"
		    "vitro apply work src .github/workflows/test.yml",
	.handler = cmd_apply,
	.own_flags =
		(const struct flag[]){
			{ "dry-run", 0, NULL, 0, "Report what would happen, and write nothing" },
			{ 0 },
		},
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
};
