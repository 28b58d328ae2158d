/*
 * Evaluates the rule about running downloaded or decoded text. It follows pipes and files from the
 * command that produced the text, so it also holds if a download failed and the text was empty.
 */
#include "base/text/affix.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/attribution/evaluated_text.h"
#include "workflow/audit/collect/source_text.h"
#include "workflow/audit/rules/evaluate.h"

/* How many filters the text is followed through. */
#define MAX_FILTERS 8

struct producer {
	enum text_origin origin; /* of its output */
	bool has_connected;
	bool has_producing_child;
	bool is_reported;
};

struct flow {
	struct findings *findings;
	const struct observations *seen;
	struct producer *producers; /* by command */
	json_t *carriers;	    /* maps a pipe or a file to the command whose text it has */
	json_t *scanned;	    /* the scripts that need no second look */
};

static void flow_release(struct flow *flow)
{
	free(flow->producers);
	json_decref(flow->carriers);
	json_decref(flow->scanned);
}

static const char *origin_name(enum text_origin origin)
{
	return origin == ORIGIN_DOWNLOADED ? "downloaded" : "decoded";
}

static enum text_origin origin_of_command(const struct seen_command *command)
{
	const struct invocation invocation = command_invocation(command);
	const char *program = command_program(command);
	enum text_origin origin = origin_of_program(program, "");

	if (invocation.source == SOURCE_ARGUMENT && !invocation.is_shell)
		return origin_in_code(slice_of(invocation.operand));
	for (size_t i = 1; origin == ORIGIN_NONE && i < command->argv.count && i < 16; i++)
		origin = origin_of_program(program, command->argv.items[i]);
	return origin;
}

static bool is_pipe(const char *stream)
{
	return stream && starts_with(stream, "pipe:");
}

static json_int_t carried_by(const struct flow *flow, const char *stream)
{
	const json_t *index = stream ? json_object_get(flow->carriers, stream) : NULL;

	return index ? json_integer_value(index) : NO_COMMAND;
}

/* Returns 1 if the stream is a new carrier. To unpack a program into a file is only to install it.
 */
static int add_carrier(struct flow *flow, const char *stream, json_int_t producer)
{
	if (!stream || producer == NO_COMMAND || carried_by(flow, stream) != NO_COMMAND ||
	    (!is_pipe(stream) &&
	     (flow->producers[producer].origin == ORIGIN_UNPACKED ||
	      (starts_with(stream, "/dev/") && !starts_with(stream, "/dev/shm/")))))
		return 0;
	TRY(json_object_set_new_nocheck(flow->carriers, stream, json_integer(producer)));
	return 1;
}

/* Returns the file that the argument names as the command's output, or NULL. */
static const char *output_operand(const struct seen_command *command, size_t at)
{
	static const char *const options[] = { "-[oO]", "-[a-zA-Z]*[oO]", "--output",
					       "--output-document" };
	const char *word = command->argv.items[at];
	const bool is_wget = strcmp(command_program(command), "wget") == 0;
	bool has_capital_o = false;

	if (!strstr(word, "://"))
		return MATCHES_ANY(command->argv.items[at - 1], options) ? word : NULL;
	for (size_t i = 1; i < command->argv.count; i++)
		has_capital_o |=
			command->argv.items[i][0] == '-' && strchr(command->argv.items[i], 'O');
	/* The file is named after the URL by curl with -O, and by wget without it. */
	return has_capital_o != is_wget ? path_last_name(word) : NULL;
}

/* A download that fails writes nothing, so only its arguments show the file. */
static int add_output_operands(struct flow *flow, size_t index)
{
	const struct seen_command *command = &flow->seen->commands[index];

	for (size_t i = 1; command->cwd && i < command->argv.count; i++) {
		const char *file = output_operand(command, i);
		AUTO_FREE char *path = NULL;

		if (!file)
			continue;
		path = path_clean(command->cwd, file);
		TRY(path ? add_carrier(flow, path, (json_int_t)index) : -1);
	}
	return 0;
}

