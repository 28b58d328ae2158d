#include "workflow/repro/fault.h"

#include <stdio.h>

#include "sandbox/process/fault.h"
#include "workflow/repro/verdict.h"

/* The C library aborts in these functions for one reason each. Its message could be an echo. */
static const struct {
	const char *function;
	const char *class;
} abort_classes[] = {
	{ "stack_chk_fail", "stack-smashing" }, { "stack_chk_fail_local", "stack-smashing" },
	{ "chk_fail", "buffer-overflow" },	{ "malloc_printerr", "heap-corruption" },
	{ "malloc", "heap-corruption" },	{ "calloc", "heap-corruption" },
	{ "realloc", "heap-corruption" },	{ "free", "heap-corruption" },
	{ "cfree", "heap-corruption" },
};

static const char *class_of_abort(const struct stack *stack)
{
	const struct stack_frame *site = stack_site(stack);
	const size_t count = site ? (size_t)(site - stack->frames) : stack->count;

	for (size_t i = 0; i < count; i++) {
		struct slice name =
			slice_of(stack->frames[i].function ? stack->frames[i].function : "");

		slice_skip(&name, "__GI_");
		slice_skip(&name, "__libc_");
		slice_skip(&name, "__");
		for (size_t j = 0; j < ARRAY_SIZE(abort_classes); j++)
			if (slice_is(name, abort_classes[j].function))
				return abort_classes[j].class;
	}
	return "abort";
}

/* The names are those that ASan gives the same signals. */
static const char *class_of(const struct fault_state *state, const struct stack *stack)
{
	switch (state->first_signal) {
	case SIGSEGV:
		return state->is_stack_overflow ? "stack-overflow" : "segv";
	case SIGBUS:
		return "bus";
	case SIGFPE:
		return "fpe";
	case SIGILL:
		return "ill";
	case SIGTRAP:
		return "trap";
	default:
		return class_of_abort(stack);
	}
}

static int read_stack(struct seen_fault *fault, struct slice text)
{
	int64_t number;

	fault->was_scanned = slice_skip(&text, UNWINDER_SCANNED "\n");
	while (slice_find(text, "\n")) {
		struct slice line = slice_before(text, "\n");

		slice_skip_past(&text, "\n");
		if (stack_line_read(&line, &number))
			TRY(stack_add(&fault->report.stacks[STACK_CRASH], line));
	}
	return 0;
}

static int set_no_stack(struct seen_fault *fault, const char *why, const char *detail)
{
	report_release(&fault->report);
	snprintf(fault->no_stack, sizeof(fault->no_stack), "%s%.*s", why,
		 (int)strcspn(detail, "\n"), detail);
	return 0;
}

static int explain_failure(struct seen_fault *fault, const struct vitro_result *result)
{
	const char *message = vitro_result_message(result);
	size_t size;

	if (!message[0])
		message = vitro_result_output(result, VITRO_STDERR, &size);
	return set_no_stack(fault, "the unwinder failed: ", message[0] ? message : "it crashed");
}

static int unwind(struct seen_fault *fault, const struct vitro_process *process,
		  const struct fault_state *state, struct vitro_error *err)
{
	const struct stack *stack = &fault->report.stacks[STACK_CRASH];
	AUTO_RESULT struct vitro_result *result = NULL;
	struct slice text;

	if (state->cause == ENOEXEC)
		return set_no_stack(fault, "the program is not a 64-bit one", "");
	if (state->cause)
		return set_no_stack(fault,
				    "cannot read the process's memory: ", strerror(state->cause));
	TRY(process_unwind(process, state, &result, err));
	if (!result)
		return set_no_stack(fault, "vitro was built without a static libdw", "");
	if (vitro_result_exit_code(result) != 0)
		return explain_failure(fault, result);
	text.at = vitro_result_output(result, VITRO_STDOUT, &text.size);
	if (read_stack(fault, text) < 0)
		return error_no_memory(err);
	fault->report.tool = TOOL_NATIVE;
	snprintf(fault->report.class.name, sizeof(fault->report.class.name), "%s",
		 class_of(state, stack));
	fault->report.headline = format_text("SIG%s", sigabbrev_np(state->first_signal));
	if (!fault->report.headline)
		return error_no_memory(err);
	/* Every such crash would have the same token, whatever its cause. */
	if (!stack_site(stack))
		return set_no_stack(fault, "none of the program's own frames could be found", "");
	return 0;
}

int fault_collect(struct seen_fault *fault, const struct vitro_process *process, bool wants_stack,
		  struct vitro_error *err)
{
	AUTO_FAULT_STATE struct fault_state state = { 0 };

	TRY(process_read_fault(process, &state, err));
	fault->signal = state.signal;
	fault->is_child = state.is_child;
	return state.signal && wants_stack ? unwind(fault, process, &state, err) : 0;
}

void fault_complete_verdict(struct seen_fault *fault, struct verdict *verdict)
{
	const bool is_crash = verdict->status == STATUS_CRASH;
	struct report *report = is_crash ? &verdict->report : &verdict->candidate;

	if (fault->report.tool == TOOL_NONE || report->tool != TOOL_NONE)
		return;
	*report = fault->report;
	fault->report = (struct report){ 0 };
	if (!is_crash)
		verdict->source = "fault";
}

static json_t *describe_fault(int signal, bool is_child, bool was_scanned, const char *no_stack)
{
	return json_pack("{si sb sb so}", "signal", signal, "in_child", is_child, "stack_scanned",
			 was_scanned, "no_stack", json_text_or_null(no_stack[0] ? no_stack : NULL));
}

json_t *fault_to_json(const struct seen_fault *fault, const struct vitro_result *result)
{
	if (fault->signal)
		return describe_fault(fault->signal, fault->is_child, fault->was_scanned,
				      fault->no_stack);
	if (!result || !is_fault_signal(vitro_result_signal(result)))
		return json_null();
	return describe_fault(
		vitro_result_signal(result), false, false,
		result_was_traced(result)
			? "the signal was not seen, as when another process traces the program"
			: "the program could not be traced in this sandbox");
}
