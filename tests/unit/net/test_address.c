#include "net/address.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/cleanup.h"

#define EXPECT(scope, ...) expect(scope, (const char *const[]){ __VA_ARGS__, NULL })

static void expect(const char *scope, const char *const *texts)
{
	for (struct address address; *texts; texts++) {
		assert_true(address_parse(*texts, &address));
		if (strcmp(scope_name(address_scope(&address)), scope) != 0)
			fail_msg("%s is not %s", *texts, scope);
	}
}

static void blocks_end_where_they_should(void **state)
{
	(void)state;
	EXPECT("loopback", "0.0.0.0", "0.255.255.255", "127.0.0.0", "127.255.255.255");
	EXPECT("link-local", "169.254.0.0", "169.254.255.255");
	EXPECT("private", "10.0.0.0", "10.255.255.255", "100.64.0.0", "100.127.255.255",
	       "172.16.0.0", "172.31.255.255", "192.0.0.255", "192.168.0.0", "192.168.255.255",
	       "198.18.0.0", "198.19.255.255", "224.0.0.0", "255.255.255.255");
	EXPECT("public", "1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0",
	       "126.255.255.255", "128.0.0.0", "169.253.255.255", "169.255.0.0", "172.15.255.255",
	       "172.32.0.0", "192.0.1.0", "192.167.255.255", "192.169.0.0", "198.20.0.0",
	       "203.0.113.5", "223.255.255.255");
}

static void only_global_ipv6_is_public(void **state)
{
	(void)state;
	EXPECT("loopback", "::", "::1");
	EXPECT("link-local", "fe80::1", "febf::1");
	EXPECT("private", "fc00::1", "fd00::1", "fec0::1", "ff02::1", "2001::1", "64:ff9b:1::1");
	EXPECT("public", "2001:db8::1", "3fff::1");
}

static void ipv4_inside_ipv6_is_judged_as_ipv4(void **state)
{
	(void)state;
	EXPECT("loopback", "::ffff:127.0.0.1", "::ffff:7f00:1", "64:ff9b::127.0.0.1");
	EXPECT("link-local", "::ffff:169.254.7.7", "2002:a9fe:707::");
	EXPECT("private", "64:ff9b::10.0.0.1", "2002:a00:1::1", "::10.0.0.1");
	EXPECT("public", "::ffff:203.0.113.5", "64:ff9b::203.0.113.5", "2002:cb00:7105::");
}

static void unusual_forms_are_not_addresses(void **state)
{
	static const char *const texts[] = {
		"",	      "127.1",	   "0x7f.0.0.1", "0177.0.0.1",
		"2130706433", "1.2.3.256", "[::1]",	 "fe80::1%lo"
	};
	struct address address;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_false(address_parse(texts[i], &address));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_end_where_they_should),
		cmocka_unit_test(only_global_ipv6_is_public),
		cmocka_unit_test(ipv4_inside_ipv6_is_judged_as_ipv4),
		cmocka_unit_test(unusual_forms_are_not_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
