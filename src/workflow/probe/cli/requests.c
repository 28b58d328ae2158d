/* Turns lists of arguments into parallel calls, and their results into lines of text. */
#include "base/clock.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "workflow/probe/call.h"
#include "workflow/probe/cli/explorer.h"

/* The output of this many calls is in memory at once. */
#define MAX_BATCH 128
/* A command that is called wrongly and has not said so by then is waiting for something. */
#define MIN_PATIENCE_MS 3000
#define PATIENCE_FACTOR 10

static const char bad_input[] = "\377\376\000{\"not\": [json, <nor xml\n\200\n";

struct batch {
	const struct request *requests[MAX_BATCH];
	struct strlist arguments[MAX_BATCH];
	struct probe_call calls[MAX_BATCH];
	struct vitro_result *results[MAX_BATCH];
	size_t count;
};

static void batch_release(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		strlist_release(&batch->arguments[i]);
		vitro_result_free(batch->results[i]);
	}
}

static void answer_release(struct answer *answer)
{
	buffer_release(&answer->text);
	strlist_release(&answer->lines);
}

void requests_release(struct requests *requests)
{
	for (size_t i = 0; i < requests->count; i++)
		free(requests->items[i].words);
	free(requests->items);
	*requests = (struct requests){ 0 };
}

int requests_add(struct requests *requests, struct node *node, const char *purpose, int tag,
		 const char *first, const char *second, struct vitro_error *err)
{
	AUTO_FREE char *words =
		format_text("%s%s%s", first, first[0] && second[0] ? " " : "", second);
	struct request *request = words ? ARRAY_ADD(requests->items, requests->count) : NULL;

	if (!request)
		return error_no_memory(err);
	*request = (struct request){ node, purpose, take_pointer(&words), tag };
	return 0;
}

int split_words(const char *text, struct strlist *words)
{
	for (struct slice rest = slice_of(text); rest.size > 0;) {
		const struct slice word = slice_split(&rest, ' ');

		/* Two quotes stand for an empty argument, as in a shell. */
		TRY(strlist_take(words, strndup(word.at, slice_is(word, "''") ? 0 : word.size)));
	}
	return 0;
}

static bool is_invalid_call(const struct request *request)
{
	return request->node->depth > 0 &&
	       help_word_in(slice_of(request->purpose), "no_arguments wrong_flag bad_stdin");
}

/* A timeout that the caller has chosen applies to every call. */
static uint64_t timeout_for(const struct cli_explorer *explorer, const struct request *request)
{
	const uint64_t scaled = PATIENCE_FACTOR * explorer->help_ms;
	const uint64_t patience = scaled > MIN_PATIENCE_MS ? scaled : MIN_PATIENCE_MS;

	return is_invalid_call(request) && patience < VITRO_DEFAULT_TIMEOUT_MS &&
			       command_timeout_ms(explorer->session->model) ==
				       VITRO_DEFAULT_TIMEOUT_MS
		       ? patience
		       : 0;
}

static int add_call(struct cli_explorer *explorer, const struct request *request,
		    struct batch *batch)
{
	const size_t at = batch->count++;
	const bool has_bad_input = strcmp(request->purpose, "bad_stdin") == 0;

	batch->requests[at] = request;
	batch->calls[at] = (struct probe_call){
		.purpose = request->purpose,
		.arguments = &batch->arguments[at],
		.input = has_bad_input ? bad_input : NULL,
		.input_size = has_bad_input ? sizeof(bad_input) - 1 : 0,
		/* A subcommand reads its configuration only when it does real work, if at all. */
		.is_unwatched =
			request->node->depth > 0 && strcmp(request->purpose, "no_arguments") != 0,
		.timeout_ms = timeout_for(explorer, request),
	};
	TRY(json_object_set_new_nocheck(explorer->calls_made, request->words, json_true()));
	return split_words(request->words, &batch->arguments[at]);
}

static int read_result(const struct vitro_result *result, struct answer *answer)
{
	answer->outcome = vitro_result_outcome(result);
	answer->status = vitro_result_status(result);
	answer->is_partial = answer->outcome != VITRO_EXITED ||
			     vitro_result_output_truncated(result, VITRO_STDOUT) ||
			     vitro_result_output_truncated(result, VITRO_STDERR);
	TRY(call_append_output(result, &answer->text));
	return help_split(buffer_text(&answer->text), answer->text.size, &answer->lines);
}

static uint64_t result_cpu_ms(const struct vitro_result *result)
{
	const int64_t cpu_ns = vitro_result_usage(result, VITRO_CPU_NS);

	return cpu_ns > 0 ? (uint64_t)cpu_ns / MILLISECOND : 0;
}

size_t requests_affordable(const struct cli_explorer *explorer, uint64_t cpu_ms)
{
	return explorer->cpu_ms > 0 ? (size_t)(cpu_ms * explorer->answers / explorer->cpu_ms)
				    : SIZE_MAX;
}

static int run_batch(struct cli_explorer *explorer, struct batch *batch, answer_handler *handle,
		     void *context, struct vitro_error *err)
{
	TRY(call_run_all(explorer->session, batch->calls, batch->count, batch->results, err));
	for (size_t i = 0; i < batch->count; i++) {
		const struct vitro_result *result = batch->results[i];
		AUTO(answer_release) struct answer answer = { 0 };

		if (!result)
			continue;
		if (read_result(result, &answer) < 0)
			return error_no_memory(err);
		if (explorer->help_ms == 0)
			explorer->help_ms =
				1 +
				(uint64_t)vitro_result_usage(result, VITRO_WALL_NS) / MILLISECOND;
		explorer->cpu_ms += result_cpu_ms(result);
		explorer->answers++;
		if (answer.outcome != VITRO_TIMEOUT)
			explorer->timeouts = 0;
		else if (!batch->calls[i].timeout_ms)
			explorer->timeouts++;
		batch->requests[i]->node->has_timed_out |= answer.outcome == VITRO_TIMEOUT;
		TRY(handle(explorer, batch->requests[i], &answer, context, err));
	}
	return 0;
}

int requests_run(struct cli_explorer *explorer, const struct requests *requests,
		 answer_handler *handle, void *context, struct vitro_error *err)
{
	for (size_t next = 0; next < requests->count;) {
		AUTO(batch_release) struct batch batch = { 0 };

		if (explorer->timeouts >= MAX_CONSECUTIVE_TIMEOUTS)
			return probe_session_note_incomplete(
				explorer->session, "the remaining calls", err,
				"exploring stopped after %d timeouts in a row",
				MAX_CONSECUTIVE_TIMEOUTS);
		for (; next < requests->count && batch.count < MAX_BATCH; next++) {
			const struct request *request = &requests->items[next];

			if (!explorer_is_skipped(explorer, request->words) &&
			    add_call(explorer, request, &batch) < 0)
				return error_no_memory(err);
		}
		TRY(run_batch(explorer, &batch, handle, context, err));
	}
	return 0;
}
