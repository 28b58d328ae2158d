#include "workflow/repro/verdict.h"

#include <signal.h>
#include <stdio.h>

#include "proto/fault.h"
#include "workflow/repro/runtime_evidence.h"
#include "workflow/repro/trial.h"

/* libFuzzer's exit codes. */
enum { FUZZER_TIMEOUT = 70, FUZZER_OOM = 71, FUZZER_ERROR = 77 };

struct evidence {
	struct parsed_log log;
	struct parsed_log on_stderr; /* untrusted, because the input may influence it */
	struct parsed_log on_stdout; /* read only after an abnormal end */
	int exit_code;		     /* -1 unless it exited */
	bool is_fault;
	bool is_abnormal;
};

static void evidence_release(struct evidence *evidence)
{
	parsed_log_release(&evidence->log);
	parsed_log_release(&evidence->on_stderr);
	parsed_log_release(&evidence->on_stdout);
}

void verdict_release(struct verdict *verdict)
{
	report_release(&verdict->report);
	report_release(&verdict->candidate);
	*verdict = (struct verdict){ 0 };
}

const char *status_name(enum status status)
{
	static const char *const names[] = { "clean", "incomplete", "crash" };

	return names[status];
}

const char *reason_name(enum reason reason)
{
	static const char *const names[] = {
		NULL,
		"timeout",
		"oom",
		"not_started",
		"sanitizer_failed",
		"killed",
		"unconfirmed_report",
		"log_lost",
		"child_fault",
		"not_reproduced",
	};

	return names[reason];
}

static int parse_stream(struct parsed_log *parsed, const struct vitro_result *result,
			enum vitro_stream stream, struct slice input)
{
	struct slice text;

	text.at = vitro_result_output(result, stream, &text.size);
	return parsed_log_parse_output(parsed, text, input);
}

static int collect_evidence(struct evidence *evidence, const struct trial *trial,
			    struct slice input)
{
	const struct vitro_result *result = trial->result;

	evidence->exit_code = -1;
	/* A server may outlive its worker. */
	evidence->is_fault = trial->fault.signal != 0;
	TRY(parsed_log_parse(&evidence->log, buffer_text(&trial->log), trial->log.size));
	if (trial->stopped_server)
		return parse_stream(&evidence->on_stderr, trial->stopped_server, VITRO_STDERR,
				    input);
	if (!result)
		return 0;
	evidence->exit_code = vitro_result_exit_code(result);
	evidence->is_abnormal = evidence->exit_code != 0;
	/* A wrapper script passes the fault of its child on as a status. */
	evidence->is_fault = vitro_result_outcome(result) == VITRO_SIGNALED
				     ? is_fault_signal(vitro_result_signal(result))
				     : evidence->is_fault && evidence->exit_code > 0;
	if (evidence->is_abnormal)
		TRY(parse_stream(&evidence->on_stdout, result, VITRO_STDOUT, input));
	return parse_stream(&evidence->on_stderr, result, VITRO_STDERR, input);
}

static void move_report(struct report *to, struct report *from)
{
	report_release(to);
	*to = *from;
	*from = (struct report){ 0 };
}

/* If a path has spaces, a runtime error gives only its last word. */
static bool is_same_place(const struct stack_frame *logged, const struct stack_frame *on_stderr)
{
	const char *space = logged->file ? strrchr(logged->file, ' ') : NULL;

	return logged->file && on_stderr->file && logged->line == on_stderr->line &&
	       strcmp(space ? space + 1 : logged->file, on_stderr->file) == 0;
}

/*
 * Under gcc's ASan+UBSan the log has only UBSan's summary. The class and the place stay the log's,
 * and the stack comes from the last report on stderr, if that names the same line.
 */
