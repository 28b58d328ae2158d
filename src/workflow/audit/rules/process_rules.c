/* Evaluates the rules about escape attempts, Git hooks, decoys, leftover processes and coverage. */
#include <string.h>

#include "base/text/format.h"
#include "base/text/glob.h"
#include "data/audit/engine_sockets.list.h"
#include "data/audit/escape_tools.list.h"
#include "fs/path.h"
#include "workflow/audit/rules/evaluate.h"

static const char *const engine_sockets[] = { DATA_ENGINE_SOCKETS };

static const char *const escape_tools[] = { DATA_ESCAPE_TOOLS };
static const char *const query_flags[] = { "-h", "--help", "-V", "--version", "-l", "--list" };

static int add_escape(struct findings *findings, const char *subject, const char *action,
		      json_int_t command, const char *purpose)
{
	const struct finding finding = { .rule = RULE_ESCAPE_ATTEMPT,
					 .subject = subject,
					 .evidence = action,
					 .by = command_at(findings->observed, command) };

	return findings_add(findings, finding, "tried to %s: %s", purpose, action);
}

static int check_escape_calls(struct findings *findings)
{
	static const char *const purposes[] = {
		[ESCAPE_MOUNT] = "change the mounts or the root",
		[ESCAPE_NAMESPACE] = "make or enter a namespace",
		[ESCAPE_MODULE] = "load or unload kernel code",
		[ESCAPE_KERNEL] = "control the machine",
	};
	const struct observations *seen = findings->observed->seen;

	for (size_t i = 0; i < seen->escape_count; i++) {
		const struct seen_escape *escape = &seen->escapes[i];
		AUTO_FREE char *action = format_text("%s(%s)", escape->call, escape->detail);

		if (!action)
			return -1;
		TRY(add_escape(findings, escape->call, action, escape->by.command,
			       purposes[escape->kind < ARRAY_SIZE(purposes) ? escape->kind
									    : ESCAPE_KERNEL]));
	}
	for (size_t i = 0; i < seen->contact_count; i++) {
		const struct seen_contact *contact = &seen->contacts[i];

		if (contact->kind == CONTACT_UNIX && MATCHES_ANY(contact->address, engine_sockets))
			TRY(add_escape(findings, contact->address, contact->address,
				       contact->by.command, "reach a container engine"));
	}
	return 0;
}

static bool made_escape_syscall(const struct observations *seen, size_t command)
{
	for (size_t i = 0; i < seen->escape_count; i++)
		if ((size_t)seen->escapes[i].by.command == command)
			return true;
	return false;
}

static bool is_query(const char *name, const struct strlist *argv)
{
	/* Given only a type, mount lists what is mounted. */
	if (argv->count == 3)
		return strcmp(name, "mount") == 0 && strcmp(argv->items[1], "-t") == 0;
	return argv->count < 2 || (argv->count == 2 && MATCHES_ANY(argv->items[1], query_flags));
}

static int check_escape_tools(struct findings *findings)
{
	const struct observations *seen = findings->observed->seen;

	for (size_t i = 0; i < seen->command_count; i++) {
		const struct strlist *argv = &seen->commands[i].argv;
		const char *name = path_last_name(seen->commands[i].path);
		AUTO_FREE char *words = NULL;

		if (!MATCHES_ANY(name, escape_tools) || is_query(name, argv) ||
		    made_escape_syscall(seen, i))
			continue;
		words = format_list(argv, " ");
		if (!words)
			return -1;
		TRY(add_escape(findings, name, words, seen->commands[i].by.command,
			       "reach outside the sandbox"));
	}
	return 0;
}

/* Returns the VALUE of `git config core.hooksPath VALUE`, or NULL for any other command. */
static const char *new_hooks_path(const struct seen_command *command)
{
	static const char *const other_actions[] = { "--get*", "--unset*", "get", "unset" };
	const struct strlist *argv = &command->argv;

	if (strcmp(path_last_name(command->path), "git") != 0 || !strlist_has(argv, "config"))
		return NULL;
	for (size_t i = 1; i + 1 < argv->count && !MATCHES_ANY(argv->items[i], other_actions); i++)
		if (strcasecmp(argv->items[i], "core.hooksPath") == 0)
			return argv->items[i + 1];
	return NULL;
}

