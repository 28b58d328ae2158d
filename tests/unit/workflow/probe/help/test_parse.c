#include "expect_help.h"

static void expect_subcommands(const char *path, const char *text, const char *expected)
{
	AUTO_HELP struct help help = { 0 };

	parse_text(path, text, &help);
	expect_entries(&help.commands, HELP_IMPLIED, expected);
}

static void expect_flags(const char *text, const char *expected)
{
	AUTO_HELP struct help help = { 0 };

	parse_text("", text, &help);
	expect_entries(&help.flags, HELP_UNLIKELY, expected);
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
			   "checkout,co push");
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
			   "split,s db:seed help");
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
			   "build,b run,r");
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

static void reads_columns_and_usage_alternatives(void **state)
{
	(void)state;
	expect_subcommands("",
			   "Standard commands\nca        crl       enc\nreq\n\n"
			   "Formats that it knows\npem       der       raw\n",
			   "ca crl enc req");
	expect_subcommands("",
			   "Usage: t [ OPTIONS ] OBJECT { COMMAND | help }\n"
			   "where  OBJECT := { link | route |\n                   rule }\n",
			   "link route rule");
	expect_subcommands("", "Usage: /etc/t {start|stop|reload}\n", "start stop reload");
	expect_subcommands("route",
			   "Usage: t route { list | flush } SELECTOR\n       t route get ADDRESS\n",
			   "list flush get");
	expect_subcommands("", "usage: t source target\n       t file ... directory\n", "");
	expect_subcommands("", "usage: t <command>\n\n  up    Go up\n  down  Go down\n", "up down");
	expect_subcommands("", "Commands: up, down\n", "up down");
}

static void reads_rows_with_dashes_prefixes_and_frames(void **state)
{
	(void)state;
	expect_subcommands("", "Most used commands:\n  list - list them\n  show - show one\n",
			   "list show");
	expect_subcommands("", "Commands:\n  t serve [port]  Start it  [aliases: s, up]\n",
			   "serve,s,up");
	expect_subcommands("", "Commands:\n  b      alias: build\n  build  Compile\n", "build,b");
	expect_subcommands("",
			   "╭─ Commands ──╮\n│ add   Add it │\n│ rm    Drop   │\n╰─────────────╯\n",
			   "add rm");
	expect_subcommands("", "Available commands:\n  about      Tell\n db\n  db:seed    Fill\n",
			   "about db:seed");
}

static void reads_tables_of_flags(void **state)
{
	(void)state;
	expect_flags(
		"  -a, --all           all of it\n      --color[=WHEN]  as with\n"
		"                      --other\n  -o FILE, --out FILE\n                      write\n"
		"  -p|--port <n> Listen there\n  --[no-]fast  hurry\n  -q Be quiet\n",
		"-a,--all --color= -o,--out= -p,--port= --fast,--no-fast -q");
	expect_flags("Usage of t:\n  -in string\n    \tread it\n  -v\tsay more\n", "-in= -v");
	expect_flags("Options:\n    -w, --watch=false:\n\tWatch it.\n    --name='':\n\tName it.\n",
		     "-w,--watch --name=");
	expect_flags("╭─ Options ─╮\n│ *  --name  -n  TEXT  Who │\n│    --loud          Shout │\n",
		     "--name,-n= --loud");
	expect_flags("  -T#, --threads=#  Use that many\n", "-T,--threads=");
	expect_flags("Examples:\n  --made-up  not a row\n", "");
}

static void reads_flags_in_usage_lines(void **state)
{
	(void)state;
	expect_flags(
		"usage: t [-46Av] [-o file] [-q | --quiet]\n         [--depth=<n>] [-force] [-f[amily] NAME] host\n",
		"-4 -6 -A -v -o= -q,--quiet --depth= -force -f,-family=");
	expect_flags("usage: t [-v] add [-f] <name>\n   or: t rm [-r] <name>\n", "-v");
}

static void joins_wrapped_descriptions(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_text(
		"",
		"Commands:\n  add <name>  Add one\n              more\n\nOptions:\n  -v, --verbose\n"
		"          Say more\n\n          And a second paragraph\n",
		&help);
	expect_description(&help.commands, "add", "Add one more");
	expect_description(&help.flags, "-v", "Say more");
	assert_int_equal(help.unclear.count, 0);
}

static void keeps_what_it_does_not_understand(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_text("",
		   "Usage: t [options] COMMAND\n\nCommands:\n  add  Add, unless --dry\n\nOptions:\n"
		   "  +x  Trace\n  if=FILE  Read\n\nMaintenance:\n  gc  Clean\n",
		   &help);
	expect_list(&help.unclear, "+x  Trace if=FILE  Read");
	expect_entries(&help.commands, HELP_GUESSED, "add gc");
	expect_entries(&help.commands, HELP_IMPLIED, "add");
	expect_entries(&help.mentions, HELP_GUESSED, "--dry");
	assert_true(help.takes_command && help.takes_flags);
}

static void notices_what_looks_like_a_command_or_a_flag(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_text("",
		   "Usage: t HOST ACTION\n\nSee 't init' and [-9], but t is at -1.\n\n"
		   "Configuration:\n  login  Log in\n\nExamples:\n  $ t key add a.pem\n",
		   &help);
	assert_true(help.may_take_command && !help.takes_command);
	expect_entries(&help.commands, HELP_GUESSED, "login");
	expect_entries(&help.mentions, HELP_GUESSED, "-9");
	expect_entries(&help.calls, HELP_GUESSED, "init");
	expect_entries(&help.calls, HELP_UNLIKELY, "init key add");
}

static void reads_two_tables_side_by_side(void **state)
{
	AUTO_HELP struct help help = { 0 };

	(void)state;
	parse_text("", "  -U  use escapes     -UU ignore them\n  -a  all.  -b is not a row\n",
		   &help);
	expect_entries(&help.flags, HELP_UNLIKELY, "-U -UU -a");
	expect_description(&help.flags, "-U", "use escapes");
	expect_description(&help.flags, "-UU", "ignore them");
}

static void keeps_a_bounded_number_of_names(void **state)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_HELP struct help help = { 0 };

	(void)state;
	assert_int_equal(buffer_printf(&text, "Commands:\n"), 0);
	for (int i = 0; i <= HELP_MAX_ENTRIES; i++)
		assert_int_equal(buffer_printf(&text, "  c%d  One more\n", i), 0);
	parse_text("", text.data, &help);
	assert_int_equal(help.commands.count, HELP_MAX_ENTRIES);
	assert_true(help.commands.is_full);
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
		cmocka_unit_test(reads_columns_and_usage_alternatives),
		cmocka_unit_test(reads_rows_with_dashes_prefixes_and_frames),
		cmocka_unit_test(reads_tables_of_flags),
		cmocka_unit_test(reads_flags_in_usage_lines),
		cmocka_unit_test(joins_wrapped_descriptions),
		cmocka_unit_test(keeps_what_it_does_not_understand),
		cmocka_unit_test(notices_what_looks_like_a_command_or_a_flag),
		cmocka_unit_test(reads_two_tables_side_by_side),
		cmocka_unit_test(keeps_a_bounded_number_of_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