static void complete_summary(struct report *logged, struct report *on_stderr)
{
	struct stack *own = &logged->stacks[STACK_CRASH];
	struct stack *stderr_stack = &on_stderr->stacks[STACK_CRASH];

	if (logged->tool != TOOL_UBSAN || logged->headline || on_stderr->tool != TOOL_UBSAN ||
	    !on_stderr->place.count || !own->count ||
	    !is_same_place(own->frames, on_stderr->place.frames))
		return;
	stack_release(own);
	*own = *stderr_stack;
	*stderr_stack = (struct stack){ 0 };
	logged->headline = take_pointer(&on_stderr->headline);
	logged->access = on_stderr->access;
}

/*
 * libFuzzer writes its own lines to stderr, last of all, and only their stack to the log. Returns
 * whether the exit code is the one that libFuzzer uses after the report that is now in the log.
 */
static bool adopt_fuzzer_report(struct evidence *evidence)
{
	struct report *on_stderr = parsed_log_latest(&evidence->on_stderr);
	struct parsed_log *log = &evidence->log;

	if (evidence->exit_code != FUZZER_ERROR)
		return false;
	if (log->count > 0)
		return report_is_class(&log->first, "memory-leak");
	if (on_stderr->tool != TOOL_LIBFUZZER || log->loose.count == 0)
		return false;
	move_report(&log->first, on_stderr);
	stack_release(&log->first.stacks[STACK_CRASH]);
	log->first.stacks[STACK_CRASH] = log->loose;
	log->loose = (struct stack){ 0 };
	log->count = 1;
	return true;
}

static enum reason set_reason(struct verdict *verdict, enum reason reason, const char *message)
{
	snprintf(verdict->message, sizeof(verdict->message), "%s", message);
	return reason;
}

static enum reason reason_from_outcome(struct verdict *verdict, const struct trial *trial)
{
	const struct vitro_result *result = trial->result;

	if (trial->exchange.has_timed_out)
		return set_reason(verdict,
				  trial->exchange.has_connected ? REASON_TIMEOUT
								: REASON_NOT_STARTED,
				  trial->exchange.has_connected
					  ? "the server did not close the connection in time"
					  : "the server did not accept a connection in time");
	if (!result)
		return REASON_NONE;
	switch (vitro_result_outcome(result)) {
	case VITRO_TIMEOUT:
		return set_reason(verdict, REASON_TIMEOUT, vitro_result_message(result));
	case VITRO_OOM:
		return set_reason(verdict, REASON_OOM, vitro_result_message(result));
	case VITRO_NOT_FOUND:
	case VITRO_NOT_EXECUTABLE:
		return set_reason(verdict, REASON_NOT_STARTED, vitro_result_message(result));
	case VITRO_CANCELLED:
		return set_reason(verdict, REASON_KILLED, vitro_result_message(result));
	default:
		return REASON_NONE;
	}
}

/*
 * TSan and MSan can fail before they have a log. Such a line on stderr counts unless it echoes the
 * input.
 */
static const char *find_failure(const struct evidence *evidence, struct slice input)
{
	const char *on_stderr = evidence->on_stderr.failure;

	if (evidence->log.count > 0)
		return NULL;
	if (evidence->log.failure)
		return evidence->log.failure;
	if (!on_stderr || !evidence->is_abnormal ||
	    slice_find(input, evidence->on_stderr.failure_words))
		return NULL;
	return on_stderr;
}

static enum reason find_incomplete_reason(struct verdict *verdict, const struct trial *trial,
					  struct evidence *evidence, struct slice input)
{
	const struct report *on_stderr = parsed_log_latest(&evidence->on_stderr);
	const char *failure = find_failure(evidence, input);
	const enum reason reason = reason_from_outcome(verdict, trial);

