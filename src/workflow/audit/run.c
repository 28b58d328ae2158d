#include "workflow/audit/run.h"

#include <string.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "base/text/glob.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/accessors/spec.h"
#include "sandbox/error_report.h"
#include "workflow/audit/credentials/sent_values.h"
#include "workflow/audit/fetch/package_audit.h"
#include "workflow/audit/fetch/package_phases.h"
#include "workflow/audit/packages/packages.h"
#include "workflow/audit/rules/evaluate.h"

static int check_cancel(const struct vitro_command *command, struct vitro_error *err)
{
	return cancel_has_fired(command_cancel(command))
		       ? error_set(err, VITRO_E_CANCELLED, "the audit was cancelled")
		       : 0;
}

static int note_mounts(struct audit_observations *observed)
{
	const struct sandbox_config *config = &observed->sandbox->config;

	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].writable)
			TRY(observations_add_gap(observed, COVERAGE_MOUNTS, false,
						 "changes in the writable mount %s are not listed",
						 config->shares[i].target));
	return 0;
}

static bool runs_skill(const struct audit_observations *observed, const struct vitro_command *given)
{
	return observed->skill.directories.count > 0 && command_argv(given)->count == 0;
}

/* A project may just keep skills in a subdirectory, so those count only if nothing else can run. */
static int read_target(struct audit_observations *observed, const char *source,
		       const struct vitro_command *given, struct vitro_error *err)
{
	const struct audit_sandbox *sandbox = observed->sandbox;

	TRY(audit_target_scan(&observed->target, source, sandbox->target, &sandbox->secrets, err));
	TRY(skill_load(observed, source,
		       command_argv(given)->count == 0 && sandbox->image_argv.count == 0, err));
	if (runs_skill(observed, given))
		return skill_prepare(observed, err);
	return skill_note_skipped(observed) < 0 ? error_no_memory(err) : 0;
}

static bool mentions_system_packages(const struct vitro_command *command)
{
	const struct strlist *argv = command_argv(command);

	for (size_t i = 0; i < argv->count; i++)
		if (matches_any_nocase(argv->items[i], "*.deb* *.apk* *dpkg*"))
			return true;
	return false;
}

/* The baseline is taken last, so that nothing vitro itself does counts as a change. */
static int prepare(struct audit_observations *observed, const struct vitro_audit *audit,
		   const struct vitro_command *given, struct vitro_error *err)
{
	const struct audit_sandbox *sandbox = observed->sandbox;
	AUTO_STRLIST struct strlist gaps = { 0 };

	observed->lists = json_pack("{s{}}", "omitted");
	if (!observed->lists)
		return error_no_memory(err);
	observed->target.declares_system_packages = mentions_system_packages(given);
	if (sandbox->target)
		TRY(read_target(observed, audit->target.resolved, given, err));
	TRY(observe_syntax(observed, command_cancel(given), err));
	if (strlist_extend(&observed->decoys.real_files, &observed->target.credentials) < 0)
		return error_no_memory(err);
	TRY(decoys_plant(&observed->decoys, sandbox, &gaps, err));
	TRY(sent_values_watch(sandbox, &observed->decoys.tokens, err));
	if (observations_take_gaps(observed, TOPIC_DECOYS, &gaps) < 0 || note_mounts(observed) < 0)
		return error_no_memory(err);
	return changes_begin(&observed->changes, sandbox->control_fd, err);
}

static int run_phases(struct audit_observations *observed, const struct vitro_command *given,
		      struct vitro_error *err)
{
	if (observed->fetched)
		TRY(package_run_phases(observed, given, err));
	else if (runs_skill(observed, given))
		TRY(skill_run(observed, given, err));
	else
		TRY(phase_run(observed, given, &(struct phase_request){ 0 }, err));
	return observe_activity(observed) < 0 || observe_output(observed) < 0 ? error_no_memory(err)
									      : 0;
}

