#include "workflow/repro/verdict.h"

#include <signal.h>
#include <stdio.h>

#include "workflow/repro/trial.h"

/* libFuzzer's exit codes. */
enum { FUZZER_TIMEOUT = 70, FUZZER_OOM = 71, FUZZER_ERROR = 77 };

struct evidence {
	struct reading log;
	struct reading said; /* on stderr, which the input may have a hand in */
	int exit_code;	     /* -1 unless it exited */
	bool is_fault;
	bool is_abnormal;
};

static void evidence_release(struct evidence *evidence)
{
	reading_release(&evidence->log);
	reading_release(&evidence->said);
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

const char *gap_name(enum gap gap)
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
	};

	return names[gap];
}

static bool is_fault_signal(int number)
{
	return number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGFPE ||
	       number == SIGILL || number == SIGTRAP;
}

static int gather(struct evidence *evidence, const struct trial *trial)
{
	const struct vitro_result *result = trial->result;
	const char *text;
	size_t size;

	evidence->exit_code = -1;
	TRY(reading_parse(&evidence->log, buffer_text(&trial->log), trial->log.size));
	if (!result)
		return 0;
	evidence->exit_code = vitro_result_exit_code(result);
	evidence->is_abnormal = evidence->exit_code != 0;
	evidence->is_fault = vitro_result_outcome(result) == VITRO_SIGNALED &&
			     is_fault_signal(vitro_result_signal(result));
	text = vitro_result_output(result, VITRO_STDERR, &size);
	return reading_parse(&evidence->said, text, size);
}

static void move_report(struct report *to, struct report *from)
{
	report_release(to);
	*to = *from;
	*from = (struct report){ 0 };
}

/* Of a path with spaces, a runtime error gives only the last word. */
static bool is_same_place(const struct stack_frame *logged, const struct stack_frame *said)
{
	const char *space = logged->file ? strrchr(logged->file, ' ') : NULL;

	return logged->file && said->file && logged->line == said->line &&
	       strcmp(space ? space + 1 : logged->file, said->file) == 0;
}

/*
 * Under gcc's ASan+UBSan the log has only UBSan's summary. The class and the place stay the log's,
 * and the stack comes from the last report on stderr, if that names the same line.
 */
static void complete_summary(struct report *logged, struct report *said)
{
	struct stack *own = &logged->stacks[STACK_CRASH];
	struct stack *told = &said->stacks[STACK_CRASH];

	if (logged->tool != TOOL_UBSAN || logged->headline || said->tool != TOOL_UBSAN ||
	    !said->place.count || !own->count || !is_same_place(own->frames, said->place.frames))
		return;
	stack_release(own);
	*own = *told;
	*told = (struct stack){ 0 };
	logged->headline = take_pointer(&said->headline);
	logged->access = said->access;
}

/*
 * libFuzzer writes its own lines to stderr, last of all, and only their stack to the log. Returns
 * whether the exit code is its way to end after the report that the log now has.
 */
static bool adopt_fuzzer_report(struct evidence *evidence)
{
	struct report *said = reading_latest(&evidence->said);
	struct reading *log = &evidence->log;

	if (evidence->exit_code != FUZZER_ERROR)
		return false;
	if (log->count > 0)
		return report_is_class(&log->first, "memory-leak");
	if (said->tool != TOOL_LIBFUZZER || log->loose.count == 0)
		return false;
	move_report(&log->first, said);
	stack_release(&log->first.stacks[STACK_CRASH]);
	log->first.stacks[STACK_CRASH] = log->loose;
	log->loose = (struct stack){ 0 };
	log->count = 1;
	return true;
}

static enum gap say_gap(struct verdict *verdict, enum gap gap, const char *message)
{
	snprintf(verdict->message, sizeof(verdict->message), "%s", message);
	return gap;
}

static enum gap find_gap_in_outcome(struct verdict *verdict, const struct trial *trial)
{
	const struct vitro_result *result = trial->result;

	if (trial->exchange.has_timed_out)
		return say_gap(verdict,
			       trial->exchange.has_connected ? GAP_TIMEOUT : GAP_NOT_STARTED,
			       trial->exchange.has_connected
				       ? "the server did not close the connection in time"
				       : "the server did not accept a connection in time");
	if (!result)
		return GAP_NONE;
	switch (vitro_result_outcome(result)) {
	case VITRO_TIMEOUT:
		return say_gap(verdict, GAP_TIMEOUT, vitro_result_message(result));
	case VITRO_OOM:
		return say_gap(verdict, GAP_OOM, vitro_result_message(result));
	case VITRO_NOT_FOUND:
	case VITRO_NOT_EXECUTABLE:
		return say_gap(verdict, GAP_NOT_STARTED, vitro_result_message(result));
	case VITRO_CANCELLED:
		return say_gap(verdict, GAP_KILLED, vitro_result_message(result));
	default:
		return GAP_NONE;
	}
}

