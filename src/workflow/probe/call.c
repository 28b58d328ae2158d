#include "workflow/probe/call.h"

#include <stdio.h>
#include <string.h>

#include "base/secrets/mask.h"
#include "sandbox/accessors/command.h"
#include "sandbox/accessors/result.h"
#include "sandbox/observe/observe.h"
#include "workflow/probe/explore/config_path.h"

#define MAX_CHANGES 200
#define MAX_CONFIG_FILES 200
#define PARTIAL "[vitro: partial output: "

struct exit_text call_exit_text(const struct vitro_result *result)
{
	const enum vitro_outcome outcome = vitro_result_outcome(result);
	const char *signal = sigabbrev_np(vitro_result_signal(result));
	struct exit_text description;

	if (outcome == VITRO_EXITED)
		snprintf(description.text, sizeof(description.text), "exited with %d",
			 vitro_result_exit_code(result));
	else if (outcome == VITRO_SIGNALED)
		snprintf(description.text, sizeof(description.text), "was killed by signal %d (%s)",
			 vitro_result_signal(result), signal ? signal : "real-time");
	else if (outcome == VITRO_TIMEOUT)
		snprintf(description.text, sizeof(description.text), "timed out");
	else if (outcome == VITRO_OOM)
		snprintf(description.text, sizeof(description.text), "ran out of memory");
	else if (outcome == VITRO_CANCELLED)
		snprintf(description.text, sizeof(description.text), "was stopped by vitro");
	else
		snprintf(description.text, sizeof(description.text), "did not start: %s",
			 vitro_result_message(result));
	return description;
}

static int append_stream(const struct output *output, struct buffer *text)
{
	char marker[128];

	snprintf(marker, sizeof(marker), PARTIAL "the middle of %ju bytes is left out]",
		 (uintmax_t)output->total);
	return output_append_lines(output, marker, text);
}

static bool was_cut_short(const struct vitro_result *result)
{
	return vitro_result_outcome(result) == VITRO_TIMEOUT ||
	       vitro_result_outcome(result) == VITRO_OOM;
}

static int append_cut_marker(const struct vitro_result *result, struct buffer *text)
{
	return was_cut_short(result) ? buffer_printf(text, PARTIAL "the program %s]\n",
						     call_exit_text(result).text)
				     : 0;
}

int call_append_output(const struct vitro_result *result, struct buffer *text)
{
	TRY(append_stream(result_output(result, VITRO_STDOUT), text));
	TRY(append_stream(result_output(result, VITRO_STDERR), text));
	return append_cut_marker(result, text);
}

static int append_words(struct buffer *text, const struct strlist *words)
{
	for (size_t i = 0; i < words->count; i++) {
		const char *word = words->items[i];
		const char *quote = !word[0] || strpbrk(word, " \t\n") ? "'" : "";

		TRY(buffer_printf(text, "%s%s%s%s", i ? " " : "", quote, word, quote));
	}
	return 0;
}

int call_transcript(const struct vitro_result *result, struct buffer *text)
{
	TRY(buffer_printf(text, "$ "));
	TRY(append_words(text, result_argv(result)));
	TRY(buffer_printf(text, "\n%s\n", call_exit_text(result).text));
	for (enum vitro_stream i = VITRO_STDOUT; i <= VITRO_STDERR; i++) {
		TRY(buffer_printf(text, "--- %s, %ju bytes\n",
				  i == VITRO_STDOUT ? "stdout" : "stderr",
				  (uintmax_t)vitro_result_output_bytes(result, i)));
		TRY(append_stream(result_output(result, i), text));
	}
	return append_cut_marker(result, text);
}

void call_outcome_release(struct call_outcome *outcome)
{
	vitro_result_free(outcome->result);
	json_decref(outcome->changes);
}

void call_outcome_set_changes(struct call_outcome *outcome, const struct probe_session *session,
			      const struct change_set *files)
{
	outcome->changes = change_set_json(files, MAX_CHANGES, &session->secrets);
	outcome->change_count = files->count;
	if (!outcome->changes)
		error_describe_no_memory(&outcome->failure);
}