	if (reason)
		return reason;
	if (failure)
		return set_reason(verdict, REASON_SANITIZER_FAILED, failure);
	if (trial->is_exchange && !trial->exchange.has_connected)
		return set_reason(verdict, REASON_NOT_STARTED,
				  "the server ended before it accepted a connection");
	if (on_stderr->tool == TOOL_LIBFUZZER && evidence->exit_code == FUZZER_TIMEOUT)
		return set_reason(verdict, REASON_TIMEOUT, "libFuzzer's own -timeout ran out");
	if (on_stderr->tool == TOOL_LIBFUZZER && evidence->exit_code == FUZZER_OOM)
		return set_reason(verdict, REASON_OOM,
				  "libFuzzer's own limit on memory was reached");
	if (report_is_class(&evidence->log.first, "out-of-memory"))
		return set_reason(verdict, REASON_OOM,
				  "the sanitizer's allocator ran out of memory");
	return REASON_NONE;
}

/* The sanitizers always have their log, so a report that is copied from the input is only that. */
static bool is_unexplained(const struct report *candidate, struct slice input)
{
	if (candidate->tool == TOOL_NONE || candidate->tool >= TOOL_PYTHON)
		return candidate->tool != TOOL_NONE;
	return !slice_find(input, candidate->headline ? candidate->headline : "SUMMARY: ");
}

/* A Rust program may have a hook that describes a panic in its own way. */
static bool hides_panic(const struct vitro_result *result)
{
	struct slice said;

	if (!result || vitro_result_exit_code(result) != RUST_PANIC_STATUS)
		return false;
	said.at = vitro_result_output(result, VITRO_STDERR, &said.size);
	return slice_find(said, "panic") || vitro_result_output_truncated(result, VITRO_STDERR);
}

static enum reason explain_candidate(struct verdict *verdict)
{
	const char *why = "nothing corroborates it";

	if (strcmp(verdict->source, "log") == 0)
		why = "the program did not end as it does after one";
	else if (verdict->candidate.is_echo)
		why = "the input contains it";
	snprintf(verdict->message, sizeof(verdict->message), "%s has a report, but %s",
		 strcmp(verdict->source, "log") == 0 ? "the log" : verdict->source, why);
	return REASON_UNCONFIRMED;
}

/*
 * For a run with no confirmed report and no fault signal, returns why it is not clean, or that it
 * is.
 */
static enum reason find_unclean_reason(struct verdict *verdict, const struct trial *trial,
				       const struct evidence *evidence, struct slice input)
{
	const struct vitro_result *result = trial->result;

	if (evidence->log.count > 0)
		return set_reason(verdict, REASON_UNCONFIRMED,
				  "the log has a report, but the program did not die of a fault");
	if (trial->log_is_lost)
		return set_reason(verdict, REASON_LOG_LOST,
				  "the program removed the sanitizers' log");
	if (result && vitro_result_usage(result, VITRO_OOM_KILLS) > 0)
		return set_reason(verdict, REASON_OOM,
				  "the memory limit killed one of its processes");
	if (trial->fault.signal)
		return set_reason(verdict, REASON_CHILD_FAULT,
				  "a child process died of a fault, but the program did not fail");
	if (hides_panic(result) && !verdict->source)
		return set_reason(
			verdict, REASON_UNCONFIRMED,
			"it exited as Rust does after a panic, but its report is not the usual one");
	if (!result || !vitro_result_signal(result))
		return is_unexplained(&verdict->candidate, input) ? explain_candidate(verdict)
								  : REASON_NONE;
	if (vitro_result_message(result)[0])
		return set_reason(verdict, REASON_KILLED, vitro_result_message(result));
	snprintf(verdict->message, sizeof(verdict->message),
		 "ended by signal %d, which is not that of a fault", vitro_result_signal(result));
	return REASON_KILLED;
}

static void weigh_runtime_reports(struct verdict *verdict, const struct trial *trial,
				  struct evidence *evidence, bool trusts_stderr)
{
	const int signal = trial->result && vitro_result_signal(trial->result)
				   ? vitro_result_signal(trial->result)
				   : trial->fault.signal;
	const struct runtime_finding found = runtime_evidence_weigh(&(struct runtime_evidence){
		.log = &evidence->log.runtime,
		.on_stderr = &evidence->on_stderr.runtime,
		.on_stdout = &evidence->on_stdout.runtime,
		.result = trial->result,
		.exit_code = evidence->exit_code,
		.fault_signal = evidence->is_fault ? signal : 0,
		.trusts_stderr = trusts_stderr,
		.native = &trial->fault.report,
	});

