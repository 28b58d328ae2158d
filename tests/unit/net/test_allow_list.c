#include "net/allow_list.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define PUBLIC "203.0.113.5"

/* As the filter asks. `rule`, `other` and `mirror` may be NULL. */
static bool judge(const char *rule, const char *other, const char *mirror, const char *target,
		  const char *resolved)
{
	struct allow_list list = { 0 };
	struct endpoint endpoint;
	struct address address;
	bool is_allowed;

	assert_true(!rule || strlist_add(&list.rules, rule) == 0);
	assert_true(!other || strlist_add(&list.rules, other) == 0);
	assert_true(!mirror || strlist_add(&list.mirrors, mirror) == 0);
	list.own_mirrors = list.mirrors;
	assert_true(endpoint_parse(target, strlen(target), false, &endpoint));
	assert_true(address_parse(resolved, &address));
	is_allowed = allow_list_has_name(&list, &endpoint) &&
		     allow_list_has_address(&list, &endpoint, &address);
	strlist_release(&list.rules);
	strlist_release(&list.mirrors);
	return is_allowed;
}

static bool allows(const char *rule, const char *target, const char *resolved)
{
	return judge(rule, NULL, NULL, target, resolved);
}

static void ports_are_80_and_443_unless_one_is_named(void **state)
{
	(void)state;
	assert_true(allows("a.test", "A.test.:80", PUBLIC));
	assert_true(allows("a.test", "a.test:443", PUBLIC));
	assert_false(allows("a.test", "a.test:22", PUBLIC));
	assert_false(allows("*", "a.test:22", PUBLIC));
	assert_true(allows("a.test:22", "a.test:22", PUBLIC));
	assert_false(allows("a.test:22", "a.test:443", PUBLIC));
}

static void wildcard_covers_whole_labels_below_its_domain(void **state)
{
	(void)state;
	assert_true(allows("*.a.test", "c.b.a.test:80", PUBLIC));
	assert_false(allows("*.a.test", "a.test:80", PUBLIC));
	assert_false(allows("*.a.test", "ba.test:80", PUBLIC));
	assert_false(allows("*.a.test", "b.a.test.c.test:80", PUBLIC));
	assert_false(allows("a.test", "b.a.test:80", PUBLIC));
	assert_false(allows("*.113.5", PUBLIC ":80", PUBLIC));
	assert_false(allows(PUBLIC, "a.test:80", PUBLIC));
	assert_false(allows("@npm", "npm:80", PUBLIC));
}

static void address_that_is_not_public_must_be_listed_itself_or_by_name(void **state)
{
	static const char *const addresses[] = { "127.0.0.1", "10.0.0.1", "169.254.7.7",     "::1",
						 "fd00::1",   "fe80::1",  "::ffff:10.0.0.1", NULL };

	(void)state;
	for (const char *const *address = addresses; *address; address++) {
		assert_false(allows("*", "b.a.test:80", *address));
		assert_false(allows("*.a.test", "b.a.test:80", *address));
		assert_true(allows("b.a.test", "b.a.test:80", *address));
		assert_true(judge("*", *address, NULL, "b.a.test:80", *address));
		assert_false(judge("*:81", *address, NULL, "b.a.test:81", *address));
		assert_false(judge("*", "10.0.0.2", NULL, "b.a.test:80", *address));
	}
}

static void mirror_may_be_private_but_not_link_local(void **state)
{
	(void)state;
	assert_true(judge(NULL, NULL, "a.test:443", "a.test:443", "10.0.0.1"));
	assert_false(judge(NULL, NULL, "a.test:443", "a.test:80", "10.0.0.1"));
	assert_false(judge(NULL, NULL, "a.test:443", "a.test:443", "169.254.7.7"));
	assert_false(judge(NULL, NULL, "*:443", "a.test:443", PUBLIC));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ports_are_80_and_443_unless_one_is_named),
		cmocka_unit_test(wildcard_covers_whole_labels_below_its_domain),
		cmocka_unit_test(address_that_is_not_public_must_be_listed_itself_or_by_name),
		cmocka_unit_test(mirror_may_be_private_but_not_link_local),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
