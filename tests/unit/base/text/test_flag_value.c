#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/text/flag_value.h"

static void assert_published(const char *text, uint16_t host_port, uint16_t sandbox_port)
{
	uint16_t host = 1, sandbox = 1;

	assert_int_equal(value_parse_publish(text, &host, &sandbox, NULL), 0);
	assert_int_equal(host, host_port);
	assert_int_equal(sandbox, sandbox_port);
}

static int publish_error(const char *text)
{
	uint16_t host, sandbox;

	return value_parse_publish(text, &host, &sandbox, NULL);
}

static void ports_are_read_as_docker_spells_them(void **state)
{
	(void)state;
	assert_published("8080:80", 8080, 80);
	assert_published("0:65535", 0, 65535);
	assert_published("127.0.0.1:8080:80/tcp", 8080, 80);
	assert_published("127.0.0.1::80", 0, 80);
}

static void addresses_other_than_loopback_are_refused(void **state)
{
	(void)state;
	assert_int_equal(publish_error("0.0.0.0:80:80"), VITRO_E_REFUSED);
	assert_int_equal(publish_error("[::]:80:80"), VITRO_E_REFUSED);
	assert_int_equal(publish_error(":80:80"), VITRO_E_REFUSED);
}

static void malformed_ports_are_usage_errors(void **state)
{
	static const char *const texts[] = { "",      "80",	   "80:",     ":80",
					     "80:0",  "65536:80",  "-1:80",   " 80:80",
					     "80:8x", "53:53/udp", "1-2:1-2", "[::1]:80:80" };

	(void)state;
	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
		assert_int_equal(publish_error(texts[i]), VITRO_E_USAGE);
}

static void assert_volume(const char *text, const char *source, const char *destination,
			  bool expected)
{
	struct pair paths;
	bool writable = !expected;

	assert_int_equal(value_parse_volume(text, &paths, &writable, NULL), 0);
	assert_string_equal(paths.first, source);
	assert_string_equal(paths.second, destination);
	assert_int_equal(writable, expected);
	free(paths.first);
}

static void a_volume_is_read_only_unless_it_says_rw(void **state)
{
	(void)state;
	assert_volume(".:/src", ".", "/src", false);
	assert_volume(".:/src:ro", ".", "/src", false);
	assert_volume(".:/src:rw", ".", "/src", true);
	assert_volume("./12:30:/src:rw", "./12:30", "/src", true);
}

static void a_volume_with_an_unknown_mode_or_a_missing_part_is_an_error(void **state)
{
	static const char *const texts[] = { "a", "a:", ":/b", "a:b", "a:rw", "a:/b:z", "a:/b:" };
	struct pair paths;
	bool writable;

	(void)state;
	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
		assert_int_equal(value_parse_volume(texts[i], &paths, &writable, NULL),
				 VITRO_E_USAGE);
}

static void numbers_are_plain_decimals(void **state)
{
	static const char *const texts[] = { "", "-1", "+1", " 1", "1x", "0x10", "1e3", "nan" };
	uint64_t count;
	double fraction;

	(void)state;
	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++) {
		assert_int_equal(value_parse_count(texts[i], &count, NULL), VITRO_E_USAGE);
		assert_int_equal(value_parse_fraction(texts[i], &fraction, NULL), VITRO_E_USAGE);
	}
	assert_int_equal(value_parse_count("18446744073709551616", &count, NULL), VITRO_E_USAGE);
	assert_int_equal(value_parse_fraction(".5", &fraction, NULL), 0);
	assert_true(fraction == 0.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ports_are_read_as_docker_spells_them),
		cmocka_unit_test(addresses_other_than_loopback_are_refused),
		cmocka_unit_test(malformed_ports_are_usage_errors),
		cmocka_unit_test(a_volume_is_read_only_unless_it_says_rw),
		cmocka_unit_test(a_volume_with_an_unknown_mode_or_a_missing_part_is_an_error),
		cmocka_unit_test(numbers_are_plain_decimals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
