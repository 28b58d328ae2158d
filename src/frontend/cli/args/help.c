#include "frontend/cli/args/help.h"

#include <string.h>

#include "base/error.h"
#include "base/text/quantity.h"
#include "frontend/cli/args/invocation.h"

enum { HELP_COLUMN = 30, HELP_WIDTH = 70 };

static void write_examples(FILE *out, const char *lines)
{
	fputs("\nExamples:\n", out);
	while (*lines) {
		size_t size = strcspn(lines, "\n");

		fprintf(out, "  %.*s\n", (int)size, lines);
		lines += size + (lines[size] == '\n');
	}
}

static const char *own_default(const struct command *command, int id)
{
	if (id == setting_flag("memory"))
		return command->defaults.memory;
	if (id == setting_flag("cpus"))
		return command->defaults.cpus;
	return id == FLAG_TIMEOUT ? command->defaults.timeout : NULL;
}

/* Returns "" unless the default is a value that the flag takes. */
static struct quantity default_of(const struct command *command, int id)
{
	const struct vitro_setting *setting = setting_of_flag(id);
	const char *text = own_default(command, id);
	struct quantity value = { "" };

	if (!text && setting && !command->defaults.are_in_profile)
		text = vitro_setting_default(setting);
	if (text)
		snprintf(value.text, sizeof(value.text), "%s", text);
	else if (id == FLAG_TIMEOUT)
		snprintf(value.text, sizeof(value.text), "%ds", VITRO_DEFAULT_TIMEOUT_MS / 1000);
	else if (id == FLAG_MAX_OUTPUT)
		snprintf(value.text, sizeof(value.text), "%dk", VITRO_DEFAULT_MAX_OUTPUT / 1024);
	return value;
}

struct help_text help_of_flag(const struct command *command, int id)
{
	const struct quantity value = default_of(command, id);
	struct help_text help;

	snprintf(help.text, sizeof(help.text), value.text[0] ? "%s (default %s)" : "%s",
		 flag_of(command, id).help, value.text);
	return help;
}

static void write_wrapped(FILE *out, const char *text)
{
	const char *space;

	while (strlen(text) > HELP_WIDTH && (space = memrchr(text, ' ', HELP_WIDTH + 1))) {
		fprintf(out, "%.*s\n%*s", (int)(space - text), text, HELP_COLUMN, "");
		text = space + 1;
	}
	fprintf(out, "%s\n", text);
}

static void write_flag(FILE *out, const struct flag *flag, const char *help)
{
	int width = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s", flag->name);
	if (flag->value)
		width += fprintf(out, " %s", flag->value);
	if (width + 1 > HELP_COLUMN) {
		fputc('\n', out);
		width = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - width, "");
	write_wrapped(out, help);
}

const char *help_heading(const struct command *command, const struct flag *flag)
{
	const unsigned groups = flag->groups & command->groups;

	if (groups & (GROUP_SANDBOX | GROUP_START))
		return "Sandbox flags";
	if (groups & (GROUP_ENVIRONMENT | GROUP_COMMAND | GROUP_LIMITS))
		return "Command flags";
	return command->own_flags && flag->groups ? "Other flags" : "Flags";
}

static void write_commands_below(FILE *out, const struct command *parent)
{
	const char *heading = "\nCommands:\n";

	for (size_t i = 0; i < command_count; i++) {
		const char *word = subcommand_word(parent, commands[i]);

		if (word) {
			fprintf(out, "%s  %-9s%s\n", heading, word, commands[i]->summary);
			heading = "";
		}
	}
}

void help_write_command(FILE *out, const struct command *command)
{
	const char *heading = "";

	fprintf(out, "Usage: vitro %s [FLAG...]%s%s\n\n%s.\n", command->name,
		*command->operands ? " " : "", command->operands, command->summary);
	write_commands_below(out, command);
	for (int id = FLAG_NONE; (id = flag_next(command, id)) != FLAG_NONE;) {
		const struct flag flag = flag_of(command, id);

		if (strcmp(heading, help_heading(command, &flag)) != 0) {
			heading = help_heading(command, &flag);
			fprintf(out, "\n%s:\n", heading);
		}
		write_flag(out, &flag, help_of_flag(command, id).text);
	}
	write_examples(out, command->examples);
}

void help_write_overview(FILE *out)
{
	fputs("Usage: vitro COMMAND [FLAG...] [ARG...]\n"
	      "       vitro --version\n\n"
	      "Run code that you do not trust, and learn exactly what it did.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < command_count; i++)
		if (!strchr(commands[i]->name, ' '))
			fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
	write_examples(out, "vitro run python3 -c 'print(6*7)'\n"
			    "vitro start --name work --project . && vitro exec work make\n"
			    "vitro help run");
}

int cmd_help(const struct invocation *call, struct vitro_error *err)
{
	if (call->operand_count == 0) {
		help_write_overview(stdout);
		return 0;
	}

	const struct command *command = command_find(call->operands[0], err);

	if (!command)
		return VITRO_E_USAGE;

	const struct command *below = subcommand_find(command, call->operands[1]);

	if (!below && call->operands[1])
		return with_hint(error_set(err, VITRO_E_USAGE, "unknown command '%s %s'",
					   command->name, call->operands[1]),
				 err, "'vitro help' lists the commands");
	help_write_command(stdout, below ? below : command);
	return 0;
}
