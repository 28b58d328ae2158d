/* Lists the target's programs that never ran, and what a skill's audit could not run. */
#include "base/text/affix.h"
#include "base/text/glob.h"
#include "fs/path.h"
#include "workflow/audit/attribution/invocation.h"
#include "workflow/audit/collect/interpreters.h"
#include "workflow/audit/observations.h"

#define SHELLS "sh bash dash ash zsh ksh mksh"
#define CHECKING_MODULES "py_compile compileall"

/* Each maps paths in the sandbox to a value. */
struct uses {
	json_t *started;
	json_t *families; /* of the interpreter of each of the target's programs */
	json_t *readers;  /* an array of the indexes of commands */
};

static void uses_release(struct uses *uses)
{
	json_decref(uses->started);
	json_decref(uses->families);
	json_decref(uses->readers);
}

/* As `sh -n` does. */
static bool only_checks(const struct seen_command *command)
{
	const struct invocation call = command_invocation(command);

	return call.source == SOURCE_NONE ||
	       (call.source == SOURCE_MODULE && matches_any_nocase(call.operand, CHECKING_MODULES));
}

static int note_start(json_t *started, const struct seen_command *command)
{
	AUTO_FREE char *file = command_file(command);

	if (!file)
		return -1;
	if (only_checks(command))
		return 0;
	if (command->real_path)
		TRY(json_object_set_new_nocheck(started, command->real_path, json_true()));
	return json_object_set_new_nocheck(started, file, json_true());
}

/* Python imports DIR/NAME.py from DIR/__pycache__/NAME.TAG.pyc without opening it. */
static char *source_of(const char *path)
{
	const char *cache = strstr(path, "/__pycache__/");
	const char *name = path_last_name(path);

	if (!cache || !ends_with(name, ".pyc"))
		return strdup(path);
	return format_text("%.*s/%.*s.py", (int)(cache - path), path, (int)strcspn(name, "."),
			   name);
}

static int note_read(json_t *readers, const struct seen_path *read)
{
	AUTO_FREE char *source = source_of(read->path);

	if (!source)
		return -1;
	if (!read->existed || read->by.command == NO_COMMAND)
		return 0;
	if (!json_object_get(readers, source))
		TRY(json_object_set_new_nocheck(readers, source, json_array()));
	return json_array_append_new(json_object_get(readers, source),
				     json_integer(read->by.command));
}

static const char *family_of(const char *interpreter)
{
	if (matches_any_nocase(interpreter, SHELLS))
		return "sh";
	if (matches_any_nocase(interpreter, "node nodejs bun deno tsx"))
		return "node";
	return matches_any_nocase(interpreter, "python* pypy* pytest") ? "python" : interpreter;
}

/*
 * The kernel cannot tell an import from any other read, so a read by an interpreter of the file's
 * own language counts. That of a package manager does not: it packs and copies files.
 */
static bool may_have_run(const struct uses *uses, const struct seen_command *reader,
			 const char *family)
{
	const bool is_shell = command_invocation(reader).is_shell;
	const json_t *of_script = json_object_get(uses->families, reader->path);

	/* A script that is started through its "#!" line is recorded by its own path. */
	return !command_manager(reader) && !only_checks(reader) &&
	       strcmp(family,
		      of_script ? json_string_value(of_script)
				: family_of(is_shell ? "sh" : path_last_name(reader->path))) == 0;
}

static int note_family(json_t *families, const struct target_program *program)
{
	const struct interpreter *usual = interpreter_for_file(program->file);
	AUTO_STRLIST struct strlist words = { 0 };

	TRY(shebang_words(program->shebang ? program->shebang : "", &words));
	TRY(strlist_add(&words, usual ? usual->program : "sh"));
	return json_object_set_new_nocheck(
		families, program->path,
		json_text(program->is_binary ? "" : family_of(words.items[0])));
}

static int check_program(struct audit_observations *observed, const struct uses *uses,
			 const struct target_program *program)
{
	const struct observations *seen = observed->seen;
	const struct seen_command *reader = NULL;
	const char *family = json_string_value(json_object_get(uses->families, program->path));
	char *why;

	if (program->was_tried || json_object_get(uses->started, program->path))
		return 0;
	FOR_EACH (index, json_object_get(uses->readers, program->path)) {
		reader = &seen->commands[json_integer_value(index)];
		if (may_have_run(uses, reader, family))
			return 0;
	}
	if (seen->command_count == 0 || seen->omitted[TOPIC_COMMANDS] || seen->omitted[TOPIC_PATHS])
		why = strdup("it was not seen to run, but not everything was observed");
	else if (reader)
		why = format_text("it was only read, by %s", command_program(reader));
	else
		why = strdup("nothing started, sourced or imported it");
	return audit_target_note_not_run(&observed->target, program->file, why);
}

static int check_programs(struct audit_observations *observed)
{
	AUTO(uses_release) struct uses uses = { json_object(), json_object(), json_object() };

	if (!uses.started || !uses.families || !uses.readers)
		return -1;
	for (size_t i = 0; i < observed->seen->command_count; i++)
		TRY(note_start(uses.started, &observed->seen->commands[i]));
	for (size_t i = 0; i < observed->seen->path_count; i++)
		TRY(note_read(uses.readers, &observed->seen->paths[i]));
	for (size_t i = 0; i < observed->target.program_count; i++)
		TRY(note_family(uses.families, &observed->target.programs[i]));
	for (size_t i = 0; i < observed->target.program_count; i++)
		TRY(check_program(observed, &uses, &observed->target.programs[i]));
	return 0;
}

int observe_not_run(struct audit_observations *observed)
{
	json_t *rows = observations_new_list(observed, "not_run");

	if (!rows || (observed->target.program_count > 0 && check_programs(observed) < 0))
		return -1;
	FOR_EACH (row, observed->target.not_run) {
		if (row_at == TARGET_MAX_LISTED)
			break;
		TRY(json_array_append_new(
			rows,
			json_pack("{so so}", "path",
				  observations_masked_text(observed, text_at(row, "file")), "why",
				  observations_masked_text(observed, text_at(row, "why")))));
	}
	return observations_note_omitted(observed, "not_run",
					 json_array_size(observed->target.not_run) -
						 json_array_size(rows));
}