/* TSan and MSan fail before they have a log. Such a line on stderr counts unless it is an echo. */
static const char *find_failure(const struct evidence *evidence, struct text input)
{
	const char *said = evidence->said.failure;

	if (evidence->log.count > 0)
		return NULL;
	if (evidence->log.failure)
		return evidence->log.failure;
	if (!said || !evidence->is_abnormal || text_find(input, evidence->said.failure_words))
		return NULL;
	return said;
}

static enum gap find_gap(struct verdict *verdict, const struct trial *trial,
			 struct evidence *evidence, struct text input)
{
	const struct report *said = reading_latest(&evidence->said);
	const char *failure = find_failure(evidence, input);
	const enum gap gap = find_gap_in_outcome(verdict, trial);

	if (gap)
		return gap;
	if (failure)
		return say_gap(verdict, GAP_SANITIZER_FAILED, failure);
	if (trial->is_exchange && !trial->exchange.has_connected)
		return say_gap(verdict, GAP_NOT_STARTED,
			       "the server ended before it accepted a connection");
	if (said->tool == TOOL_LIBFUZZER && evidence->exit_code == FUZZER_TIMEOUT)
		return say_gap(verdict, GAP_TIMEOUT, "libFuzzer's own -timeout ran out");
	if (said->tool == TOOL_LIBFUZZER && evidence->exit_code == FUZZER_OOM)
		return say_gap(verdict, GAP_OOM, "libFuzzer's own limit on memory was reached");
	if (report_is_class(&evidence->log.first, "out-of-memory"))
		return say_gap(verdict, GAP_OOM, "the sanitizer's allocator ran out of memory");
	return GAP_NONE;
}

/*
 * For a run in which nothing fired and no fault ended the program: whether it may be called
 * clean.
 */
static enum gap find_doubt(struct verdict *verdict, const struct trial *trial,
			   const struct evidence *evidence)
{
	const struct vitro_result *result = trial->result;

	if (evidence->log.count > 0)
		return say_gap(verdict, GAP_UNCONFIRMED,
			       "the log has a report, but the program did not die of a fault");
	if (trial->log_is_lost)
		return say_gap(verdict, GAP_LOG_LOST, "the program removed the sanitizers' log");
	if (result && vitro_result_usage(result, VITRO_OOM_KILLS) > 0)
		return say_gap(verdict, GAP_OOM, "the memory limit killed one of its processes");
	if (!result || !vitro_result_signal(result))
		return GAP_NONE;
	if (vitro_result_message(result)[0])
		return say_gap(verdict, GAP_KILLED, vitro_result_message(result));
	snprintf(verdict->message, sizeof(verdict->message),
		 "ended by signal %d, which is not that of a fault", vitro_result_signal(result));
	return GAP_KILLED;
}

int verdict_reach(struct verdict *verdict, const struct trial *trial, struct text input,
		  bool trusts_stderr)
{
	AUTO(evidence_release) struct evidence evidence = { 0 };
	struct report *report;
	const char *source;
	bool is_confirmed;

	TRY(gather(&evidence, trial));
	verdict->gap = find_gap(verdict, trial, &evidence, input);
	complete_summary(&evidence.log.first, reading_latest(&evidence.said));
	is_confirmed =
		(adopt_fuzzer_report(&evidence) || evidence.is_fault) && evidence.log.count > 0;
	is_confirmed |= trusts_stderr && evidence.is_abnormal;
	/* A sanitizer ends the program with its report, so what came before on stderr is not it. */
	report = evidence.log.count > 0 ? &evidence.log.first : reading_latest(&evidence.said);
	source = evidence.log.count > 0 ? "log" : evidence.said.count > 0 ? "stderr" : NULL;
	if (source && is_confirmed && !verdict->gap) {
		verdict->evidence = source;
		move_report(&verdict->report, report);
	} else if (source) {
		verdict->source = source;
		move_report(&verdict->candidate, report);
	}
	if (!verdict->gap && (verdict->evidence || evidence.is_fault))
		verdict->status = STATUS_CRASH;
	else if (verdict->gap || (verdict->gap = find_doubt(verdict, trial, &evidence)))
		verdict->status = STATUS_INCOMPLETE;
	return 0;
}
