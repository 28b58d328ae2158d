#include "workflow/repro/runtime_evidence.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>

#include "base/text/search.h"

static struct report *latest(struct runtime_reports *reports)
{
	return reports->count > 1 ? &reports->last : &reports->first;
}

/*
 * When one thread fails, others often fail in turn, so the first report has the bug. But a program
 * lives on after a traceback that it prints itself, and nothing follows the report of a fault.
 */
static struct report *choose(struct runtime_reports *reports, bool is_log, bool is_fault)
{
	struct report *first = &reports->first, *last = latest(reports);

	if (is_fault && last->ending == ENDS_WITH_SIGNAL)
		return last;
	if (is_log ||
	    (first->tool == last->tool && (last->tool == TOOL_RUST || last->tool == TOOL_JVM)))
		return first;
	return last;
}

static bool has_function(const struct stack *stack, const char *const *parts)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->frames[i].function && find_any(stack->frames[i].function, parts))
			return true;
	return false;
}

/* Whether the stack shows that the signal did not come from the code that writes this report. */
static bool is_contradicted(const struct report *report, const struct report *native)
{
	const struct stack *stack = &native->stacks[STACK_CRASH];

	return (report->tool == TOOL_LIBC || report->tool == TOOL_CXX) &&
	       has_function(stack, WORDS("abort", "raise", "kill")) &&
	       !has_function(stack, WORDS("assert", "terminate", "__cxa_", "_Unwind_"));
}

/* Whether the program ended as it does after such a report. */
static bool explains_end(const struct report *report, const struct runtime_evidence *evidence)
{
	const int signal = evidence->fault_signal;

	if (report->tool == TOOL_RUST && report->is_panic)
		return signal ? signal == SIGABRT || signal == SIGILL
			      : report->ending == ENDS_THREAD ||
					evidence->exit_code == RUST_PANIC_STATUS ||
					evidence->exit_code == 128 + SIGABRT;
	if (signal)
		return report->ending == ENDS_WITH_SIGNAL &&
		       (signal == SIGABRT || report->tool == TOOL_PYTHON ||
			report->tool == TOOL_GO);
	/* A wrapper's child is not seen to abort where the program cannot be traced. */
	if (report->ending == ENDS_WITH_SIGNAL)
		return report->tool == TOOL_GO && evidence->exit_code > 0;
	return report->ending == ENDS_THREAD || evidence->exit_code > 0;
}

static bool is_trusted(const struct report *report, const struct runtime_evidence *evidence)
{
	if (!evidence->trusts_stderr || evidence->exit_code == 0)
		return false;
	return explains_end(report, evidence) ||
	       (!evidence->fault_signal && evidence->exit_code > 0);
}

static enum proof weigh_output(const struct report *report, const struct runtime_evidence *evidence)
{
	if (report->is_echo || !explains_end(report, evidence) ||
	    is_contradicted(report, evidence->native))
		return PROOF_NONE;
	if (evidence->fault_signal && report->ending == ENDS_WITH_SIGNAL)
		return PROOF_FOUND;
	return report->has_backtrace ? PROOF_NEEDS_CONTROL : PROOF_NONE;
}

/* Only Node itself knows where a value with no stack was thrown, and it says so on stderr. */
static void complete_thrown_value(struct report *logged, struct report *on_stderr)
{
	if (logged->tool == TOOL_NODE && on_stderr->tool == TOOL_NODE && !on_stderr->is_echo &&
	    !stack_site(&logged->stacks[STACK_CRASH]) &&
	    stack_site(&on_stderr->stacks[STACK_CRASH]))
		stack_move(&logged->stacks[STACK_CRASH], &on_stderr->stacks[STACK_CRASH]);
}

static struct runtime_finding weigh_log(const struct runtime_evidence *evidence)
{
	struct report *report = choose(evidence->log, true, evidence->fault_signal);

	complete_thrown_value(report, latest(evidence->on_stderr));
	return (struct runtime_finding){ report, "log",
					 explains_end(report, evidence) ? PROOF_FOUND
									: PROOF_NONE };
}

