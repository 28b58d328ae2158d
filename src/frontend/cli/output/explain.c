#include "frontend/cli/output/explain.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "frontend/cli/host_tool.h"
#include "frontend/cli/local_file.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"

/* Each lookup in a running sandbox costs a request, so only the first few files are checked. */
enum { LOCAL_FILES_TRIED = 3 };

static const char *const interpreters[] = {
	"sh", "bash", "dash", "ash", "ksh", "zsh", "fish", "python", "python3", "node", "irb",
};

void explain_bare_shell(const struct job *job)
{
	const struct invocation *call = job->call;

	if (!job->argv[0] || job->argv[1] || !MATCHES_ANY(basename(job->argv[0]), interpreters))
		return;
	if (invocation_has(call, FLAG_JSON) || invocation_has(call, FLAG_NO_STDIN) ||
	    invocation_has(call, FLAG_STDIO) || !isatty(STDIN_FILENO))
		return;
	if (invocation_has(call, FLAG_INTERACTIVE) && invocation_has(call, FLAG_TTY))
		return;
	print_message("%s is not connected to your terminal", basename(job->argv[0]));
	print_hint("add -it to use it interactively");
}

/* Whether `word` contains any line of `value`, ignoring the white space around that line. */
static bool holds_line(const char *word, const char *value)
{
	while (*(value += strspn(value, " \t\r\n"))) {
		size_t size = strcspn(value, "\r\n");

		while (strchr(" \t", value[size - 1]))
			size--;
		if (memmem(word, strlen(word), value, size))
			return true;
		value += size;
	}
	return false;
}

/* The library masks secrets only in its own messages, so a hint that would show one is omitted. */
static bool holds_secret(const struct invocation *call, const char *word)
{
	const char *secret;

	for (int at = 0; (secret = invocation_next(call, FLAG_SECRET, &at));) {
		const char *equals = strchr(secret, '=');
		AUTO_FREE char *name = strndup(secret, strcspn(secret, "@"));
		const char *value = equals ? equals + 1 : name ? getenv(name) : word;

		if (value && holds_line(word, value))
			return true;
	}
	return false;
}

/* Returns whether a hint was printed. */
static bool explain_not_found(const struct job *job)
{
	const char *program = job->argv[0];

	if (!program || holds_secret(job->call, program))
		return false;
	if (host_tool_hint(job, program))
		return true;
	if (local_file_exists(program) && local_file_is_missing(job, program))
		local_file_hint(job, program, true);
	else if (!strchr(program, '/') && local_file_exists(program))
		print_hint("a program in the working directory needs ./ before its name");
	else if (program[0] == '-')
		print_hint(
			"PROGRAM replaces an image's Entrypoint too: name the program before its arguments");
	else if (strchr(program, ' ') && !job->argv[1])
		print_hint("no shell splits the command: leave the quotes out, or use sh -c '...'");
	else
		return false;
	return true;
}

void explain_failed_start(const struct job *job, const struct vitro_error *err)
{
	const char *program = job->argv[0];

	if (!program || invocation_has(job->call, FLAG_JSON) ||
	    vitro_error_code(err) != VITRO_E_NO_SUCH_PATH ||
	    !starts_with(vitro_error_message(err), program))
		return;
	/* `docker start` takes a name. */
	if (!explain_not_found(job) && !job->argv[1] && !strchr(program, '/') &&
	    !invocation_has(job->call, setting_flag("name")))
		print_hint(
			"if that is a name: use --name, or 'vitro restart' for a stopped sandbox");
}

static void explain_arguments(const struct job *job)
{
	int tried = 0;

	if (!job->argv[0])
		return;
	for (const char *const *word = job->argv + 1; *word && tried < LOCAL_FILES_TRIED; word++) {
		if (!local_file_exists(*word) || holds_secret(job->call, *word))
			continue;
		if (local_file_is_missing(job, *word)) {
			print_message("%s is on this machine, but not in the sandbox", *word);
			local_file_hint(job, *word, false);
			return;
		}
		tried++;
	}
}

static void hint_at_limit(const struct job *job, const char *flag)
{
	print_hint("raise it with --%s%s", flag, job->sandbox ? " when you start the sandbox" : "");
}

/* Returns whether the memory limit killed anything. */
static bool explain_oom_kills(const struct vitro_result *result)
{
	const int64_t kills = vitro_result_usage(result, VITRO_OOM_KILLS);
	const int64_t others = vitro_result_usage(result, VITRO_OTHER_OOM_KILLS);
	const double limit = vitro_result_limit_value(result, VITRO_MEMORY);
	const bool is_oom = vitro_result_outcome(result) == VITRO_OOM;

	if (kills > 0 && (!is_oom || (others < 0 && kills > 1)))
		print_message("the memory limit of %s killed %" PRId64 " of the %s's processes",
			      format_size(limit).text, kills, others < 0 ? "sandbox" : "program");
	if (others > 0)
		print_message("the memory limit of %s killed %" PRId64
			      " of the sandbox's other processes while the program ran",
			      format_size(limit).text, others);
	return is_oom || kills > 0 || others > 0;
}

/* Returns whether a limit was reached. */
static bool explain_limits(const struct job *job, const struct vitro_result *result)
{
	bool memory = explain_oom_kills(result);
	bool pids = vitro_result_limit_reached(result, VITRO_PIDS) == 1;
	bool disk = vitro_result_limit_reached(result, VITRO_DISK) == 1;
	/* When a watchdog killed the program, the library's message has named its limit. */
	bool already_reported = (vitro_result_outcome(result) == VITRO_SIGNALED ||
				 vitro_result_status(result) == 0) &&
				*vitro_result_message(result) && !(pids && disk);

	if (memory)
		hint_at_limit(job, "memory");
	if (pids) {
		if (!already_reported)
			print_message("the limit of %.0f processes and threads was reached",
				      vitro_result_limit_value(result, VITRO_PIDS));
		hint_at_limit(job, "pids-limit");
	}
	if (disk) {
		if (!already_reported)
			print_message(
				"the disk limit of %s was reached",
				format_size(vitro_result_limit_value(result, VITRO_DISK)).text);
		hint_at_limit(job, "disk");
	}
	return memory || pids || disk;
}

void explain_result(const struct job *job, const struct vitro_result *result)
{
	enum vitro_outcome outcome = vitro_result_outcome(result);
	const char *message = vitro_result_message(result);

	if (invocation_has(job->call, FLAG_JSON))
		return;
	if (*message)
		print_message("%s", message);
	if (outcome == VITRO_CANCELLED)
		return;

	if (outcome == VITRO_TIMEOUT)
		print_hint(
			"allow longer with --timeout DURATION, or remove the limit with --timeout 0");
	if (outcome == VITRO_NOT_FOUND)
		explain_not_found(job);
	else if (!explain_limits(job, result) && vitro_result_exit_code(result) > 0)
		explain_arguments(job);
}
