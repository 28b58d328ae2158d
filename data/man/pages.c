/* Usage: pages TEMPLATE DIR. Writes vitro.1, and a man page for each command. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "frontend/cli/args/flags.h"
#include "frontend/cli/args/help.h"

/* Writes `size` bytes as plain text, escaping what roff would interpret. */
static void write_bytes(FILE *page, const char *text, size_t size)
{
	static const char *const escapes[128] = {
		['\\'] = "\\e",	 ['-'] = "\\-",	  ['\''] = "\\(aq", ['`'] = "\\(ga",
		['"'] = "\\(dq", ['~'] = "\\(ti", ['^'] = "\\(ha",
	};

	if (*text == '.')
		fputs("\\&", page);
	for (size_t i = 0; i < size; i++) {
		const unsigned char byte = (unsigned char)text[i];

		if (byte < 128 && escapes[byte])
			fputs(escapes[byte], page);
		else
			fputc(byte, page);
	}
}

static void write_text(FILE *page, const char *before, const char *text, const char *after)
{
	fputs(before, page);
	write_bytes(page, text, strlen(text));
	fputs(after, page);
}

struct title {
	char text[64];
};

static struct title title_of(const struct command *command)
{
	struct title title;

	snprintf(title.text, sizeof(title.text), "vitro-%s", command->name);
	for (char *at = title.text; (at = strchr(at, ' '));)
		*at = '-';
	return title;
}

static FILE *open_page(const char *dir, const char *title)
{
	char path[PATH_MAX];
	FILE *page;

	snprintf(path, sizeof(path), "%s/%s.1", dir, title);
	if (!(page = fopen(path, "we")))
		err(EXIT_FAILURE, "%s", path);
	fputs(".TH ", page);
	for (const char *at = title; *at; at++)
		fputc(toupper(*at), page);
	fprintf(page, " 1 \"\" \"vitro %s\"\n", vitro_version());
	return page;
}

static void close_page(FILE *page)
{
	if (ferror(page) || fclose(page) != 0)
		err(EXIT_FAILURE, "cannot write a page");
}

/* Lists the subcommands of `parent`, or all commands if it is NULL. */
static void write_commands(FILE *page, const struct command *parent)
{
	const char *heading = ".SH COMMANDS\n";

	for (size_t i = 0; i < command_count; i++) {
		if (parent && !subcommand_word(parent, commands[i]))
			continue;
		fputs(heading, page);
		heading = "";
		write_text(page, ".TP\n.BR ", title_of(commands[i]).text, " (1)\n");
		write_text(page, "", commands[i]->summary, ".\n");
	}
}

static void write_flags(FILE *page, const struct command *command)
{
	const char *heading = "";

	fputs(".SH OPTIONS\n", page);
	for (int id = FLAG_NONE; (id = flag_next(command, id)) != FLAG_NONE;) {
		const struct flag flag = flag_of(command, id);

		if (strcmp(heading, help_heading(command, &flag)) != 0) {
			heading = help_heading(command, &flag);
			write_text(page, ".SS ", heading, "\n");
		}
		fputs(".TP\n", page);
		if (flag.letter)
			fprintf(page, "\\fB\\-%c\\fR, ", flag.letter);
		write_text(page, "\\fB\\-\\-", flag.name, "\\fR");
		if (flag.value)
			write_text(page, " \\fI", flag.value, "\\fR");
		write_text(page, "\n", help_of_flag(command, id).text, ".\n");
	}
}

static void write_command_page(const char *dir, const struct command *command)
{
	const struct title title = title_of(command);
	FILE *page = open_page(dir, title.text);

	write_text(page, ".SH NAME\n", title.text, " \\- ");
	write_text(page, "", command->summary, "\n");
	write_text(page, ".SH SYNOPSIS\n\\fBvitro ", command->name, "\\fR [FLAG...]");
	write_text(page, *command->operands ? " " : "", command->operands, "\n");
	write_commands(page, command);
	write_flags(page, command);
	fputs(".SH EXAMPLES\n.EX\n", page);
	for (const char *line = command->examples; *line;) {
		const size_t size = strcspn(line, "\n");

		write_bytes(page, line, size);
		fputc('\n', page);
		line += size + (line[size] == '\n');
	}
	fputs(".EE\n.SH SEE ALSO\n.BR vitro (1)\n", page);
	close_page(page);
}

static void write_main_page(const char *dir, const char *template)
{
	FILE *page = open_page(dir, "vitro");
	FILE *source = fopen(template, "re");
	char line[256];

	if (!source)
		err(EXIT_FAILURE, "%s", template);
	while (fgets(line, sizeof(line), source)) {
		if (strcmp(line, "@COMMANDS@\n") == 0)
			write_commands(page, NULL);
		else
			fputs(line, page);
	}
	fclose(source);
	close_page(page);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_FAILURE, "usage: pages TEMPLATE DIR");
	if (mkdir(argv[2], 0755) < 0 && errno != EEXIST)
		err(EXIT_FAILURE, "%s", argv[2]);
	write_main_page(argv[2], argv[1]);
	for (size_t i = 0; i < command_count; i++)
		write_command_page(argv[2], commands[i]);
	return EXIT_SUCCESS;
}
