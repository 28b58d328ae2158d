/* The sources other than the help: manual pages, completions and short answers. */
#include "expect_help.h"

static struct strlist split(const char *text)
{
	struct strlist lines = { 0 };

	assert_int_equal(help_split(text, strlen(text), &lines), 0);
	return lines;
}

static void parse_manual(const char *source, struct help *help)
{
	AUTO_STRLIST struct strlist lines = { 0 };

	assert_int_equal(help_format_manual(source, &lines), 0);
	assert_int_equal(
		help_parse(&lines, &(struct help_subject){ .program = "t", .path = "" }, help), 0);
}

static void expect_version(const char *text, bool is_sure, const char *expected)
{
	AUTO_STRLIST struct strlist lines = split(text);
	const char *version = help_version_in_answer(&lines, "t ", is_sure);

	assert_string_equal(version ? version : "none", expected);
}

static void reads_a_page_that_has_only_subsections(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_manual(".SH NAME\nt - does things\n.SS Synopsis\n.nf\nt add <a>\nt rm <a>\n.fi\n"
		     ".SS Details\nt always works, even with --dry [sic].\n",
		     &help);
	expect_entries(&help.commands, HELP_UNLIKELY, "add rm");
	expect_entries(&help.mentions, HELP_GUESSED, "--dry");
}

static void reads_a_page_in_the_man_language(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_manual(
		".TH T 1\n.de X\n.SH NO\n..\n.SH NAME\nt \\- does things\n.SH COMMANDS\n.PP\n\\fBadd\\fR, \\fBput\\fR\n"
		".RS 4\nAdd\none\\&.\n.RE\n.SH OPTIONS\n.TP\n.BI \\-o \" file\"\nWrite there, as\n\\-\\-other does.\n"
		".IP \"\\fB\\-j\\fR\\fIjobs\\fR\" 4\nHurry.\n.SH EXAMPLES\n.TP\n\\-x\nNo.\n",
		&help);
	expect_entries(&help.commands, HELP_IMPLIED, "add put");
	expect_entries(&help.flags, HELP_UNLIKELY, "-o= -j=");
	expect_description(&help.commands, "put", "Add one.");
	assert_string_equal(help.self.description.data, "does things");
}

static void reads_a_page_in_the_mdoc_language(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_manual(
		".Sh NAME\n.Nm t\n.Nd does things\n.Sh SYNOPSIS\n.Nm\n.Op Fl qv\n.Sh DESCRIPTION\n.Bl -tag\n"
		".It Fl o Ar file\nWrite there.\n.It Fl -all\nAll.\n.It Ic stop Op Fl f\nStop.\n.It Ic red\nA colour.\n.El\n",
		&help);
	expect_entries(&help.flags, HELP_UNLIKELY, "-o= --all -q -v");
	expect_entries(&help.commands, HELP_IMPLIED, "stop");
}

static void reads_scripts_for_fish_and_zsh(void **state)
{
	AUTO_STRLIST struct strlist lines = split(
		"complete -c t -n __fish_use_subcommand -a add -d 'Add one'\ncomplete -c t -s o -l out -r\n"
		"complete -c t -n '__fish_seen_subcommand_from add' -l force\n"
		"_arguments '(-q)'{-a,--all}'[take all]' '--in=[read]:file:_files'\n");
	AUTO_HELP struct help program = { 0 };
	AUTO_HELP struct help command = { 0 };
	AUTO_HELP struct help zsh = { 0 };

	(void)state;
	assert_int_equal(help_parse_fish(&lines, "", &program), 0);
	assert_int_equal(help_parse_fish(&lines, "add", &command), 0);
	assert_int_equal(help_parse_zsh(&lines, &zsh), 0);
	expect_description(&program.commands, "add", "Add one");
	expect_entries(&program.flags, HELP_UNLIKELY, "-o,--out=");
	expect_entries(&command.flags, HELP_UNLIKELY, "--force");
	expect_entries(&zsh.flags, HELP_UNLIKELY, "-a,--all --in=");
}

static void finds_the_version_among_other_lines(void **state)
{
	(void)state;
	expect_version("Python 3.11.2\nT 2.0\n", true, "T 2.0");
	expect_version("Client:\n Version: 20.10\n", true, "Version: 20.10");
	expect_version("t build 1234\n", true, "t build 1234");
	expect_version("error: unknown flag, as of version 1.2\n", true, "none");
	expect_version("ran for 0.5 s\n", false, "none");
}

static void tells_a_refused_command_from_a_refused_flag(void **state)
{
	AUTO_STRLIST struct strlist command = split("t: 'add' is not a t command.\n");
	AUTO_STRLIST struct strlist flag =
		split("Command \"--help\" is unknown, try \"t add help\".\n");

	(void)state;
	assert_true(help_rejects(&command, "add"));
	assert_false(help_rejects(&flag, "add"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_page_that_has_only_subsections),
		cmocka_unit_test(reads_a_page_in_the_man_language),
		cmocka_unit_test(reads_a_page_in_the_mdoc_language),
		cmocka_unit_test(reads_scripts_for_fish_and_zsh),
		cmocka_unit_test(finds_the_version_among_other_lines),
		cmocka_unit_test(tells_a_refused_command_from_a_refused_flag),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
