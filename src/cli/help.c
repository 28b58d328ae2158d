#include "help.h"

#include <string.h>

#include "invocation.h"
#include "message.h"

enum { HELP_COLUMN = 30 };

static void write_examples(FILE *out, const char *lines)
{
	fputs("\nExamples:\n", out);
	while (*lines) {
		size_t size = strcspn(lines, "\n");

		fprintf(out, "  %.*s\n", (int)size, lines);
		lines += size + (lines[size] == '\n');
	}
}

static void write_flag(FILE *out, const struct flag *flag)
{
	int width = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s", flag->name);
	if (flag->value)
		width += fprintf(out, " %s", flag->value);
	if (width + 1 > HELP_COLUMN) {
		fputc('\n', out);
		width = 0;
	}
	fprintf(out, "%*s%s\n", HELP_COLUMN - width, "", flag->help);
}

const char *help_heading(const struct command *command, const struct flag *flag)
{
	const unsigned groups = flag->groups & command->groups;

	if (groups & (GROUP_SANDBOX | GROUP_START))
		return "Sandbox flags";
	if (groups & (GROUP_ENVIRONMENT | GROUP_COMMAND | GROUP_BOUNDS))
		return "Command flags";
	return "Flags";
}

static void write_commands_below(FILE *out, const struct command *parent)
{
	const char *heading = "\nCommands:\n";

	for (size_t i = 0; i < command_count; i++) {
		const char *word = command_word_below(parent, commands[i]);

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
	for (enum flag_id id = FLAG_NONE; (id = flag_next(command, id)) != FLAG_NONE;) {
		const struct flag *flag = flag_of(command, id);

		if (strcmp(heading, help_heading(command, flag)) != 0) {
			heading = help_heading(command, flag);
			fprintf(out, "\n%s:\n", heading);
		}
		write_flag(out, flag);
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
			    "vitro start --name work --copy . && vitro exec work make\n"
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

	const struct command *below = command_find_below(command, call->operands[1]);

	if (!below && call->operands[1])
		return fail(err, VITRO_E_USAGE, "'vitro help' lists the commands",
			    "unknown command '%s %s'", command->name, call->operands[1]);
	help_write_command(stdout, below ? below : command);
	return 0;
}
