/*
 * Implements `vitro doctor`: checks each engine, then runs a test program on it and inspects its
 * confinement from the inside.
 */
#include <string.h>

#include "base/io.h"
#include "sandbox/accessors/command.h"
#include "sandbox/process/result.h"
#include "sandbox/spec/spec.h"

static int run_test_program(const struct engine *engine, const struct doctor_report *report,
			    struct vitro_result **result, struct vitro_error *err)
{
	AUTO_COMMAND struct vitro_command *command = vitro_command_new();
	AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();

	if (!spec || !command)
		return error_no_memory(err);
	TRY(vitro_spec_set_engine(spec, engine->name, err));
	if (engine->has_host_image)
		TRY(vitro_spec_set_image(spec, HOST_IMAGE, err));
	if (engine->accepts_placement) {
		TRY(set_text(&spec->config.cluster.context, report->context, err));
		TRY(set_text(&spec->config.cluster.namespace, report->namespace, err));
	}
	TRY(vitro_command_set_argv(command, WORDS("cat", "/proc/self/status", "/proc/self/mounts"),
				   err));
	return vitro_run(spec, command, result, err);
}

static void check_confinement(struct doctor_report *report, const char *output)
{
	if (text_number(output, "Seccomp:") == 2 && text_number(output, "NoNewPrivs:") == 1)
		doctor_report_add(report, "seccomp", CHECK_OK, NULL,
				  "the program ran under a filter, with no_new_privs");
	else
		doctor_report_add(report, "seccomp", CHECK_FAILED,
				  "turn the engine's seccomp profile on",
				  "the program ran with no filter, or without no_new_privs");
	if (strstr(output, " / overlay ") || strstr(output, " / fuse"))
		doctor_report_add(report, "overlay", CHECK_OK, NULL,
				  "writes go to a throwaway layer");
	else
		doctor_report_add(
			report, "overlay", CHECK_WARNING,
			"keep the engine's files (for native, VITRO_HOME) on ext4, XFS or Btrfs",
			"no overlay could be mounted, so each start copies its image");
}

static bool is_kernel_enforced(uint32_t enforcer)
{
	return enforcer == BY_CGROUP1 || enforcer == BY_CGROUP2 || enforcer == BY_ENGINE;
}

static void check_limits(struct doctor_report *report, const struct vitro_result *result)
{
	bool by_kernel = true;

	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++)
		by_kernel &= i == VITRO_DISK || (i == VITRO_PIDS && !result->engine->limits_pids) ||
			     is_kernel_enforced(result->limits[i].enforcer);
	if (by_kernel)
		doctor_report_add(report, "cgroups", CHECK_OK, NULL, "cgroups limit memory%s",
				  result->engine->limits_pids ? ", CPU time and processes"
							      : " and CPU time");
	else
		doctor_report_add(
			report, "cgroups", CHECK_WARNING,
			"on cgroup v2 with systemd, log in or run `loginctl enable-linger`, "
			"and set Delegate=cpu memory pids in user@.service",
			"some limits are enforced by a watchdog instead of a cgroup, and can be exceeded briefly");
}

/* Returns the test program's result, or NULL if it did not run. */
static struct vitro_result *try_engine(const struct engine *engine, struct doctor_report *report)
{
	struct vitro_result *result = NULL;
	struct vitro_error err;

	if (report->has_failed) {
		doctor_report_add(report, "start", CHECK_SKIPPED, NULL, "an earlier check failed");
	} else if (!engine->has_host_image && !getenv("VITRO_IMAGE")) {
		doctor_report_add(report, "start", CHECK_SKIPPED,
				  "set VITRO_IMAGE to an image that has cat",
				  "no pod was started, so the cluster's network was not tested");
	} else if (run_test_program(engine, report, &result, &err) != 0) {
		/* An engine on another machine cannot use the image "host". */
		if (engine->has_host_image && engine->may_be_remote && err.code == VITRO_E_REFUSED)
			doctor_report_add(report, "start", CHECK_SKIPPED, NULL, "%s", err.message);
		else
			doctor_report_add_failure(report, "start", &err);
	} else if (vitro_result_status(result) != 0) {
		doctor_report_add(report, "start", CHECK_FAILED,
				  "see what `vitro run cat /proc/self/status` says",
				  "the sandbox started, but cat ended with status %d: %s%s",
				  vitro_result_status(result), vitro_result_message(result),
				  vitro_result_output(result, VITRO_STDERR, NULL));
	} else {
		doctor_report_add(report, "start", CHECK_OK, NULL, "%s",
				  engine->is_isolated
					  ? "namespaces, mounts and a program all worked"
					  : "a program ran, with no isolation");
		if (engine->is_isolated) {
			check_confinement(report, vitro_result_output(result, VITRO_STDOUT, NULL));
			check_limits(report, result);
		}
	}
	return result;
}

static json_t *checks_to_json(const struct doctor_report *report)
{
	static const char *const statuses[] = { "ok", "warning", "failed", "skipped" };
	json_t *checks = report->is_incomplete ? NULL : json_array();

	for (size_t i = 0; i < report->count; i++) {
		const struct check *check = &report->checks[i];

		checks = json_with_item(checks, json_pack("{ss ss so so}", "name", check->name,
							  "status", statuses[check->status],
							  "detail", json_text(check->detail),
							  "remedy", json_text(check->remedy)));
	}
	return checks;
}

static json_t *check_engine(const struct engine *engine, const struct cluster *cluster, bool *works)
{
	AUTO(doctor_report_release)
	struct doctor_report report = { .context = cluster->context,
					.namespace = cluster->namespace };
	const char *by[LIMIT_COUNT];
	struct vitro_result *result;

	engine->check_host(engine, &report);
	result = try_engine(engine, &report);
	for (enum vitro_limit i = 0; i < LIMIT_COUNT; i++)
		by[i] = enforcer_name(result ? result->limits[i].enforcer : BY_NONE);
	vitro_result_free(result);
	*works |= !report.has_failed;
	return json_pack("{ss sb so s{ss ss ss ss}}", "name", engine->name, "ok",
			 !report.has_failed, "checks", checks_to_json(&report), "limits", "memory",
			 by[VITRO_MEMORY], "cpus", by[VITRO_CPUS], "pids", by[VITRO_PIDS], "disk",
			 by[VITRO_DISK]);
}

int vitro_doctor(const char *engine_name, const struct vitro_spec *spec, char **json,
		 struct vitro_error *err)
{
	CALL_SCOPE(spec ? spec->scope.context : NULL, NULL);
	const struct cluster cluster = spec ? spec->config.cluster : (struct cluster){ 0 };
	AUTO_JSON json_t *engines = json_array();
	const struct engine *chosen;
	const struct engine *engine;
	bool works = false;

	TRY(engine_find(engine_name ? engine_name : "auto", &chosen, err));
	for (size_t i = 0; (engine = engine_at(i)); i++)
		if ((chosen ? engine == chosen : engine->is_automatic) &&
		    json_array_append_new(engines, check_engine(engine, &cluster, &works)) < 0)
			return error_no_memory(err);
	return json_report(json_pack("{ss sb sO}", "schema", "vitro.doctor/1", "ok", works,
				     "engines", engines),
			   json, err);
}