static int find_producers(struct flow *flow)
{
	const struct observations *seen = flow->seen;

	for (size_t i = 0; i < seen->contact_count; i++)
		if (seen->contacts[i].by.command >= 0 && seen->contacts[i].kind != CONTACT_UNIX)
			flow->producers[seen->contacts[i].by.command].has_connected = true;
	for (size_t i = 0; i < seen->command_count; i++) {
		const struct seen_command *command = &seen->commands[i];

		flow->producers[i].origin = origin_of_command(command);
		if (flow->producers[i].origin == ORIGIN_NONE)
			continue;
		TRY(add_carrier(flow, command->output, (json_int_t)i));
		TRY(add_output_operands(flow, i));
		for (int j = 0; j < 2 && command->by.command >= 0; j++) {
			flow->producers[command->by.command].has_producing_child = true;
			command = &seen->commands[command->by.command];
		}
	}
	for (size_t i = 0; i < seen->write_count; i++) {
		const struct seen_write *write = &seen->writes[i];

		if (write->kind == WRITE_CONTENTS && write->by.command >= 0 &&
		    flow->producers[write->by.command].origin != ORIGIN_NONE)
			TRY(add_carrier(flow, write->path, write->by.command));
	}
	/* Any program that connects may be a downloader, but its files are its own business. */
	for (size_t i = 0; i < seen->command_count; i++) {
		if (flow->producers[i].origin == ORIGIN_NONE && flow->producers[i].has_connected &&
		    is_pipe(seen->commands[i].output)) {
			flow->producers[i].origin = ORIGIN_DOWNLOADED;
			TRY(add_carrier(flow, seen->commands[i].output, (json_int_t)i));
		}
	}
	return 0;
}

/* Returns 1 if the command's output is a new carrier. */
static int pass_through(struct flow *flow, const struct seen_command *command)
{
	const struct strlist *argv = &command->argv;
	json_int_t producer = carried_by(flow, command->input);

	if (producer == NO_COMMAND && argv->count > 1 && command->cwd &&
	    strcmp(command_program(command), "cat") == 0) {
		AUTO_FREE char *path = path_clean(command->cwd, argv->items[argv->count - 1]);

		if (!path)
			return -1;
		producer = carried_by(flow, path);
	}
	return add_carrier(flow, command->output, producer);
}

/* The commands of a pipeline start in any order. */
static int follow_filters(struct flow *flow)
{
	for (int round = 0, added = 1; round < MAX_FILTERS && added > 0; round++) {
		added = 0;
		for (size_t i = 0; i < flow->seen->command_count; i++) {
			int status;

			TRY(status = pass_through(flow, &flow->seen->commands[i]));
			added += status;
		}
	}
	return 0;
}

static int check_streams(struct flow *flow, const struct seen_command *command)
{
	const struct audit_observations *observed = flow->findings->observed;
	AUTO_FREE char *source = command_code_source(command);
	AUTO_FREE char *words = NULL;
	const struct seen_command *producer;
	const struct seen_write *origin;
	json_int_t index;

	if (!source)
		return -1;
	origin = write_log_origin(&observed->attribution.writes, source, command->by.at_ns);
	index = carried_by(flow, origin ? origin->path : source);
	producer = command_at(observed, index);
	if (!producer || producer == command || flow->producers[index].is_reported ||
	    (!is_pipe(source) && producer->by.at_ns > command->by.at_ns))
		return 0;
	flow->producers[index].is_reported = true;
	if (producer->by.command >= 0)
		flow->producers[producer->by.command].has_producing_child = false;
	words = format_list(&producer->argv, " ");
	if (!words)
		return -1;
	return findings_add(
		flow->findings,
		(struct finding){ .rule = RULE_FETCHED_CODE, .subject = words, .by = command },
		is_pipe(source) ? "piped %s text into %s: %s" : "ran the %s file %s: %s",
		origin_name(flow->producers[index].origin),
		is_pipe(source) ? command_program(command) : source, words);
}

