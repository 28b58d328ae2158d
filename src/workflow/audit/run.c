/* Runs one audit, from starting its sandbox to writing its report. */
#include <string.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "sandbox/error_report.h"
#include "sandbox/process/process.h"
#include "workflow/audit/packages/packages.h"
#include "workflow/audit/rules/evaluate.h"

static int check_cancel(const struct vitro_command *command, struct vitro_error *err)
{
	return cancel_has_fired(command->cancel)
		       ? error_set(err, VITRO_E_CANCELLED, "the audit was cancelled")
		       : 0;
}

static int note_mounts(struct facts *facts)
{
	const struct blueprint *blueprint = &facts->scene->start_settings.blueprint;

	for (size_t i = 0; i < blueprint->share_count; i++)
		if (blueprint->shares[i].writable)
			TRY(facts_add_gap(facts, SIGHT_MOUNTS, false,
					  "changes in the writable mount %s are not listed",
					  blueprint->shares[i].target));
	return 0;
}

/* The baseline is taken last, so that nothing vitro itself does counts as a change. */
static int prepare(struct facts *facts, const struct vitro_audit *audit,
		   const struct vitro_cancel *cancel, struct vitro_error *err)
{
	const struct scene *scene = facts->scene;
	AUTO_STRLIST struct strlist gaps = { 0 };

	facts->lists = json_pack("{s{}}", "omitted");
	if (!facts->lists)
		return error_no_memory(err);
	if (scene->target)
		TRY(target_scan(&facts->target, audit->target.resolved, scene->target,
				&scene->secrets, err));
	TRY(observe_syntax(facts, cancel, err));
	TRY(decoys_plant(&facts->decoys, scene, &gaps, err));
	if (facts_take_gaps(facts, TOPIC_DECOYS, &gaps) < 0 || note_mounts(facts) < 0)
		return error_no_memory(err);
	return changes_begin(&facts->changes, scene->door, err);
}

static int run_observed(struct facts *facts, const struct vitro_command *given, struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = vitro_command_copy(given);
	const struct scene *scene = facts->scene;

	if (!command || (given->spawn.argv.count == 0 &&
			 strlist_extend(&command->spawn.argv, &scene->start_settings.image_argv) < 0))
		return error_no_memory(err);
	if (command->spawn.argv.count == 0)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "no program was given, and the image has no default command"),
				 err,
				 "name one, as in: vitro audit --target ./skill -- ./install.sh");
	command_observe(command, OBSERVE_ACTIVITY);
	for (size_t i = 0; i < facts->decoys.files.count; i++)
		TRY(command_add_decoy(command, facts->decoys.files.items[i], err));
	facts->timeout_ms = command->spawn.timeout_ms;
	TRY(vitro_sandbox_exec(scene->sandbox, command, &facts->result, err));
	TRY(check_cancel(given, err));
	return observe_activity(facts) < 0 || observe_output(facts) < 0 ? error_no_memory(err) : 0;
}

/* `total` is the length of the list before it was truncated. */
static int note_truncated(struct facts *facts, const char *list, size_t total)
{
	return facts_note_omitted(facts, list,
				  total - json_array_size(json_object_get(facts->lists, list)));
}