/*
 * The test runners of Rust and Go pass a report on to stdout, and so does a script with 2>&1. But
 * stdout is also where programs put data, so a report there is not even a candidate without proof.
 */
static struct runtime_finding weigh_stdout(const struct runtime_evidence *evidence)
{
	struct report *report = choose(evidence->on_stdout, false, evidence->fault_signal);
	const enum proof proof = weigh_output(report, evidence);

	return (struct runtime_finding){ proof ? report : NULL, "stdout", proof };
}

/* Loggers write to either stream. Only a control run shows whether the exception was caught. */
static struct runtime_finding weigh_java_trace(const struct runtime_evidence *evidence)
{
	const bool is_on_stderr = evidence->on_stderr->handled.tool == TOOL_JVM;
	struct report *trace = &(is_on_stderr ? evidence->on_stderr : evidence->on_stdout)->handled;

	if (trace->tool != TOOL_JVM || evidence->exit_code <= 0 || evidence->fault_signal)
		return (struct runtime_finding){ 0 };
	return (struct runtime_finding){ trace, is_on_stderr ? "stderr" : "stdout",
					 PROOF_NEEDS_CONTROL };
}

/* A handler that prints the stack and fails reports a crash. One that prints a message does not. */
static bool node_handler_gave_up(const struct runtime_evidence *evidence)
{
	const struct stack_frame *site = stack_site(&evidence->log->handled.stacks[STACK_CRASH]);
	char place[PATH_MAX];

	if (!site || !site->file || evidence->exit_code <= 0)
		return false;
	snprintf(place, sizeof(place), "%s:%" PRId64 ":%" PRId64, site->file, site->line,
		 site->column);
	for (enum vitro_stream i = VITRO_STDOUT; i <= VITRO_STDERR; i++) {
		struct slice said;

		said.at = vitro_result_output(evidence->result, i, &said.size);
		if (slice_find(said, place))
			return true;
	}
	return false;
}

struct runtime_finding runtime_evidence_weigh(const struct runtime_evidence *evidence)
{
	struct runtime_finding logged = { 0 }, printed = { 0 };

	if (evidence->log->count > 0)
		logged = weigh_log(evidence);
	else if (!evidence->fault_signal && node_handler_gave_up(evidence))
		logged = (struct runtime_finding){ &evidence->log->handled, "log", PROOF_FOUND };
	if (evidence->on_stderr->count > 0) {
		printed.report = choose(evidence->on_stderr, false, evidence->fault_signal);
		printed.source = "stderr";
		printed.proof = is_trusted(printed.report, evidence)
					? PROOF_FOUND
					: weigh_output(printed.report, evidence);
	} else if (evidence->on_stdout->count > 0) {
		printed = weigh_stdout(evidence);
	}
	if (!printed.report && !logged.report)
		return weigh_java_trace(evidence);
	return logged.report && logged.proof >= printed.proof ? logged : printed;
}

bool runtime_reports_refute(const struct runtime_reports *control, const struct report *report)
{
	if (report->may_be_caught && control->handled.tool != TOOL_NONE)
		return true;
	return control->tools_with_backtrace & 1U << report->tool;
}

int runtime_report_take_native(struct report *report, struct report *native)
{
	struct stack *stack = &native->stacks[STACK_CRASH], *own = &report->stacks[STACK_CRASH];
	const struct stack_frame *place = stack_site(&report->place);
	struct stack_frame *site;

	if (report->ending != ENDS_WITH_SIGNAL || native->tool == TOOL_NONE)
		return 0;
	if (report->tool == TOOL_PYTHON) {
		report->cause = native->class;
		stack_move(&report->stacks[STACK_CAUSE], stack);
		return 0;
	}
	if (report->tool == TOOL_RUST)
		rust_mark_library_frames(stack);
	site = (struct stack_frame *)stack_site(stack);
	/* An assertion names its function even in a stripped program. */
	if ((report->tool != TOOL_LIBC && report->tool != TOOL_CXX && report->tool != TOOL_RUST) ||
	    !site || (!site->function && stack_site(own)))
		return 0;
	if (place && !site->file)
		TRY(stack_frame_copy_place(site, place));
	stack_move(own, stack);
	return 0;
}