/* `total` is the length of the list before it was truncated. */
static int note_truncated(struct audit_observations *observed, const char *list, size_t total)
{
	return observations_note_omitted(
		observed, list, total - json_array_size(json_object_get(observed->lists, list)));
}

static int note_deep_directories(struct audit_observations *observed)
{
	const struct change_set *set = &observed->changes.set;

	for (size_t i = 0; i < set->count; i++)
		if (S_ISDIR(set->items[i].after.mode) && strlen(set->items[i].path) > DIFF_MAX_PATH)
			return observations_add_gap(
				observed, COVERAGE_FILES, true,
				"it made a directory whose path is longer than %u KiB, "
				"which is too deep to look into",
				DIFF_MAX_PATH >> 10);
	return 0;
}

/*
 * Some steps carry on when a read or a look-up fails, and so do Jansson's copy functions. Running
 * out of memory is not the workload's doing, so it must fail the audit rather than alter the
 * report.
 */
static int check_memory(struct vitro_error *err)
{
	return errno == ENOMEM ? error_no_memory(err) : 0;
}

/* If the workload makes this fail, there is still a report, which says what is missing. */
static int collect_changes(struct audit_observations *observed, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist gaps = { 0 };
	struct vitro_error problem;
	int status;

	errno = 0;
	status = changes_collect(&observed->changes, &problem);
	TRY(check_memory(err));
	if (status < 0 &&
	    observations_add_gap(observed, COVERAGE_FILES, true, "%s", problem.message) < 0)
		return error_no_memory(err);
	if (status == 0)
		status = packages_report(&observed->changes, &observed->target.declarations,
					 &observed->sandbox->secrets, observed->lists, &gaps,
					 &problem);
	TRY(check_memory(err));
	if (status < 0 && (!observations_new_list(observed, "packages") ||
			   strlist_add(&gaps, problem.message) < 0))
		return error_no_memory(err);
	if (observations_take_gaps(observed, COVERAGE_PACKAGES, &gaps) < 0 ||
	    note_deep_directories(observed) < 0)
		return error_no_memory(err);

	if (observe_not_run(observed) < 0 || observe_hidden_text(observed) < 0)
		return error_no_memory(err);
	TRY(audit_target_report(&observed->target, observed->lists, &gaps, err));
	TRY(check_memory(err));
	if (observations_take_gaps(observed, COVERAGE_TARGET, &gaps) < 0 ||
	    note_truncated(observed, "hardcoded_paths", observed->target.hardcoded_path_count) < 0)
		return error_no_memory(err);
	return 0;
}

static int inspect_changes(struct audit_observations *observed)
{
	TRY(observe_path_programs(observed));
	TRY(observe_change_texts(observed));
	return observe_git_settings(observed);
}

/* Runs after the rules, so that the changes which findings cite survive truncation. */
static int list_changes(struct audit_observations *observed, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist gaps = { 0 };

	TRY(changes_report(&observed->changes, &observed->sandbox->secrets, observed->lists, &gaps,
			   err));
	if (observations_take_gaps(observed, COVERAGE_DIFFS, &gaps) < 0 ||
	    note_truncated(observed, "changes", observed->changes.set.count) < 0)
		return error_no_memory(err);
	return 0;
}

static json_t *describe_target(const struct audit_observations *observed,
			       const struct vitro_audit *audit)
{
	const struct audit_sandbox *sandbox = observed->sandbox;

	if (!sandbox->target)
		return json_null();
	return json_pack("{so so sb}", "source",
			 observations_masked_text(observed, audit->target.from), "path",
			 observations_masked_text(observed, sandbox->target), "is_file",
			 sandbox->target_is_file);
}

