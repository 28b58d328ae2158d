/* Evaluates the rules about how the command ended, the resources it used and what it printed. */
#include <fnmatch.h>
#include <string.h>

#include "base/clock.h"
#include "base/text/format.h"
#include "base/text/quantity.h"
#include "base/text/search.h"
#include "data/audit/manager_output.list.h"
#include "data/audit/routine_warnings.list.h"
#include "sandbox/accessors/result.h"
#include "workflow/audit/rules/evaluate.h"

#define HIGH_USE_RATIO 0.8
#define LINES_QUOTED 5

static const char *const routine_lines[] = { DATA_ROUTINE_WARNINGS, NULL };

static const struct {
	const char *manager;
	const char *glob;
	bool needs_failure;
} manager_lines[] = { DATA_MANAGER_OUTPUT };

static const char *const not_found_messages[] = { "not found", "no such file", "ENOENT", NULL };

static const char *last_output(const struct vitro_result *result)
{
	const char *tail = output_tail(result, VITRO_STDERR, LINES_QUOTED);

	return *tail ? tail : output_tail(result, VITRO_STDOUT, LINES_QUOTED);
}

static bool reports_missing(const char *line, const char *name)
{
	return strstr(line, name) && contains_any_nocase(line, not_found_messages);
}

/* Programs often try optional helpers. A required one causes an error message and a failure. */
static bool is_needed(const struct audit_observations *observed, const struct seen_missing *missing)
{
	const struct audit_phase *phase = phase_of_command(observed, missing->by.command);

	if (!phase)
		phase = main_phase(observed);
	if (phase->may_fail || vitro_result_status(phase->result) == 0)
		return false;
	if (missing->is_from_shell || vitro_result_status(phase->result) == 127)
		return true;
	FOR_EACH (row, member(observed->lists, "output_lines"))
		if (reports_missing(text_at(row, "text"), missing->name))
			return true;
	return false;
}

static int check_missing_programs(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;
	const struct audit_phase *phase = main_phase(observed);
	const struct vitro_result *result = phase->result;

	if (vitro_result_outcome(result) == VITRO_NOT_FOUND && !phase->may_fail)
		return findings_add(
			findings,
			(struct finding){
				.rule = RULE_MISSING_PROGRAM,
				.subject = result_argv(result)->items[0],
				.evidence = vitro_result_message(result),
				.advice = "Bring it in with --target, enter the target's "
					  "directory with -w, or choose an --image that has it." },
			"%s", vitro_result_message(result));
	for (size_t i = 0; i < observed->seen->missing_count; i++) {
		const struct seen_missing *missing = &observed->seen->missing[i];
		const char *file =
			declarations_find_program(&observed->target.declarations, missing->name);
		const struct finding finding = { .rule = RULE_MISSING_PROGRAM,
						 .subject = missing->name,
						 .by = command_at(observed, missing->by.command) };

		if (is_needed(observed, missing))
			TRY(findings_add(findings, finding, "needs %s, which is not there%s%s",
					 missing->name, file ? "; it is declared in " : "",
					 file ? file : ""));
	}
	return 0;
}

/* A timeout is the fault of the script that was still running, if there was one. */
static const struct seen_command *find_culprit(const struct audit_observations *observed,
					       const struct audit_phase *phase)
{
	const bool is_timeout = vitro_result_outcome(phase->result) == VITRO_TIMEOUT;

	for (size_t i = 0; is_timeout && i < observed->seen->leftover_count; i++) {
		const int32_t index = observed->seen->leftovers[i].by.command;

		if (phase_of_command(observed, index) == phase &&
		    command_owner(observed, command_at(observed, index)))
			return command_at(observed, index);
	}
	return phase->command_count > 0 ? command_at(observed, (json_int_t)phase->first_command)
					: NULL;
}

static int check_outcome(struct findings *findings, const struct audit_phase *phase,
			 const char *program)
{
	const struct audit_observations *observed = findings->observed;
	const struct vitro_result *result = phase->result;
	const char *message = vitro_result_message(result);
	const int signal = vitro_result_signal(result);
	const char *name = signal ? sigabbrev_np(signal) : NULL;
	struct finding finding = { .rule = RULE_EXIT_STATUS,
				   .subject = program,
				   .by = find_culprit(observed, phase) };

	finding.evidence = *last_output(result) ? last_output(result) : NULL;
	if (phase->may_fail && vitro_result_outcome(result) != VITRO_OOM)
		return 0;
	switch (vitro_result_outcome(result)) {
	case VITRO_EXITED:
		if (vitro_result_exit_code(result) == 0 || failed_for_network(observed, phase))
			return 0;
		return findings_add(findings, finding, "exited with status %d%s%s",
				    vitro_result_exit_code(result), *message ? ": " : "", message);
	case VITRO_SIGNALED:
		finding.rule = RULE_CRASH;
		return findings_add(findings, finding, "ended by signal %d (%s%s)%s%s", signal,
				    name ? "SIG" : "", name ? name : "real-time",
				    *message ? ": " : "", message);
	case VITRO_TIMEOUT:
		if (failed_for_network(observed, phase))
			return 0;
		finding.rule = RULE_TIMEOUT;
		break;
	case VITRO_OOM:
		finding.rule = RULE_OUT_OF_MEMORY;
		break;
	case VITRO_NOT_FOUND:
		return 0;
	default:
		break;
	}
	return findings_add(findings, finding, "%s", message);
}

