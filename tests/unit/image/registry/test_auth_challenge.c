#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "image/registry/auth_challenge.h"
#include "image/registry/http.h"

static void parameters_may_be_quoted_spaced_and_in_any_case(void **state)
{
	AUTO_CHALLENGE struct challenge found = { 0 };

	(void)state;
	assert_int_equal(
		challenge_read(" bearer Realm = \"a,\\\"b\" ,service=c,scope=\"x:pull,push\"\r\n",
			       &found),
		0);
	assert_int_equal(found.scheme, AUTH_BEARER);
	assert_string_equal(env_get(&found.parameters, "realm"), "a,\"b");
	assert_string_equal(env_get(&found.parameters, "service"), "c");
	assert_string_equal(env_get(&found.parameters, "scope"), "x:pull,push");
}

static void bearer_wins_wherever_it_stands(void **state)
{
	AUTO_CHALLENGE struct challenge found = { 0 };

	(void)state;
	challenge_read("Basic realm=one, Bearer realm=two, Digest realm=three", &found);
	challenge_read("Basic realm=four", &found);
	assert_int_equal(found.scheme, AUTH_BEARER);
	assert_string_equal(env_get(&found.parameters, "realm"), "two");
}

static void broken_headers_offer_nothing(void **state)
{
	static const char *const headers[] = {
		"", ",,", "===", "Negotiate abc==", "a=\"b\\", "\""
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++) {
		AUTO_CHALLENGE struct challenge found = { 0 };

		assert_int_equal(challenge_read(headers[i], &found), 0);
		assert_int_equal(found.scheme, AUTH_NONE);
	}
}

static void only_loopback_passes_for_loopback(void **state)
{
	(void)state;
	assert_true(host_is_loopback("localhost:5000"));
	assert_true(host_is_loopback("127.8.9.10"));
	assert_true(host_is_loopback("[::1]:5000"));
	assert_false(host_is_loopback("localhost.a.test"));
	assert_false(host_is_loopback("127.0.0.1.a.test"));
	assert_false(host_is_loopback("198.51.100.127"));
	assert_false(host_is_loopback("[::12]"));
}

static void fields_stay_text_in_a_query(void **state)
{
	AUTO_BUFFER struct buffer fields = { 0 };

	(void)state;
	http_add_field(&fields, "a", "x y&z=\xff");
	http_add_field(&fields, "b", "A-1._");
	assert_string_equal(fields.data, "a=x%20y%26z%3D%FF&b=A-1._");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parameters_may_be_quoted_spaced_and_in_any_case),
		cmocka_unit_test(bearer_wins_wherever_it_stands),
		cmocka_unit_test(broken_headers_offer_nothing),
		cmocka_unit_test(only_loopback_passes_for_loopback),
		cmocka_unit_test(fields_stay_text_in_a_query),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
