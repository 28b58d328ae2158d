#include "workflow/probe/explore/help_text.h"

#include "support/expect_list.h"

static void expect_subcommands(const char *path, const char *help, const char *expected)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };

	assert_int_equal(help_split(help, strlen(help), &lines), 0);
	assert_int_equal(help_subcommands(&lines, path, &names), 0);
	expect_list(&names, expected);
}

static void expect_variables(const char *help, const char *expected)
{
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };

	assert_int_equal(help_split(help, strlen(help), &lines), 0);
	assert_int_equal(help_variables(&lines, &names), 0);
	expect_list(&names, expected);
}

static void reads_argparse(void **state)
{
	(void)state;
	expect_subcommands("",
			   "usage: t [-h] [--mode {a,b}]\n"
			   "         {add,rm}\n"
			   "         ...\n"
			   "\n"
			   "positional arguments:\n"
			   "  {add,rm}\n"
			   "    add       add one\n"
			   "\n"
			   "options:\n"
			   "  --mode {a,b}\n",
			   "add rm");
	expect_subcommands("",
			   "usage: t COMMAND ...\n"
			   "\n"
			   "positional arguments:\n"
			   "  COMMAND\n"
			   "    checkout (co)\n"
			   "              get it\n"
			   "    push      send it\n",
			   "checkout push");
	expect_subcommands("",
			   "usage: t\n"
			   "\n"
			   "subcommands:\n"
			   "  valid ones are these\n"
			   "\n"
			   "  command\n"
			   "    up   go up\n",
			   "up");
	expect_subcommands("",
			   "usage: t [-h] {red,green} file\n"
			   "\n"
			   "positional arguments:\n"
			   "  {red,green}\n"
			   "  file         the file that\n"
			   "               goes in\n",
			   "");
}

static void reads_click_and_commander(void **state)
{
	(void)state;
	expect_subcommands("",
			   "Usage: t [OPTIONS] COMMAND\n"
			   "\n"
			   "  Does things.\n"
			   "\n"
			   "Options:\n"
			   "  --help  Show this.\n"
			   "\n"
			   "Commands:\n"
			   "  init-db  Make it\n"
			   "  sync\n",
			   "init-db sync");
	expect_subcommands("",
			   "Usage: t [options]\r\n"
			   "\r\n"
			   "Commands:\r\n"
			   "  split|s [options] <string>  split a long\r\n"
			   "                              string up\r\n"
			   "  db:seed <x>\r\n"
			   "  help [command]              display help",
			   "split db:seed help");
}

static void reads_cobra_and_clap(void **state)
{
	(void)state;
	expect_subcommands("",
			   "Usage:\n"
			   "  t [command]\n"
			   "\n"
			   "Available Commands:\n"
			   "  completion Generate it\n"
			   "  get        Get it\n"
			   "\n"
			   "Other Commands (rare):\n"
			   "  plugin*    More\n"
			   "\n"
			   "Flags:\n"
			   "  -h, --help   help\n"
			   "\n"
			   "Examples:\n"
			   "  t get pods\n",
			   "completion get plugin");
	expect_subcommands("",
			   "\033[1mCommands:\033[0m\n"
			   "  \033[36mbuild\033[0m, b    Compile\n"
			   "  run, r      Run\n"
			   "  ...         See more\n",
			   "build run");
	expect_subcommands("",
			   "USAGE:\n"
			   "    t <SUBCOMMAND>\n"
			   "\n"
			   "SUBCOMMANDS:\n"
			   "    new    Make one\n"
			   "\n"
			   "ARGS\n"
			   "    file   A file\n",
			   "new");
}

static void reads_git(void **state)
{
	(void)state;
	expect_subcommands("",
			   "These are the usual commands:\n"
			   "\n"
			   "begin (see also: t help start)\n"
			   "   clone     Copy\n"
			   "\n"
			   "go on\n"
			   "   add       Add\n"
			   "\n"
			   "See 't help' for more, or try\n"
			   "   t help add\n",
			   "clone add");
	expect_subcommands("remote",
			   "usage: t remote [-v]\n"
			   "   or: t remote add [-f] <name>\n"
			   "   or: t remote [-v | --verbose] show <name>\n"
			   "   or: t remote add <x>\n",
			   "add show");
	expect_subcommands("copy", "usage: t copy source target\n", "");
}

static void reads_busybox(void **state)
{
	(void)state;
	expect_subcommands("",
			   "Usage: t [function]\n"
			   "\n"
			   "\tIt has many, all in one.\n"
			   "\n"
			   "Currently defined functions:\n"
			   "\t[, [[, ar, awk,\n"
			   "\tmkfs.ext2, run-parts,\n"
			   "\tzcat\n",
			   "ar awk mkfs.ext2 run-parts zcat");
}

static void no_name_is_a_path_or_a_flag(void **state)
{
	(void)state;
	expect_subcommands(
		"",
		"Commands:\n"
		"  ok  Fine\n"
		"  ../up  No\n"
		"  a/b  No\n"
		"  -x  No\n"
		"  .  No\n"
		"  $(x)  No\n"
		"  nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn  No\n",
		"ok");
}

static void drops_whole_sequences_and_characters(void **state)
{
	static const char text[] = "\033]8;;http://a/\033\\link\033]8;;\a\033(B\033[m\n"
				   "a\xc2\xa0\b\n"
				   "\033[\xc3\xa9\n";
	AUTO_STRLIST struct strlist lines = { 0 };

	(void)state;
	assert_int_equal(help_split(text, strlen(text), &lines), 0);
	expect_list(&lines, "link a [\xc3\xa9");
}

static void tells_variables_from_values(void **state)
{
	(void)state;
	expect_variables("  --port <PORT>  [env: APP_PORT=]\n"
			 "  --a  (env: LOUD)\n"
			 "  --b  [env var: B_VAR]\n",
			 "APP_PORT LOUD B_VAR");
	expect_variables("Set the T_MODE environment variable to one of these:\n", "T_MODE");
	expect_variables("Reads ${XDG_HOME}/t, or the EDITOR environment variable.\n",
			 "XDG_HOME EDITOR");
	expect_variables("  --log-level LOG_LEVEL  or else the environment has\n"
			 "       MY_LEVEL\n",
			 "MY_LEVEL");
	expect_variables("Environment:\n"
			 "  DEBUG   say MORE\n"
			 "\n"
			 "Arguments:\n"
			 "  IN_FILE   read it\n",
			 "DEBUG");
}

static void keeps_a_bounded_number_of_names(void **state)
{
	AUTO_BUFFER struct buffer help = { 0 };
	AUTO_STRLIST struct strlist lines = { 0 };
	AUTO_STRLIST struct strlist names = { 0 };

	(void)state;
	assert_int_equal(buffer_printf(&help, "Commands:\n"), 0);
	for (int i = 0; i < 2 * HELP_MAX_NAMES; i++)
		assert_int_equal(buffer_printf(&help, "  c%d  One more\n", i), 0);
	assert_int_equal(help_split(help.data, help.size, &lines), 0);
	assert_int_equal(help_subcommands(&lines, "", &names), 0);
	assert_int_equal(names.count, HELP_MAX_NAMES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_argparse),
		cmocka_unit_test(reads_click_and_commander),
		cmocka_unit_test(reads_cobra_and_clap),
		cmocka_unit_test(reads_git),
		cmocka_unit_test(reads_busybox),
		cmocka_unit_test(no_name_is_a_path_or_a_flag),
		cmocka_unit_test(drops_whole_sequences_and_characters),
		cmocka_unit_test(tells_variables_from_values),
		cmocka_unit_test(keeps_a_bounded_number_of_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
