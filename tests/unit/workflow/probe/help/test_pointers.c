#include "expect_help.h"

static void find(const char *text, struct help_pointers *pointers)
{
	AUTO_HELP struct help help = { 0 };

	parse_text("", text, &help);
	assert_int_equal(help_find_pointers(&help,
					    &(struct help_subject){ .program = "t", .path = "" },
					    pointers),
			 0);
}

static void expect_pointers(const char *text, const char *calls, size_t others)
{
	AUTO_HELP_POINTERS struct help_pointers pointers = { 0 };

	find(text, &pointers);
	expect_list(&pointers.calls, calls);
	assert_int_equal(pointers.others.count, others);
}

static void finds_the_calls_that_the_help_recommends(void **state)
{
	(void)state;
	expect_pointers("'t help -a' and 't help -g' list more.\n", "help -a help -g", 0);
	expect_pointers("For all options use \"--help all\".\n", "--help all", 0);
	expect_pointers("Use \"t options\" for a list of flags.\n", "options", 0);
	expect_pointers("Run t help advanced for the rest.\n", "help advanced", 0);
	expect_pointers("  --list  List installed commands\n  --help-all  More\n",
			"--list --help-all", 0);
	expect_pointers("Run 't COMMAND --help' for more information on a command.\n", "", 0);
	expect_pointers("Run 't init' to begin.\n", "", 0);
}

static void keeps_the_pointers_that_it_cannot_follow(void **state)
{
	(void)state;
	expect_pointers("Full documentation: https://t.test/\n", "", 1);
	expect_pointers("Use 't help <topic>' to read about one.\n", "", 1);
	expect_pointers("Ask your administrator for more commands.\n", "", 1);
	expect_pointers("Report bugs at https://t.test/\n", "", 0);
}

static void notices_a_manual_page_and_a_partial_list(void **state)
{
	AUTO_HELP_POINTERS struct help_pointers pointers = { 0 };

	(void)state;
	find("The most used commands are:\n  add  Add\n\nSee t(1) for details.\n", &pointers);
	assert_true(pointers.names_manual);
	assert_string_equal(pointers.partial, "The most used commands are:");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finds_the_calls_that_the_help_recommends),
		cmocka_unit_test(keeps_the_pointers_that_it_cannot_follow),
		cmocka_unit_test(notices_a_manual_page_and_a_partial_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