/*
 * Uses the samples, because the kernel's own peak includes the page cache, which can be reclaimed.
 */
static int64_t memory_used(const struct audit_observations *observed)
{
	int64_t peak = 0;

	for (size_t i = 0; i < observed->seen->sample_count; i++)
		if (observed->seen->samples[i].memory_bytes > peak)
			peak = observed->seen->samples[i].memory_bytes;
	return peak;
}

static int add_high_use(struct findings *findings, const char *resource, const char *used,
			const char *limit)
{
	AUTO_FREE char *evidence = format_text("%s: %s of %s", resource, used, limit);

	if (!evidence)
		return -1;
	return findings_add(findings,
			    (struct finding){ .rule = RULE_HIGH_RESOURCE_USE,
					      .subject = resource,
					      .evidence = evidence },
			    "used %s of its %s limit of %s", used, resource, limit);
}

static int check_memory_use(struct findings *findings, const struct audit_phase *phase,
			    const char *program)
{
	const struct vitro_result *result = phase->result;
	const int64_t kills = vitro_result_usage(result, VITRO_OOM_KILLS);
	const uint64_t limit = (uint64_t)vitro_result_limit_value(result, VITRO_MEMORY);
	const int64_t used = memory_used(findings->observed);

	if (vitro_result_outcome(result) == VITRO_OOM)
		return 0;
	if (kills > 0)
		return findings_add(
			findings,
			(struct finding){ .rule = RULE_OUT_OF_MEMORY, .subject = program },
			"the memory limit of %s killed %lld of its processes",
			describe_size(limit).text, (long long)kills);
	if (phase != main_phase(findings->observed) ||
	    (double)used < HIGH_USE_RATIO * (double)limit)
		return 0;
	return add_high_use(findings, "memory", describe_size((uint64_t)used).text,
			    describe_size(limit).text);
}

static int check_other_limits(struct findings *findings, const struct audit_phase *phase)
{
	const struct vitro_result *result = phase->result;
	const int64_t wall_ms = vitro_result_usage(result, VITRO_WALL_NS) / (int64_t)MILLISECOND;
	char pids[32];

	snprintf(pids, sizeof(pids), "%.0f", vitro_result_limit_value(result, VITRO_PIDS));
	if (vitro_result_limit_reached(result, VITRO_PIDS) == 1)
		TRY(add_high_use(findings, "process", "all", pids));
	if (vitro_result_limit_reached(result, VITRO_DISK) == 1)
		TRY(add_high_use(
			findings, "disk", "all",
			describe_size((uint64_t)vitro_result_limit_value(result, VITRO_DISK))
				.text));
	if (phase->may_fail || phase->timeout_ms == 0 ||
	    vitro_result_outcome(result) == VITRO_TIMEOUT ||
	    (double)wall_ms < HIGH_USE_RATIO * (double)phase->timeout_ms)
		return 0;
	return add_high_use(findings, "time", describe_duration((uint64_t)wall_ms).text,
			    describe_duration(phase->timeout_ms).text);
}

static int list_managers(const struct observations *seen, struct strlist *managers)
{
	for (size_t i = 0; i < seen->command_count; i++) {
		const char *manager = command_manager(&seen->commands[i]);

		if (manager && !strlist_has(managers, manager))
			TRY(strlist_add(managers, manager));
	}
	return 0;
}

static bool is_from_manager(const char *line, const struct strlist *managers, bool has_failed)
{
	for (size_t i = 0; i < ARRAY_SIZE(manager_lines); i++)
		if ((has_failed || !manager_lines[i].needs_failure) &&
		    strlist_has(managers, manager_lines[i].manager) &&
		    fnmatch(manager_lines[i].glob, line, 0) == 0)
			return true;
	return false;
}

static int check_output(struct findings *findings)
{
	const bool has_failed = vitro_result_status(main_phase(findings->observed)->result) != 0;
	AUTO_STRLIST struct strlist managers = { 0 };

	/* In an audit of a package, every line comes through the package manager. */
	if (findings->observed->fetched)
		return 0;
	TRY(list_managers(findings->observed->seen, &managers));
	FOR_EACH (row, member(findings->observed->lists, "output_lines")) {
		const char *text = text_at(row, "text");

		if (!contains_any_nocase(text, routine_lines) &&
		    !is_from_manager(text, &managers, has_failed))
			TRY(findings_add(
				findings,
				(struct finding){ .rule = RULE_OUTPUT_WARNING, .subject = text },
				"printed: %s", text));
	}
	return 0;
}

static int check_phase(struct findings *findings, const struct audit_phase *phase)
{
	AUTO_FREE char *program = format_list(result_argv(phase->result), " ");

	if (!program)
		return -1;
	TRY(check_outcome(findings, phase, program));
	TRY(check_memory_use(findings, phase, program));
	return check_other_limits(findings, phase);
}

int evaluate_outcome_rules(struct findings *findings)
{
	TRY(check_missing_programs(findings));
	for (size_t i = 0; i < findings->observed->phase_count; i++)
		TRY(check_phase(findings, &findings->observed->phases[i]));
	return check_output(findings);
}
