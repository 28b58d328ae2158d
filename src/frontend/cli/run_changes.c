#include "frontend/cli/run_changes.h"

#include <string.h>

#include "base/error.h"
#include "frontend/cli/output/changes.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/saved_patch.h"

int run_changes_begin(const struct invocation *call, struct run_changes *run,
		      struct vitro_error *err)
{
	const char *patch = invocation_value(call, FLAG_PATCH);

	run->applies = invocation_has(call, FLAG_APPLY);
	if ((run->applies || patch) && !invocation_has(call, setting_flag("project")))
		return with_hint(error_set(err, VITRO_E_USAGE, "%s needs a project",
					   patch ? "--patch" : "--apply"),
				 err, "add --project .");
	if (patch && strcmp(patch, "-") == 0)
		patch = "/dev/stdout";
	return patch ? output_file_open(patch, &run->patch, err) : 0;
}

int run_changes_wait(struct run_changes *run, struct vitro_process *process,
		     struct vitro_result **result, struct vitro_error *err)
{
	if (run->applies || run->patch)
		return vitro_process_wait_changes(process, result, &run->changes, err);
	return vitro_process_wait_discarding(process, result, &run->discarded, err);
}

static int write_patch(const struct run_changes *run, struct vitro_error *err)
{
	const int fd = output_file_fd(run->patch);

	TRY(vitro_changes_write_patch(
		run->changes, isatty(fd) ? VITRO_PATCH_ESCAPED : VITRO_PATCH_EXACT, fd, err));
	return output_file_commit(run->patch, err);
}

static int apply(struct vitro_changes *changes, const struct vitro_result *result,
		 struct vitro_error *err)
{
	AUTO_FREE char *json = NULL;

	/* Its files may be half written. */
	if (vitro_result_outcome(result) != VITRO_EXITED) {
		if (vitro_changes_count(changes) == 0)
			return 0;
		print_message("nothing was applied, because the program did not exit by itself");
		return STATUS_NOT_APPLIED;
	}
	TRY(vitro_changes_apply(changes, false, &json, err));
	return changes_explain_apply(json, NULL, false, stderr, err);
}

static int status_of(int code, const struct vitro_error *err)
{
	if (code < 0)
		print_error(err);
	return code < 0 ? STATUS_FAILED : code;
}

static void report_lost_commits(const struct vitro_changes *changes)
{
	AUTO_FREE char *json = NULL;
	AUTO_JSON json_t *report =
		vitro_changes_list(changes, &json, NULL) == 0 ? report_parse(json, NULL) : NULL;

	if (is_true_at(report, "has_commits"))
		print_message("discarded the commits that were made in the sandbox");
}

int run_changes_finish(struct run_changes *run, const struct vitro_result *result,
		       struct vitro_error *err)
{
	const int written = run->patch ? status_of(write_patch(run, err), err) : 0;
	const int applied = run->applies ? status_of(apply(run->changes, result, err), err) : 0;
	const bool is_kept = (run->patch && !written) || (run->applies && !applied);

	if (run->changes && (!run->applies || applied || vitro_changes_count(run->changes) == 0))
		report_lost_commits(run->changes);
	if (run->discarded > 0) {
		print_message("discarded the changes to %zu file%s of the project", run->discarded,
			      run->discarded == 1 ? "" : "s");
		print_hint("to keep them, add --apply or --patch FILE");
	}
	if (run->changes && !is_kept && status_of(save_patch(run->changes, err), err) != 0)
		return STATUS_FAILED;
	return written ? written : applied;
}

void run_changes_release(struct run_changes *run)
{
	output_file_free(&run->patch);
	vitro_changes_free(run->changes);
}