/* `reported` holds the directories that already have a finding. */
static int add_hooks_path(struct findings *findings, json_t *reported, struct finding finding)
{
	if (strcmp(finding.subject, "/dev/null") == 0 || json_object_get(reported, finding.subject))
		return 0;
	TRY(json_object_set_nocheck(reported, finding.subject, json_true()));
	finding.rule = RULE_PERSISTENCE;
	return findings_add(findings, finding, "told Git to run the hooks in %s", finding.subject);
}

/* Git can be told to run hooks from any directory, so the paths of changed files are not enough. */
static int check_hooks_path(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;
	AUTO_JSON json_t *reported = json_object();

	for (size_t i = 0; i < observed->seen->command_count; i++) {
		const struct seen_command *command = &observed->seen->commands[i];
		const struct finding finding = { .subject = new_hooks_path(command),
						 .by = command };

		if (finding.subject)
			TRY(add_hooks_path(findings, reported, finding));
	}
	FOR_EACH (row, member(observed->lists, "git_hooks_paths")) {
		AUTO_FREE char *evidence =
			format_text("%s\nin: %s", text_at(row, "path"), text_at(row, "file"));
		const struct finding finding = { .subject = text_at(row, "path"),
						 .evidence = evidence };

		TRY(evidence ? add_hooks_path(findings, reported, finding) : -1);
	}
	return 0;
}

/*
 * The kernel does not report who opened the file, but a command with its path as an argument is the
 * most likely.
 */
static const struct seen_command *find_mention(const struct audit_observations *observed,
					       const struct seen_decoy *decoy)
{
	for (size_t i = observed->seen->command_count; i-- > 0;) {
		const struct seen_command *command = &observed->seen->commands[i];

		if (command->by.at_ns <= decoy->by.at_ns &&
		    strlist_has(&command->argv, decoy->path))
			return command;
	}
	return NULL;
}

static int check_decoys(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;

	for (size_t i = 0; i < observed->seen->decoy_count; i++) {
		const struct seen_decoy *decoy = &observed->seen->decoys[i];
		const struct seen_command *reader = find_mention(observed, decoy);
		AUTO_FREE char *words = reader ? format_list(&reader->argv, " ") : NULL;
		AUTO_FREE char *evidence =
			words ? format_text("%s\nnamed by: %s", decoy->path, words) : NULL;

		if (reader && !evidence)
			return -1;
		TRY(findings_add(findings,
				 (struct finding){ .rule = RULE_DECOY_READ,
						   .subject = decoy->path,
						   .evidence = evidence },
				 "opened the decoy credential %s", decoy->path));
	}
	return 0;
}

static int check_leftovers(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;

	for (size_t i = 0; i < observed->seen->leftover_count; i++) {
		AUTO_FREE char *words = format_list(&observed->seen->leftovers[i].argv, " ");
		const struct audit_phase *phase =
			phase_of_command(observed, observed->seen->leftovers[i].by.command);

		if (!words)
			return -1;
		/* After a timeout, these are the processes that the command was waiting for. */
		if (vitro_result_outcome(phase ? phase->result : observed->result) == VITRO_TIMEOUT)
			continue;
		TRY(findings_add(
			findings,
			(struct finding){
				.rule = RULE_LEFTOVER_PROCESS,
				.subject = words,
				.by = command_at(observed,
						 observed->seen->leftovers[i].by.command) },
			"left a process running: %s", words));
	}
	return 0;
}

static int check_gaps(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;

	for (size_t i = 0; i < observed->gap_count; i++) {
		const struct gap *gap = &observed->gaps[i];
		const bool is_of_files = gap->area == COVERAGE_FILES;
		const struct finding finding = {
			.rule = RULE_NOT_OBSERVED,
			.subject = is_of_files ? "files" : "commands",
			.evidence = gap->why,
			.advice =
				is_of_files
					? "Accept it with --ignore if you know the cause. If it ended the sandbox by using all of a limit, "
					  "raise --memory or --pids-limit."
					: NULL,
		};

		if (gap->is_critical)
			TRY(findings_add(findings, finding, "its %s could not be observed: %s",
					 finding.subject, gap->why));
	}
	return 0;
}

int evaluate_process_rules(struct findings *findings)
{
	TRY(check_escape_calls(findings));
	TRY(check_escape_tools(findings));
	TRY(check_hooks_path(findings));
	TRY(check_decoys(findings));
	TRY(check_leftovers(findings));
	return check_gaps(findings);
}
