#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "net/dns.h"

static void question_is_read_only_when_it_is_whole(void **state)
{
	static const uint8_t over_tcp[] = "\0\x16id\1\0\0\1\0\0\0\0\0\0\1a\2bc\0\0\1\0\1";
	const size_t size = sizeof(over_tcp) - 1;
	char name[DNS_NAME_SIZE];

	(void)state;
	assert_true(dns_read_question(over_tcp, size, name));
	assert_true(dns_read_question(over_tcp + 2, size - 2, name));
	assert_string_equal(name, "a.bc");
	for (size_t cut = 0; cut < size; cut++)
		assert_false(dns_read_question(over_tcp, cut, name));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(question_is_read_only_when_it_is_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
