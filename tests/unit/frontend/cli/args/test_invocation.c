#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "frontend/cli/args/invocation.h"

struct fixture {
	struct invocation call;
	struct vitro_error *err;
};

#define PARSE(fixture, ...) parse(fixture, (const char *const[]){ __VA_ARGS__, NULL })

static int parse(struct fixture *f, const char *const *words)
{
	invocation_release(&f->call);
	return invocation_parse(&f->call, words, f->err);
}

static int set_up(void **state)
{
	struct fixture *f = calloc(1, sizeof(*f));

	if (f)
		f->err = vitro_error_new();
	*state = f;
	return f && f->err ? 0 : -1;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	invocation_release(&f->call);
	vitro_error_free(f->err);
	free(f);
	return 0;
}

static void every_spelling_of_a_value_means_the_same(void **state)
{
	struct fixture *f = *state;
	int at = 0;

	assert_int_equal(PARSE(f, "run", "--env", "A=1", "--env=A=1", "-e", "A=1", "-eA=1",
			       "-e=A=1", "-ite", "A=1", "true"),
			 0);
	for (int i = 0; i < 6; i++)
		assert_string_equal(invocation_next(&f->call, FLAG_ENV, &at), "A=1");
	assert_null(invocation_next(&f->call, FLAG_ENV, &at));
	assert_true(invocation_has(&f->call, FLAG_INTERACTIVE));
	assert_true(invocation_has(&f->call, FLAG_TTY));
}

static void what_follows_the_program_is_the_programs(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(PARSE(f, "run", "ls", "--json", "--", "-h"), 0);
	assert_int_equal(f->call.setting_count, 0);
	assert_int_equal(f->call.operand_count, 4);

	assert_int_equal(PARSE(f, "exec", "-n", "work", "--", "-x", "--"), 0);
	assert_int_equal(f->call.operand_count, 3);
	assert_string_equal(f->call.operands[1], "-x");
}

static void other_commands_take_flags_anywhere(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(PARSE(f, "stop", "a", "-t", "1", "b"), 0);
	assert_string_equal(invocation_value(&f->call, FLAG_TIME), "1");
	assert_int_equal(f->call.operand_count, 2);
}

static void json_is_seen_after_an_error(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(PARSE(f, "run", "--bogus", "1", "--json", "true"), VITRO_E_USAGE);
	assert_true(invocation_has(&f->call, FLAG_JSON));
	assert_int_equal(PARSE(f, "run", "--memory", "--json", "true"), VITRO_E_USAGE);
	assert_true(invocation_has(&f->call, FLAG_JSON));
	assert_int_equal(PARSE(f, "run", "--pid", "host", "--json", "true"), VITRO_E_REFUSED);
	assert_true(invocation_has(&f->call, FLAG_JSON));
	assert_int_equal(PARSE(f, "bogus", "--json"), VITRO_E_USAGE);
	assert_true(invocation_has(&f->call, FLAG_JSON));
	assert_int_equal(PARSE(f, "run", "--bogus", "--", "tool", "--json"), VITRO_E_USAGE);
	assert_false(invocation_has(&f->call, FLAG_JSON));
}

static void an_error_never_takes_the_programs_result_flag(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(PARSE(f, "run", "--bogus", "tool", "--result", "keep"), VITRO_E_USAGE);
	assert_false(invocation_has(&f->call, FLAG_RESULT));
	assert_int_equal(PARSE(f, "run", "--bogus", "--result", "r.json", "tool"), VITRO_E_USAGE);
	assert_true(invocation_has(&f->call, FLAG_RESULT));
}

static void a_typo_gets_the_nearest_word(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(PARSE(f, "run", "--memroy=1g", "true"), VITRO_E_USAGE);
	assert_string_equal(vitro_error_hint(f->err), "did you mean --memory?");
	assert_int_equal(PARSE(f, "ls", "-json"), VITRO_E_USAGE);
	assert_string_equal(vitro_error_hint(f->err), "did you mean --json?");
	assert_int_equal(PARSE(f, "exce"), VITRO_E_USAGE);
	assert_string_equal(vitro_error_hint(f->err), "did you mean 'vitro exec'?");
}

static void no_command_has_two_flags_of_one_spelling(void **state)
{
	(void)state;
	for (size_t i = 0; i < command_count; i++) {
		for (int id = FLAG_NONE; (id = flag_next(commands[i], id)) != FLAG_NONE;) {
			const struct flag flag = flag_of(commands[i], id);
			char spelling[64] = { '-', flag.letter };

			if (flag.letter)
				assert_int_equal(flag_find(commands[i], spelling), id);
			snprintf(spelling, sizeof(spelling), "--%s", flag.name);
			assert_int_equal(flag_find(commands[i], spelling), id);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_of_a_value_means_the_same),
		cmocka_unit_test(what_follows_the_program_is_the_programs),
		cmocka_unit_test(other_commands_take_flags_anywhere),
		cmocka_unit_test(json_is_seen_after_an_error),
		cmocka_unit_test(an_error_never_takes_the_programs_result_flag),
		cmocka_unit_test(a_typo_gets_the_nearest_word),
		cmocka_unit_test(no_command_has_two_flags_of_one_spelling),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
