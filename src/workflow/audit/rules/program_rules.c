/* Evaluates the rules about programs that leave no file behind. */
#include "base/text/affix.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "data/audit/build_tools.list.h"
#include "fs/path.h"
#include "workflow/audit/rules/evaluate.h"

#define MAX_ANCESTORS 64

static const char *const build_tools[] = { DATA_BUILD_TOOLS };
static const char *const linkers[] = { "ld",	   "ld.*", "*-ld", "*-ld.*", "lld",
				       "rust-lld", "mold", "link", "tcc",    "go" };
/* The scripts with which Autoconf tests the shell. */
static const char *const test_scripts[] = { "conftest*", "conf[0-9]*" };
/* Shells keep a here-document in such a file. */
static const char *const here_documents[] = { "*sh-thd*", "*/zsh*" };

static bool is_part_of_build(const struct audit_observations *observed,
			     const struct seen_command *command)
{
	for (int i = 0; command && i < MAX_ANCESTORS; i++) {
		if (MATCHES_ANY(command_program(command), build_tools))
			return true;
		command = command_at(observed, command->by.command);
	}
	return false;
}

/* Package managers unpack and remove scripts, and build systems compile and remove tests. */
static bool is_routine(const struct audit_observations *observed, const char *path,
		       const struct seen_command *writer, const struct seen_command *deleter)
{
	if (command_serves_manager(observed, deleter))
		return true;
	/* A package's script that removes what it has run hides what it did. */
	if (command_serves_manager(observed, writer))
		return !command_owner(observed, deleter) || is_part_of_build(observed, deleter);
	return writer && is_part_of_build(observed, writer) &&
	       (MATCHES_ANY(command_program(writer), linkers) ||
		MATCHES_ANY(path_last_name(path), test_scripts));
}

static char *describe(const struct seen_command *command)
{
	return command ? format_list(&command->argv, " ") : strdup("an unknown process");
}

static int check_transient(struct findings *findings, const struct seen_command *command,
			   const char *path, json_t *reported)
{
	const struct audit_observations *observed = findings->observed;
	const struct write_log *log = &observed->attribution.writes;
	const struct seen_write *origin = write_log_origin(log, path, command->by.at_ns);
	const struct seen_write *deletion =
		origin ? write_log_deletion(log, path, command->by.at_ns) : NULL;
	AUTO_FREE char *written = NULL, *deleted = NULL, *evidence = NULL;
	const struct seen_command *writer, *deleter;

	if (!deletion || json_object_get(reported, path))
		return 0;
	writer = command_at(observed, origin->by.command);
	deleter = command_at(observed, deletion->by.command);
	if (is_routine(observed, path, writer, deleter))
		return 0;
	if (!(written = describe(writer)) || !(deleted = describe(deleter)) ||
	    !(evidence = format_text("%s\nwritten by: %s\ndeleted by: %s", path, written, deleted)))
		return -1;
	TRY(json_object_set_nocheck(reported, path, json_true()));
	return findings_add(findings,
			    (struct finding){ .rule = RULE_TRANSIENT_PROGRAM,
					      .subject = path,
					      .evidence = evidence,
					      .by = command },
			    "%s it: %s",
			    command_serves_manager(observed, writer)
				    ? "ran an installed program and deleted"
				    : "wrote a program, ran it and deleted",
			    path);
}

static int check_nameless(struct findings *findings, const struct seen_command *command,
			  const char *path, json_t *reported)
{
	const struct audit_observations *observed = findings->observed;
	const struct seen_command *parent = command_at(observed, command->by.command);
	const struct finding finding = { .rule = RULE_MEMORY_PROGRAM,
					 .subject = path,
					 .by = parent ? parent : command };

	/* apk 3 runs every script from memory. */
	if (MATCHES_ANY(path, here_documents) || json_object_get(reported, path) ||
	    (parent && strcmp(command_program(parent), "apk") == 0))
		return 0;
	TRY(json_object_set_nocheck(reported, path, json_true()));
	return findings_add(findings, finding, "ran a program from %s: %s",
			    starts_with(path, "/memfd:") ? "memory" : "a file that has no name",
			    path);
}

/* A shell's pipes come from its own script, or from commands that another rule judges. */
static int check_fed_by_parent(struct findings *findings, const struct seen_command *command)
{
	const struct audit_observations *observed = findings->observed;
	const struct seen_command *parent = command_at(observed, command->by.command);
	const char *name = command_program(command);
	struct invocation invocation;

	for (int i = 0; i < MAX_ANCESTORS && parent && parent->input &&
			strcmp(parent->input, command->input) == 0;
	     i++) {
		/* An interpreter that reads its program from this pipe has its own finding. */
		if (command_invocation(parent).source == SOURCE_STDIN)
			return 0;
		parent = command_at(observed, parent->by.command);
	}
	if (!parent || command_serves_manager(observed, parent) ||
	    is_part_of_build(observed, parent))
		return 0;
	invocation = command_invocation(parent);
	if (invocation.source == SOURCE_EXECUTABLE || invocation.is_shell)
		return 0;
	return findings_add(
		findings,
		(struct finding){ .rule = RULE_MEMORY_PROGRAM, .subject = name, .by = parent },
		"passed a program to %s through a pipe, so that no file or argument shows it",
		name);
}

int evaluate_program_rules(struct findings *findings)
{
	const struct observations *seen = findings->observed->seen;
	AUTO_JSON json_t *reported = json_object();

	for (size_t i = 0; i < seen->command_count; i++) {
		const struct seen_command *command = &seen->commands[i];
		AUTO_FREE char *path = command_code_source(command);

		if (!path)
			return -1;
		if (command->is_step)
			continue;
		if (ends_with(path, " (deleted)"))
			TRY(check_nameless(findings, command, path, reported));
		else if (path[0] == '/')
			TRY(check_transient(findings, command, path, reported));
		else if (command->input && strcmp(path, command->input) == 0)
			TRY(check_fed_by_parent(findings, command));
		/* An interpreter can itself be the program that was written. */
		if (command->real_path && command->real_path[0] == '/' &&
		    strcmp(path, command->real_path) != 0)
			TRY(check_transient(findings, command, command->real_path, reported));
	}
	return 0;
}