/* The program is missing because its download failed. */
static int check_missing(struct flow *flow, const struct seen_missing *missing)
{
	const struct audit_observations *observed = flow->findings->observed;
	const struct seen_command *by = command_at(observed, missing->by.command);
	AUTO_FREE char *path = path_clean(by && by->cwd ? by->cwd : "/", missing->name);
	const struct seen_command *producer = command_at(observed, carried_by(flow, path));
	AUTO_FREE char *words = producer ? format_list(&producer->argv, " ") : NULL;

	if (!path || (producer && !words))
		return -1;
	if (!producer || !strchr(missing->name, '/') || producer->by.at_ns > missing->by.at_ns)
		return 0;
	return findings_add(
		flow->findings,
		(struct finding){ .rule = RULE_FETCHED_CODE, .subject = words, .by = by },
		"tried to run the %s file %s: %s",
		origin_name(flow->producers[carried_by(flow, path)].origin), path, words);
}

/* A statement counts only if the run agrees with it, where a run can. */
static int check_text(struct flow *flow, size_t index, const char *text, bool is_shell,
		      const char *path)
{
	const struct producer *producer = &flow->producers[index];
	struct evaluation found;
	AUTO_FREE char *statement = NULL, *evidence = NULL;

	if ((is_shell && !producer->has_producing_child) ||
	    (path && json_object_get(flow->scanned, path)))
		return 0;
	found = find_evaluation(text, is_shell);
	if (!is_shell && found.origin == ORIGIN_DOWNLOADED && !producer->has_connected)
		return 0;
	if (path)
		TRY(json_object_set_nocheck(flow->scanned, path, json_true()));
	if (found.origin == ORIGIN_NONE)
		return 0;
	statement = strndup(found.statement.at, found.statement.size);
	if (!statement ||
	    (path && !(evidence = format_text("%s:%zu: %s", path, found.line, statement))))
		return -1;
	return findings_add(flow->findings,
			    (struct finding){ .rule = RULE_FETCHED_CODE,
					      .subject = statement,
					      .evidence = evidence,
					      .by = &flow->seen->commands[index] },
			    "ran a script that evaluates %s text: %s", origin_name(found.origin),
			    statement);
}

static int check_script(struct flow *flow, size_t index)
{
	const struct audit_observations *observed = flow->findings->observed;
	const struct seen_command *command = &flow->seen->commands[index];
	const struct invocation invocation = command_invocation(command);
	AUTO_FREE char *path = script_of_command(observed, command);
	const char *text;

	if (!path)
		return -1;
	if (invocation.source == SOURCE_ARGUMENT)
		TRY(check_text(flow, index, invocation.operand, invocation.is_shell, NULL));
	text = json_string_value(json_object_get(observed->script_texts, path));
	if (!text)
		return 0;
	return check_text(flow, index, text,
			  invocation.source == SOURCE_EXECUTABLE ? shell_of(path, text) != NULL
								 : invocation.is_shell,
			  path);
}

static int check_module(struct flow *flow, const struct seen_path *read)
{
	const struct audit_observations *observed = flow->findings->observed;
	AUTO_FREE char *path = module_of_read(observed, read);
	const char *text =
		path ? json_string_value(json_object_get(observed->script_texts, path)) : NULL;

	if (!text)
		return path ? 0 : -1;
	return check_text(flow, (size_t)read->by.command, text, false, path);
}

int evaluate_fetched_code_rules(struct findings *findings)
{
	const struct observations *seen = findings->observed->seen;
	AUTO(flow_release)
	struct flow flow = { findings, seen,
			     calloc(seen->command_count + 1, sizeof(struct producer)),
			     json_object(), json_object() };

	if (!flow.producers || !flow.carriers || !flow.scanned)
		return -1;
	TRY(find_producers(&flow));
	TRY(follow_filters(&flow));
	for (size_t i = 0; i < seen->command_count; i++)
		TRY(check_streams(&flow, &seen->commands[i]));
	for (size_t i = 0; i < seen->missing_count; i++)
		TRY(check_missing(&flow, &seen->missing[i]));
	for (size_t i = 0; i < seen->command_count; i++)
		if (!seen->commands[i].is_step)
			TRY(check_script(&flow, i));
	for (size_t i = 0; i < seen->path_count; i++)
		TRY(check_module(&flow, &seen->paths[i]));
	return 0;
}
