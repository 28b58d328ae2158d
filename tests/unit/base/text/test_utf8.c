#include "base/text/utf8.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void decoding_gives_the_code_point_or_the_size_of_the_damage(void **state)
{
	uint32_t code;

	(void)state;
	assert_int_equal(utf8_decode("😀", 4, &code), 4);
	assert_int_equal(code, 0x1f600);
	assert_int_equal(utf8_decode("😀", 3, &code), -3);
	assert_int_equal(utf8_decode("\xe2\x82", UTF8_LONGEST, &code), -2);
	assert_int_equal(utf8_decode("\xed\xa0\x80", 3, &code), -1);
}

static void a_cut_moves_to_a_character_boundary(void **state)
{
	(void)state;
	for (size_t at = 2; at <= 4; at++) {
		assert_int_equal(utf8_round_down("a😀b", at), 1);
		assert_int_equal(utf8_round_up("a😀b", 6, at), 5);
	}
	assert_int_equal(utf8_round_down("a😀b", 5), 5);
	assert_int_equal(utf8_round_up("a😀b", 6, 1), 1);
}

static void a_cut_in_invalid_text_stays_near_and_in_bounds(void **state)
{
	static const char text[] = "\x80\x80\x80\x80\x80\x80";

	(void)state;
	assert_int_equal(utf8_round_down(text, 5), 2);
	assert_int_equal(utf8_round_down(text, 1), 0);
	assert_int_equal(utf8_round_up(text, 6, 0), 3);
	assert_int_equal(utf8_round_up(text, 2, 1), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(decoding_gives_the_code_point_or_the_size_of_the_damage),
		cmocka_unit_test(a_cut_moves_to_a_character_boundary),
		cmocka_unit_test(a_cut_in_invalid_text_stays_near_and_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