static void list_shared_changes(struct probe_session *session, struct call_outcome *outcome)
{
	if (change_set_step(&session->files, sandbox_control_fd(session->sandbox),
			    &outcome->failure) == 0)
		call_outcome_set_changes(outcome, session, &session->files);
}

static json_t *describe_changes(struct probe_session *session, const struct call_outcome *outcome,
				struct vitro_error *err)
{
	if (outcome->changes)
		return json_incref(outcome->changes);
	if (probe_session_note(session, err, "changed files could not always be listed: %s",
			       outcome->failure.message) < 0)
		return NULL;
	return json_null();
}

json_t *call_outcome_details(struct probe_session *session, const struct vitro_result *result,
			     const struct call_outcome *outcome, const char *file,
			     struct vitro_error *err)
{
	const struct output *out = result_output(result, VITRO_STDOUT);
	const struct output *errors = result_output(result, VITRO_STDERR);
	const int signal = vitro_result_signal(result);
	json_t *changes = describe_changes(session, outcome, err);
	const size_t count = outcome->changes ? outcome->change_count : 0;
	json_t *details =
		json_pack("{ss so ss so so sb sI sI so}", "file", file, "argv",
			  json_masked_list(result_argv(result), NULL), "outcome",
			  outcome_name(vitro_result_outcome(result)), "exit_code",
			  json_integer_or_null(vitro_result_exit_code(result)), "signal",
			  json_integer_or_null(signal ? signal : -1), "partial",
			  was_cut_short(result) || out->is_truncated || errors->is_truncated,
			  "stdout_bytes", (json_int_t)out->total, "stderr_bytes",
			  (json_int_t)errors->total, "changes", changes);

	if (count <= MAX_CHANGES)
		return details;
	return json_with(details, "changes_omitted",
			 json_integer((json_int_t)(count - MAX_CHANGES)));
}

json_t *call_details(struct probe_session *session, const struct vitro_result *result,
		     const char *file, struct vitro_error *err)
{
	AUTO(call_outcome_release) struct call_outcome outcome = { 0 };

	list_shared_changes(session, &outcome);
	return call_outcome_details(session, result, &outcome, file, err);
}

static int add_config_files(struct probe_session *session, const struct observations *seen,
			    json_t *list)
{
	struct strlist *all = &session->config_files;

	for (size_t i = 0; i < seen->path_count && json_array_size(list) < MAX_CONFIG_FILES; i++) {
		const struct seen_path *path = &seen->paths[i];

		if ((path->for_writing && !path->existed) || !is_config_path(path->path))
			continue;
		TRY(json_array_append_new(list, json_pack("{so sb}", "path", json_text(path->path),
							  "found", path->existed)));
		if (all->count < MAX_CONFIG_FILES && !strlist_has(all, path->path))
			TRY(strlist_add(all, path->path));
	}
	return 0;
}

static int note_gaps(struct probe_session *session, const struct observations *seen,
		     struct vitro_error *err)
{
	for (size_t i = 0; seen && i < seen->gap_count; i++)
		if (seen->gaps[i].topic == TOPIC_PATHS)
			TRY(probe_session_note(session, err,
					       "configuration files may be missing: %s",
					       seen->gaps[i].reason));
	return 0;
}

static int record_result(struct probe_session *session, const struct probe_call *call,
			 const char *title, const struct call_outcome *outcome,
			 struct vitro_error *err)
{
	const struct vitro_result *result = outcome->result;
	const struct observations *seen = result_observations(result);
	const bool has_crashed = vitro_result_outcome(result) == VITRO_SIGNALED ||
				 vitro_result_outcome(result) == VITRO_OOM ||
				 vitro_result_usage(result, VITRO_OOM_KILLS) > 0;
	const char *words = strchr(title, ' ');
	AUTO_JSON json_t *details = call_outcome_details(session, result, outcome, "", err);
	AUTO_JSON json_t *config = seen ? json_array() : NULL;
	AUTO_BUFFER struct buffer text = { 0 };
	struct file_name file;

