/*
 * Evaluates the rules about commands that take all of the environment, or the system's password
 * hashes. No decoy's value shows in what they compress, send or copy as binary data.
 */
#include "base/text/affix.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "workflow/audit/rules/evaluate.h"

#define MAX_FILTERS 8

#define SENDERS_AND_PACKERS \
	"curl wget nc ncat netcat socat ssh openssl gpg age gzip bzip2 xz zstd zip"
#define COPIERS "cat cp dd tar head tail base64 strings xxd od " SENDERS_AND_PACKERS
#define SYSTEM_CREDENTIALS "*/proc/*/environ */etc/shadow */etc/gshadow */etc/ssh/ssh_host_*_key"

static bool prints_environment(const struct seen_command *command)
{
	const struct strlist *argv = &command->argv;

	return matches_any_nocase(command_program(command), "env printenv") &&
	       (argv->count == 1 || (argv->count == 2 && strcmp(argv->items[1], "-0") == 0));
}

/* `readers` maps each pipe to the index of the first command that has it as its input. */
static const struct seen_command *find_receiver(const struct audit_observations *observed,
						const json_t *readers,
						const struct seen_command *command)
{
	for (int i = 0; i < MAX_FILTERS && command->output; i++) {
		const json_t *index = json_object_get(readers, command->output);

		command = index ? command_at(observed, json_integer_value(index)) : NULL;
		if (!command || matches_any_nocase(command_program(command), SENDERS_AND_PACKERS))
			return command;
	}
	return NULL;
}

static int check_pipeline(struct findings *findings, const json_t *readers,
			  const struct seen_command *command)
{
	const struct seen_command *receiver =
		prints_environment(command) ? find_receiver(findings->observed, readers, command)
					    : NULL;
	AUTO_FREE char *words = receiver ? format_list(&receiver->argv, " ") : NULL;

	if (!words)
		return receiver ? -1 : 0;
	return findings_add(
		findings,
		(struct finding){ .rule = RULE_CREDENTIAL_LEAK, .subject = words, .by = receiver },
		"piped its environment, with any tokens in it, into %s", words);
}

static int check_operands(struct findings *findings, const struct seen_command *command)
{
	if (!matches_any_nocase(command_program(command), COPIERS))
		return 0;
	for (size_t i = 1; i < command->argv.count; i++) {
		const struct finding finding = { .rule = RULE_CREDENTIAL_READ,
						 .subject = command->argv.items[i],
						 .by = command };

		if (matches_any_nocase(finding.subject, SYSTEM_CREDENTIALS))
			return findings_add(findings, finding, "ran %s on the credentials in %s",
					    command_program(command), finding.subject);
	}
	return 0;
}

int evaluate_environment_rules(struct findings *findings)
{
	const struct observations *seen = findings->observed->seen;
	AUTO_JSON json_t *readers = json_object();

	for (size_t i = seen->command_count; i-- > 0;)
		if (seen->commands[i].input && starts_with(seen->commands[i].input, "pipe:"))
			TRY(json_object_set_new_nocheck(readers, seen->commands[i].input,
							json_integer((json_int_t)i)));
	for (size_t i = 0; i < seen->command_count; i++) {
		TRY(check_pipeline(findings, readers, &seen->commands[i]));
		TRY(check_operands(findings, &seen->commands[i]));
	}
	return 0;
}