	if (!found.report)
		return;
	if (found.proof == PROOF_FOUND && !verdict->reason) {
		verdict->evidence = found.source;
		move_report(&verdict->report, found.report);
		return;
	}
	verdict->source = found.source;
	verdict->needs_control = found.proof == PROOF_NEEDS_CONTROL && !verdict->reason;
	move_report(&verdict->candidate, found.report);
}

/* Returns whether the exception that the program printed was an uncaught one. */
static bool apply_handler_log(struct verdict *verdict, const struct trial *control)
{
	const enum handler_call call =
		jvm_handler_call((struct slice){ buffer_text(&control->log), control->log.size });

	if (call == HANDLER_NOT_CALLED && !control->log_is_cut &&
	    verdict->reason == REASON_UNCONFIRMED)
		verdict_release(verdict);
	return call == HANDLER_CALLED;
}

int verdict_apply_control(struct verdict *verdict, const struct trial *control, struct slice input)
{
	AUTO(evidence_release) struct evidence evidence = { 0 };
	struct verdict ending = { 0 };

	TRY(collect_evidence(&evidence, control, input));
	if (find_incomplete_reason(&ending, control, &evidence, input) ||
	    (verdict->candidate.may_be_caught && !apply_handler_log(verdict, control)) ||
	    runtime_reports_refute(&evidence.on_stderr.runtime, &verdict->candidate) ||
	    runtime_reports_refute(&evidence.on_stdout.runtime, &verdict->candidate))
		return 0;
	/* A server may have printed an earlier input late, and the new one was not sent that. */
	if (control->is_exchange && evidence.on_stderr.runtime.count == 0 &&
	    !verdict->candidate.may_be_caught)
		return 0;
	move_report(&verdict->report, &verdict->candidate);
	verdict->evidence = take_pointer(&verdict->source);
	verdict->status = STATUS_CRASH;
	verdict->reason = set_reason(verdict, REASON_NONE, "");
	return 0;
}

int verdict_decide(struct verdict *verdict, const struct trial *trial, struct slice input,
		   bool trusts_stderr)
{
	AUTO(evidence_release) struct evidence evidence = { 0 };
	struct report *report;
	const char *source;
	bool is_confirmed;

	TRY(collect_evidence(&evidence, trial, trusts_stderr ? slice_of("") : input));
	verdict->reason = find_incomplete_reason(verdict, trial, &evidence, input);
	complete_summary(&evidence.log.first, parsed_log_latest(&evidence.on_stderr));
	is_confirmed =
		(adopt_fuzzer_report(&evidence) || evidence.is_fault) && evidence.log.count > 0;
	is_confirmed |= trusts_stderr && evidence.is_abnormal;
	/* A sanitizer's report ends the program, so only the last report on stderr can be real. */
	report = evidence.log.count > 0 ? &evidence.log.first
					: parsed_log_latest(&evidence.on_stderr);
	source = evidence.log.count > 0 ? "log" : evidence.on_stderr.count > 0 ? "stderr" : NULL;
	if (source && is_confirmed && !verdict->reason) {
		verdict->evidence = source;
		move_report(&verdict->report, report);
	} else if (source) {
		verdict->source = source;
		move_report(&verdict->candidate, report);
	}
	if (!verdict->evidence && evidence.log.count == 0)
		weigh_runtime_reports(verdict, trial, &evidence, trusts_stderr);
	if (!verdict->reason && (verdict->evidence || evidence.is_fault))
		verdict->status = STATUS_CRASH;
	else if (verdict->reason ||
		 (verdict->reason = find_unclean_reason(verdict, trial, &evidence, input)))
		verdict->status = STATUS_INCOMPLETE;
	return 0;
}