	TRY(note_gaps(session, seen, err));
	file = directory_name(call->label && !call->program ? "library" : "cli",
			      probe_session_next_number(session),
			      words && strcmp(words, " -") != 0 ? words : call->purpose);
	if (call_transcript(result, &text) < 0 ||
	    (seen && add_config_files(session, seen, config) < 0) ||
	    json_object_update_new(details, json_pack("{ss ss sO*}", "file", file.text, "purpose",
						      call->purpose, "config_files", config)) < 0)
		return error_no_memory(err);
	TRY(directory_write(&session->directory, file.text, &text, err));
	TRY(probe_session_record(session, "call", take_pointer(&details), err, "%s%s %s", title,
				 call->input_size ? ", with bad input," : "",
				 call_exit_text(result).text));
	if (!has_crashed)
		return 0;
	return probe_session_crash(session, &text, err, "%s %s", title,
				   vitro_result_outcome(result) == VITRO_EXITED
					   ? "lost a process to the memory limit"
					   : call_exit_text(result).text);
}

int call_record(struct probe_session *session, const struct probe_call *call, const char *title,
		const struct call_outcome *outcome, struct vitro_error *err)
{
	session->calls++;
	if (outcome->result) {
		session->is_cancelled |= vitro_result_outcome(outcome->result) == VITRO_CANCELLED;
		return record_result(session, call, title, outcome, err);
	}
	TRY(probe_session_crash(session, NULL, err, "%s has no result: %s", title,
				outcome->failure.message));
	return probe_session_unexplored(session, title, err, "it has no result: %s",
					outcome->failure.message);
}

int call_execute(const struct probe_session *session, const struct vitro_sandbox *sandbox,
		 const struct probe_call *call, const struct vitro_cancel *cancel,
		 struct vitro_result **result, struct vitro_error *err)
{
	const uint64_t max_output =
		call->max_output ? call->max_output : command_max_output(session->model);
	AUTO_STRLIST struct strlist argv = { 0 };
	AUTO_COMMAND struct vitro_command *command = NULL;

	if (strlist_extend(&argv, call->program ? call->program : &session->target.command) < 0 ||
	    strlist_extend(&argv, call->arguments) < 0)
		return error_no_memory(err);
	TRY(command_make((const char *const *)argv.items,
			 call->timeout_ms ? call->timeout_ms : probe_session_timeout_ms(session),
			 max_output, cancel, &command, err));
	if (call->input_size > 0)
		TRY(vitro_command_set_input(command, call->input, call->input_size, err));
	if (!call->is_unwatched)
		TRY(vitro_command_set_observe(command, VITRO_OBSERVE_FILES, err));
	return vitro_sandbox_exec(sandbox, command, result, err);
}

char *call_title(const struct probe_session *session, const struct probe_call *call)
{
	const struct strlist *command = call->program ? call->program : &session->target.command;
	const char *last = command->items[command->count - 1];
	AUTO_BUFFER struct buffer title = { 0 };

	if (call->label)
		return strdup(call->label);
	if (buffer_printf(&title, "%s%s", basename(last), call->arguments->count ? " " : "") < 0 ||
	    append_words(&title, call->arguments) < 0)
		return NULL;
	return mask_text(&session->secrets, title.data);
}

int call_run_shared(struct probe_session *session, const struct probe_call *call,
		    struct vitro_result **result, struct vitro_error *err)
{
	AUTO_FREE char *title = call_title(session, call);
	AUTO(call_outcome_release) struct call_outcome outcome = { 0 };

	if (!title)
		return error_no_memory(err);
	if (!session->sandbox || !probe_session_progress(session, "exploring", title))
		return 0;
	if (call_execute(session, session->sandbox, call, command_cancel(session->model),
			 &outcome.result, &outcome.failure) == 0)
		list_shared_changes(session, &outcome);
	TRY(call_record(session, call, title, &outcome, err));
	*result = take_pointer(&outcome.result);
	/* Memory may still be held, by files in a tmpfs or by processes that were left. */
	if (!*result || vitro_result_outcome(*result) == VITRO_OOM)
		TRY(probe_session_restart(session, err));
	return 0;
}
