#include "workflow/repro/expect.h"

#include <signal.h>

#include "base/text/number.h"
#include "sandbox/accessors/result.h"
#include "workflow/repro/trial.h"

#define KNOWN                                                                               \
	"they are crash, clean, timeout, oom, signal:N, exit:N, class:NAME, site:FUNCTION " \
	"and output:REGEX"

static const char *const spellings[] = {
	"crash", "clean", "timeout", "oom", "signal:", "exit:", "class:", "site:", "output:",
};

static int parse_number(struct expectation *expectation, int least, int most,
			struct vitro_error *err)
{
	const int64_t number = parse_digits(slice_of(expectation->value), 10, most);

	if (number < least)
		return error_set(err, VITRO_E_USAGE, "'%s' needs a number from %d to %d",
				 expectation->text, least, most);
	expectation->number = (int)number;
	return 0;
}

static int parse_pattern(struct expectation *expectation, struct vitro_error *err)
{
	AUTO_FREE regex_t *pattern = malloc(sizeof(*pattern));
	char reason[128];
	int failure;

	if (!pattern)
		return error_no_memory(err);
	failure = regcomp(pattern, expectation->value, REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
	if (failure == 0) {
		expectation->pattern = take_pointer(&pattern);
		return 0;
	}
	if (failure == REG_ESPACE)
		return error_no_memory(err);
	regerror(failure, pattern, reason, sizeof(reason));
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not a regular expression: %s",
				   expectation->value, reason),
			 err, "write it as for `grep -E`");
}

int expectation_parse(struct expectation *expectation, const char *text, struct vitro_error *err)
{
	expectation->text = strdup(text);
	if (!expectation->text)
		return error_no_memory(err);
	for (enum expected kind = 0; kind <= EXPECT_OUTPUT; kind++) {
		struct slice rest = slice_of(expectation->text);

		if (!slice_skip(&rest, spellings[kind]) ||
		    (rest.size > 0) != (kind >= EXPECT_SIGNAL))
			continue;
		expectation->kind = kind;
		expectation->value = rest.at;
		if (kind == EXPECT_SIGNAL)
			return parse_number(expectation, 1, NSIG - 1, err);
		if (kind == EXPECT_EXIT)
			return parse_number(expectation, 0, 255, err);
		return kind == EXPECT_OUTPUT ? parse_pattern(expectation, err) : 0;
	}
	return with_hint(error_set(err, VITRO_E_USAGE, "'%s' is not an expectation", text), err,
			 KNOWN);
}

void expectation_release(struct expectation *expectation)
{
	if (expectation->pattern)
		regfree(expectation->pattern);
	free(expectation->pattern);
	free(expectation->text);
	*expectation = (struct expectation){ 0 };
}

/* Matches each NUL-separated piece, because regexec() stops at a NUL. */
static bool matches(const regex_t *pattern, const struct buffer *bytes)
{
	const char *text = buffer_text(bytes);

	for (size_t at = 0; at < bytes->size; at += strlen(text + at) + 1)
		if (regexec(pattern, text + at, 0, NULL, at > 0 ? REG_NOTBOL : 0) == 0)
			return true;
	return false;
}

static bool output_matches(const regex_t *pattern, const struct trial *trial)
{
	const struct vitro_result *result = trial->result;

	return matches(pattern, &trial->exchange.reply.bytes) || matches(pattern, &trial->log) ||
	       (result && (matches(pattern, &result_output(result, VITRO_STDOUT)->bytes) ||
			   matches(pattern, &result_output(result, VITRO_STDERR)->bytes)));
}

/* A name may be given with its parameters, or without some of its scopes. */
static bool is_site(const struct stack *stack, const char *wanted)
{
	const struct stack_frame *frame = stack_site(stack);
	struct slice name = frame ? stack_frame_name(frame) : slice_of("");

	if (name.size > 0 && strcmp(frame->function, wanted) == 0)
		return true;
	return slice_cut_end(&name, wanted) && (name.size == 0 || slice_ends(name, "::") ||
						(frame->origin != FRAME_NATIVE &&
						 (slice_ends(name, ".") || slice_ends(name, "/"))));
}

/* An exception's type may be given as its language writes it. */
static bool is_class(const struct report *report, const char *wanted)
{
	const struct bug_class type = bug_class_of_type(slice_of(wanted));

	if (report->tool < TOOL_PYTHON)
		return report_is_class(report, wanted);
	return report_is_class(report, type.name) || strcmp(report->cause.name, type.name) == 0 ||
	       (report->is_panic && strcmp(wanted, "panic") == 0);
}

bool expectation_is_met(const struct expectation *expectation, const struct trial *trial,
			const struct verdict *verdict)
{
	const struct vitro_result *result = trial->result;

	switch (expectation->kind) {
	case EXPECT_CRASH:
		return verdict->status == STATUS_CRASH;
	case EXPECT_CLEAN:
		return verdict->status == STATUS_CLEAN;
	case EXPECT_TIMEOUT:
		return verdict->reason == REASON_TIMEOUT;
	case EXPECT_OOM:
		return verdict->reason == REASON_OOM;
	case EXPECT_SIGNAL:
		return result && vitro_result_outcome(result) == VITRO_SIGNALED &&
		       vitro_result_signal(result) == expectation->number;
	case EXPECT_EXIT:
		return result && vitro_result_exit_code(result) == expectation->number;
	case EXPECT_CLASS:
		return is_class(&verdict->report, expectation->value);
	case EXPECT_SITE:
		return is_site(&verdict->report.stacks[STACK_CRASH], expectation->value) ||
		       is_site(&verdict->report.stacks[STACK_CAUSE], expectation->value);
	default:
		return output_matches(expectation->pattern, trial);
	}
}