static int evaluate_and_report(struct audit_observations *observed, const struct vitro_audit *audit,
			       json_t *report, struct vitro_error *err)
{
	AUTO_FINDINGS struct findings findings = { .audit = audit, .observed = observed };

	errno = 0;
	if (attribution_build(observed) < 0 || inspect_changes(observed) < 0 ||
	    observe_script_texts(observed) < 0 || attribute_proxy_requests(observed) < 0 ||
	    observe_leaks(observed) < 0 || evaluate_rules(&findings) < 0)
		return error_no_memory(err);
	TRY(list_changes(observed, err));
	TRY(check_memory(err));
	if (findings_report(&findings, report) < 0 ||
	    json_object_set_new(report, "target", describe_target(observed, audit)) < 0 ||
	    json_object_set_new(report, "result", result_to_json(main_phase(observed)->result)) <
		    0 ||
	    json_object_set_new(report, "phases", phases_to_json(observed)) < 0 ||
	    json_object_update(report, observed->lists) < 0)
		return error_no_memory(err);
	return 0;
}

/* A failed commit is recorded in the report, so that the report is not lost. */
static int keep_or_commit(const struct audit_observations *observed,
			  const struct vitro_audit *audit, json_t *report)
{
	const struct audit_sandbox *sandbox = observed->sandbox;
	struct vitro_error problem;
	int status = decoys_remove(&observed->decoys, sandbox, &problem);

	if (audit->keep_sandbox)
		TRY(json_object_set_new(report, "sandbox",
					json_text(vitro_sandbox_name(sandbox->handle))));
	if (!audit->image)
		return 0;
	if (status == 0)
		status = audit_sandbox_commit(sandbox, &observed->changes.set, audit->image,
					      &problem);
	if (status == 0)
		return json_object_set_new(report, "committed", json_text(audit->image));
	mask_error(&sandbox->secrets, &problem);
	return json_object_set_new(report, "commit_error", error_to_json(&problem));
}

static int run_audit(struct audit_observations *observed, const struct vitro_audit *audit,
		     const struct vitro_command *command, json_t *report, struct vitro_error *err)
{
	TRY(check_cancel(command, err));
	if (observed->fetched)
		TRY(package_prepare(observed, command, err));
	TRY(prepare(observed, audit, command, err));
	TRY(run_phases(observed, command, err));
	TRY(collect_changes(observed, err));
	TRY(evaluate_and_report(observed, audit, report, err));
	TRY(check_cancel(command, err));
	if ((audit->keep_sandbox || audit->image) && keep_or_commit(observed, audit, report) < 0)
		return error_no_memory(err);
	return 0;
}

static int observe_in(struct audit_sandbox *sandbox, const struct vitro_audit *audit,
		      struct fetched *fetched, const struct vitro_command *command, json_t **report,
		      struct vitro_error *err)
{
	AUTO_JSON json_t *made = json_pack("{ss}", "schema", "vitro.audit/1");
	AUTO_AUDIT_OBSERVATIONS struct audit_observations observed = { .sandbox = sandbox,
								       .fetched = fetched };

	TRY(run_audit(&observed, audit, command, made, err));
	*report = json_with(take_pointer(&made), "package",
			    fetched ? fetched_to_json(fetched) : json_null());
	return *report ? 0 : error_no_memory(err);
}

int audit_run_once(const struct vitro_audit *audit, struct fetched *fetched,
		   const struct vitro_spec *spec, const struct vitro_command *command,
		   json_t **report, struct vitro_error *err)
{
	AUTO_AUDIT_SANDBOX struct audit_sandbox sandbox = { 0 };
	int status = audit_sandbox_open(&sandbox, audit, spec, command, err);

	if (status == 0)
		status = observe_in(&sandbox, audit, fetched, command, report, err);
	if (status < 0)
		mask_error(&sandbox.secrets, err);
	sandbox.is_kept = status == 0 && audit->keep_sandbox;
	return status;
}

int vitro_audit_run(const struct vitro_audit *audit, const struct vitro_spec *spec,
		    const struct vitro_command *command, char **json, struct vitro_error *err)
{
	ENTER_SCOPE(spec_scope(spec));
	AUTO_JSON json_t *report = NULL;

	if (audit->package.text || audit->compared.text)
		TRY(package_audit_run(audit, spec, command, &report, err));
	else
		TRY(audit_run_once(audit, NULL, spec, command, &report, err));
	return json_report(take_pointer(&report), json, err);
}
