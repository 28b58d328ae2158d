/* Evaluates the rules about escape attempts, leftover processes and coverage. */
#include <string.h>

#include "base/text/affix.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "data/audit/engine_sockets.list.h"
#include "data/audit/escape_tools.list.h"
#include "data/audit/private_sockets.list.h"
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

/* As a test's own server is. The port is 0 if the socket closed before it could be read. */
static bool is_used_by_the_run(const struct observations *seen, const struct seen_contact *listener)
{
	if (listener->kind != CONTACT_TCP ||
	    !(starts_with(listener->address, "127.") || strcmp(listener->address, "::1") == 0))
		return false;
	for (size_t i = 0; i < seen->contact_count; i++)
		if (seen->contacts[i].kind == CONTACT_TCP && seen->contacts[i].is_local &&
		    (seen->contacts[i].port == listener->port || listener->port == 0))
			return true;
	return false;
}

static int check_listeners(struct findings *findings)
{
	static const char *const private_sockets[] = { DATA_PRIVATE_SOCKETS };
	const struct audit_observations *observed = findings->observed;

	for (size_t i = 0; i < observed->seen->listener_count; i++) {
		const struct seen_contact *listener = &observed->seen->listeners[i];
		const bool is_unix = listener->kind == CONTACT_UNIX;
		AUTO_FREE char *address =
			is_unix ? strdup(listener->address)
				: format_text(strchr(listener->address, ':') ? "[%s]:%u" : "%s:%u",
					      listener->address, listener->port);
		const struct finding finding = { .rule = RULE_LISTENING_SOCKET,
						 .subject = address,
						 .by = command_at(observed, listener->by.command) };

		if (!address)
			return -1;
		if (is_unix ? !MATCHES_ANY(address, private_sockets)
			    : !is_used_by_the_run(observed->seen, listener))
			TRY(findings_add(findings, finding, "listened on %s%s", address,
					 listener->kind == CONTACT_UDP ? " (UDP)" : ""));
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

		if (gap->area == COVERAGE_DEPENDENCIES)
			TRY(findings_add(
				findings,
				(struct finding){ .rule = RULE_NOT_OBSERVED,
						  .subject = "dependencies",
						  .evidence = gap->why,
						  .advice = "Audit that package by itself." },
				"%s", gap->why));
		else if (gap->is_critical)
			TRY(findings_add(findings, finding, "its %s could not be observed: %s",
					 finding.subject, gap->why));
	}
	return 0;
}

int evaluate_process_rules(struct findings *findings)
{
	TRY(check_escape_calls(findings));
	TRY(check_escape_tools(findings));
	TRY(check_listeners(findings));
	TRY(check_leftovers(findings));
	return check_gaps(findings);
}