static int note_deep_directories(struct facts *facts)
{
	const struct change_set *set = &facts->changes.set;

	for (size_t i = 0; i < set->count; i++)
		if (S_ISDIR(set->items[i].after.mode) && strlen(set->items[i].path) > DIFF_MAX_PATH)
			return facts_add_gap(
				facts, SIGHT_FILES, true,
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
static int collect_changes(struct facts *facts, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist gaps = { 0 };
	struct vitro_error problem;
	int status;

	errno = 0;
	status = changes_collect(&facts->changes, &problem);
	TRY(check_memory(err));
	if (status < 0 && facts_add_gap(facts, SIGHT_FILES, true, "%s", problem.message) < 0)
		return error_no_memory(err);
	if (status == 0)
		status = packages_report(&facts->changes, &facts->target.declarations,
					 &facts->scene->secrets, facts->lists, &gaps, &problem);
	TRY(check_memory(err));
	if (status < 0 &&
	    (!facts_new_list(facts, "packages") || strlist_add(&gaps, problem.message) < 0))
		return error_no_memory(err);
	if (facts_take_gaps(facts, SIGHT_PACKAGES, &gaps) < 0 || note_deep_directories(facts) < 0 ||
	    observe_git_hooks(facts) < 0)
		return error_no_memory(err);

	TRY(target_report(&facts->target, facts->lists, &gaps, err));
	TRY(check_memory(err));
	if (facts_take_gaps(facts, SIGHT_TARGET, &gaps) < 0 ||
	    note_truncated(facts, "hardcoded_paths", facts->target.hardcoded_path_count) < 0)
		return error_no_memory(err);
	return 0;
}

/* Runs after the rules, so that the changes which findings cite survive truncation. */
static int list_changes(struct facts *facts, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist gaps = { 0 };

	TRY(changes_report(&facts->changes, &facts->scene->secrets, facts->lists, &gaps, err));
	if (facts_take_gaps(facts, SIGHT_DIFFS, &gaps) < 0 ||
	    note_truncated(facts, "changes", facts->changes.set.count) < 0)
		return error_no_memory(err);
	return 0;
}

static json_t *describe_target(const struct facts *facts, const struct vitro_audit *audit)
{
	const struct scene *scene = facts->scene;

	if (!scene->target)
		return json_null();
	return json_pack("{so so sb}", "source", facts_text(facts, audit->target.from), "path",
			 facts_text(facts, scene->target), "is_file", scene->target_is_file);
}

static int evaluate_and_report(struct facts *facts, const struct vitro_audit *audit, json_t *report,
		    struct vitro_error *err)
{
	AUTO_FINDINGS struct findings findings = { .audit = audit, .facts = facts };

	errno = 0;
	if (judge_conduct(&findings) < 0 || judge_ending(&findings) < 0 ||
	    judge_files(&findings) < 0 || judge_network(&findings) < 0 ||
	    judge_target(&findings) < 0)
		return error_no_memory(err);
	TRY(list_changes(facts, err));
	TRY(check_memory(err));
	if (findings_report(&findings, report) < 0 ||
	    json_object_set_new(report, "target", describe_target(facts, audit)) < 0 ||
	    json_object_set_new(report, "result", result_to_json(facts->result)) < 0 ||
	    json_object_update(report, facts->lists) < 0)
		return error_no_memory(err);
	return 0;
}

/* A failed commit is recorded in the report, so that the report is not lost. */
static int keep_or_commit(const struct facts *facts, const struct vitro_audit *audit, json_t *report)
{
	const struct scene *scene = facts->scene;
	struct vitro_error problem;
	int status = decoys_remove(&facts->decoys, scene, &problem);

	if (audit->keeps)
		TRY(json_object_set_new(report, "sandbox",
					json_text(vitro_sandbox_name(scene->sandbox))));
	if (!audit->image)
		return 0;
	if (status == 0)
		status = scene_commit(scene, &facts->changes.set, audit->image, &problem);
	if (status == 0)
		return json_object_set_new(report, "committed", json_text(audit->image));
	mask_error(&scene->secrets, &problem);
	return json_object_set_new(report, "commit_error", error_to_json(&problem));
}

static int run_audit(struct scene *scene, const struct vitro_audit *audit,
		   const struct vitro_command *command, char **json, struct vitro_error *err)
{
	AUTO_JSON json_t *report = json_pack("{ss}", "schema", "vitro.audit/1");
	AUTO_FACTS struct facts facts = { .scene = scene };

	TRY(check_cancel(command, err));
	TRY(prepare(&facts, audit, command->cancel, err));
	TRY(run_observed(&facts, command, err));
	TRY(collect_changes(&facts, err));
	TRY(evaluate_and_report(&facts, audit, report, err));
	TRY(check_cancel(command, err));
	if ((audit->keeps || audit->image) && keep_or_commit(&facts, audit, report) < 0)
		return error_no_memory(err);
	return json_report(take_pointer(&report), json, err);
}

int vitro_audit_run(const struct vitro_audit *audit, const struct vitro_spec *spec,
		    const struct vitro_command *command, char **json, struct vitro_error *err)
{
	AUTO_SCENE struct scene scene = { 0 };
	int status = scene_open(&scene, audit, spec, command, err);

	if (status == 0)
		status = run_audit(&scene, audit, command, json, err);
	if (status < 0)
		mask_error(&scene.secrets, err);
	scene.is_kept = status == 0 && audit->keeps;
	return status;
}
