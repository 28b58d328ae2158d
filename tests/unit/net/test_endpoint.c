#include "net/endpoint.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "net/no_proxy.h"

static struct endpoint parsed(const char *text)
{
	struct endpoint endpoint;

	if (!endpoint_parse(text, strlen(text), true, &endpoint))
		fail_msg("%s does not parse", text);
	return endpoint;
}

static void each_has_one_form(void **state)
{
	static const char *const forms[][2] = {
		{ "Good.TEST.", "good.test" },
		{ "a_b-c.test.:065535", "a_b-c.test:65535" },
		{ "0:0::1", "[::1]" },
		{ "[2001:DB8::0]:1", "[2001:db8::]:1" },
		{ "[::ffff:a00:1]:80", "10.0.0.1:80" },
		{ "*:8080", "*:8080" },
		{ "*.A.test", "*.a.test" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const struct endpoint endpoint = parsed(forms[i][0]);
		const struct endpoint_text text = endpoint_format(&endpoint);

		assert_string_equal(text.text, forms[i][1]);
	}
}

static void malformed_ones_are_refused(void **state)
{
	static const char *const texts[] = { "",
					     ".",
					     "a..b",
					     "a..",
					     ".a",
					     "-a",
					     "a b",
					     "a/b",
					     "a@b",
					     "a\r\n",
					     "\xc3\xa9.test",
					     ":80",
					     "a:",
					     "a:0",
					     "a:65536",
					     "a:4294967376",
					     "a:+80",
					     "a:80:80",
					     "[",
					     "[]",
					     "[::1",
					     "[::1]80",
					     "[::1]:",
					     "[a]",
					     "[10.0.0.1]",
					     "*a",
					     "a.*",
					     "*.*.a" };
	struct endpoint endpoint;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (endpoint_parse(texts[i], strlen(texts[i]), true, &endpoint))
			fail_msg("'%s' parses", texts[i]);
	assert_false(endpoint_parse("a\0b", 3, true, &endpoint));
	assert_false(endpoint_parse("*", 1, false, &endpoint));
}

static void names_are_no_longer_than_dns_allows(void **state)
{
	struct endpoint endpoint;
	char name[MAX_HOST_LENGTH + 1];

	(void)state;
	memset(name, 'a', sizeof(name));
	assert_false(endpoint_parse(name, 64, false, &endpoint));
	name[63] = name[127] = name[191] = '.';
	assert_true(endpoint_parse(name, MAX_HOST_LENGTH, false, &endpoint));
	assert_false(endpoint_parse(name, MAX_HOST_LENGTH + 1, false, &endpoint));
}

static void host_of_a_url_follows_its_login(void **state)
{
	struct url url;

	(void)state;
	assert_true(url_parse("HTTPS://a.test:1@x@b.test/c@d", &url));
	assert_string_equal(url.endpoint.host, "b.test");
	assert_int_equal(url.endpoint.port, 443);
	assert_int_equal(url.login_size, strlen("a.test:1@x"));
	assert_string_equal(url.rest, "/c@d");
	assert_false(url_parse("ftp://a.test", &url));
	assert_false(url_parse("http:///a.test", &url));
}

static bool is_exempt(const char *entry, const char *target)
{
	const struct endpoint endpoint = parsed(target);

	return no_proxy_covers(entry, &endpoint);
}

static void no_proxy_takes_domains_ports_and_blocks(void **state)
{
	(void)state;
	assert_true(is_exempt("*", "a.test:80"));
	assert_true(is_exempt(".A.test", "a.test:80"));
	assert_true(is_exempt("*.a.test", "b.a.test:80"));
	assert_false(is_exempt("a.test", "ba.test:80"));
	assert_true(is_exempt("a.test:81", "a.test:81"));
	assert_false(is_exempt("a.test:81", "a.test:80"));
	assert_false(is_exempt("0.1", "10.0.0.1:80"));
	assert_true(is_exempt("172.16.0.0/12", "172.31.0.1:80"));
	assert_false(is_exempt("172.16.0.0/12", "172.32.0.1:80"));
	assert_true(is_exempt("fd00::1/128", "[fd00::1]:80"));
	assert_false(is_exempt("10.0.0.1/33", "10.0.0.1:80"));
	assert_false(is_exempt("10.0.0.1/", "10.0.0.1:80"));
	assert_false(is_exempt("0.0.0.0/0", "a.test:80"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_has_one_form),
		cmocka_unit_test(malformed_ones_are_refused),
		cmocka_unit_test(names_are_no_longer_than_dns_allows),
		cmocka_unit_test(host_of_a_url_follows_its_login),
		cmocka_unit_test(no_proxy_takes_domains_ports_and_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
