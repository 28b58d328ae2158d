#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "workflow/audit/compare.h"
#include "json/members.h"
#include "json/text.h"

static json_t *report_with(const char *rule, const char *severity, const char *subject)
{
	return json_pack("{ss ss si s{} s{ss si} s[{ss ss ss}]}", "verdict", severity, "fail_on",
			 "fail", "status", 1, "package", "result", "outcome", "exited", "exit_code",
			 0, "findings", "rule", rule, "severity", severity, "subject", subject);
}

static bool is_new(const char *rule, const char *before, const char *after)
{
	AUTO_JSON json_t *old = report_with(rule, "fail", before);
	AUTO_JSON json_t *new = report_with(rule, "fail", after);

	assert_int_equal(reports_compare(new, old), 0);
	assert_int_equal(integer_at(new, "status"), json_array_size(member(new, "new_findings")));
	return integer_at(new, "status");
}

static void versions_and_temporary_names_are_not_news(void **state)
{
	(void)state;
	assert_false(is_new("r", "/opt/tool-1.9/a", "/opt/tool-1.10.2/a"));
	assert_false(is_new("r", "/opt/v1.9.0.tgz", "/opt/v2.0.0.tgz"));
	assert_false(is_new("r", "/tmp/tmp.abcdefghij/run", "/tmp/tmp.klmnopqrst/run"));
	assert_false(is_new("r", "/tmp/tool-aB3dEf/412.sh", "/tmp/tool-x9yZqw/77.sh"));
	assert_false(is_new("r", "sh /a/0123456789abcdef01", "sh /a/fedcba9876543210ab"));
	assert_false(is_new("r", "echo ghp_FAKEabcdefghijkl", "echo ghp_FAKEmnopqrstuvwx"));
	assert_false(
		is_new("credential-leak", "6768705f46414b45.a.test", "6768705f46414b99.a.test"));
}

static void other_hosts_and_files_are_news(void **state)
{
	(void)state;
	assert_true(is_new("r", "192.0.2.1", "192.0.2.2"));
	assert_true(is_new("r", "a1.example.com", "a2.example.com"));
	assert_true(is_new("r", "curl 192.0.2.1", "curl 192.0.2.2"));
	assert_true(is_new("r", "curl http://1.2.a.test/", "curl http://1.3.a.test/"));
	assert_true(is_new("r", "/tmp/helper", "/tmp/update"));
	assert_true(is_new("r", "/root/.ssh/id_rsa", "/root/.ssh/id_ed25519"));
	assert_true(
		is_new("credential-leak", "6768705f46414b45.a.test", "6768705f46414b99.b.test"));
}

static void version_that_was_not_fully_observed_never_passes(void **state)
{
	AUTO_JSON json_t *old = report_with("needs-network", "incomplete", "a.test");
	AUTO_JSON json_t *new = json_deep_copy(old);
	AUTO_JSON json_t *broken = report_with("exit-status", "fail", "npm ci");

	(void)state;
	assert_int_equal(reports_compare(new, old), 0);
	assert_int_equal(integer_at(new, "status"), 1);
	json_object_set_new(member(broken, "result"), "exit_code", json_integer(1));
	assert_int_equal(reports_compare(broken, broken), 0);
	assert_int_equal(integer_at(broken, "status"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(versions_and_temporary_names_are_not_news),
		cmocka_unit_test(other_hosts_and_files_are_news),
		cmocka_unit_test(version_that_was_not_fully_observed_never_passes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
