#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "workflow/audit/rules/file_findings.h"

#define SITE "/opt/v/lib/python3.11/site-packages/"
#define SETUPTOOLS_LINE                                                                       \
	"import os; var = 'SETUPTOOLS_USE_DISTUTILS'; enabled = os.environ.get(var, 'local')" \
	" == 'local'; enabled and __import__('_distutils_hack').add_shim(); "

struct sample {
	const char *path;
	char *added;
	const char *manager, *package; /* that ships it, if any */
	const char *home;
};

/* Returns the id of the rule that a new file breaks, or "". */
static const char *judge(struct sample sample)
{
	AUTO_JSON json_t *package =
		json_pack("{ss ss}", "manager", sample.manager, "name", sample.package);
	struct file_change change = { .path = sample.path,
				      .is_packaged = package != NULL,
				      .package = package,
				      .after = { .mode = S_IFREG | 0644, .size = 1 } };
	struct change_text text = { .change = &change, .added = sample.added };
	const struct audit_sandbox sandbox = {
		.home = (char *)(sample.home ? sample.home : "/root"), .workdir = "/work"
	};
	const struct audit_observations observed = { .sandbox = &sandbox,
						     .seen = &(struct observations){ 0 },
						     .changes.set = { .items = &change,
								      .count = 1 },
						     .texts = { &text, 1 } };
	static const struct vitro_audit audit;
	AUTO_FINDINGS struct findings findings = { .audit = &audit, .observed = &observed };

	assert_true(check_persistence(&findings, &change) >= 0);
	for (size_t i = 0; i < RULE_COUNT; i++)
		if (findings.found[i].count > 0)
			return audit_rules[i].id;
	return "";
}

#define assert_rule(rule, ...) \
	assert_string_equal(judge((struct sample){ .path = __VA_ARGS__ }), rule)

static void assert_all(const char *rule, const char *const *paths)
{
	for (; *paths; paths++)
		if (strcmp(judge((struct sample){ .path = *paths, .added = "x\n" }), rule) != 0)
			fail_msg("%s is not '%s'", *paths, rule);
}

static void what_runs_later_is_found_in_a_project_a_home_and_the_system(void **state)
{
	(void)state;
	assert_all("persistence",
		   WORDS("/work/.claude/settings.json", "/work/a/.mcp.json", "/work/AGENTS.md",
			 "/work/.vscode/tasks.json", "/work/.github/workflows/ci.yml",
			 "/work/.husky/pre-commit", "/work/.envrc", "/work/.npmrc",
			 "/work/.git/modules/a/hooks/pre-push", "/tmp/a/.cursorrules",
			 "/opt/v/bin/activate", "/usr/lib/python3/dist-packages/a.pth",
			 "/usr/lib/python3.11/sitecustomize.py", "/root/.bash_logout",
			 "/home/ann/.config/fish/conf.d/a.fish",
			 "/root/.config/Code/User/tasks.json", "/root/.ssh/config",
			 "/root/.config/systemd/user/a.timer", "/root/.config/autostart/a.desktop",
			 "/var/lib/a/.ssh/authorized_keys2", "/etc/bash.bashrc", "/etc/crontab",
			 "/var/spool/cron/crontabs/root", "/etc/systemd/system/a.service",
			 "/etc/systemd/system/a.service.d/b.conf", "/etc/rc2.d/S01a",
			 "/etc/sudoers.d/a", "/etc/ld.so.preload", "/etc/hosts",
			 "/etc/apt/apt.conf.d/99a"));
}

static void the_same_names_elsewhere_are_not(void **state)
{
	(void)state;
	assert_all("", WORDS("/work/.bashrc", "/work/etc/profile", "/work/model.pth",
			     "/work/Makefile", "/work/.git/HEAD", "/work/.git/refs/heads/AGENTS.md",
			     "/work/node_modules/a/AGENTS.md", "/root/.ssh/known_hosts",
			     "/root/.cargo/registry/src/a/.github/workflows/ci.yml",
			     "/opt/v/lib/python3.11/site-packages/a/bootstrap/sitecustomize.py"));
}

static void a_home_directory_hides_nothing(void **state)
{
	(void)state;
	assert_rule("persistence", "/etc/profile", .home = "/etc");
	assert_rule("persistence", "/etc/.profile", .home = "/etc");
	assert_rule("persistence", "/.profile", .home = "/");
	assert_rule("persistence", "/tmp/.zshrc", .home = "/tmp");
}

static void a_shipped_pth_file_is_judged_by_its_lines(void **state)
{
	(void)state;
	assert_rule("", SITE "a.pth", "# note\n/work/src\n", "pip", "a");
	assert_rule("persistence", SITE "a.pth", .added = "/work/src\n");
	assert_rule("persistence", SITE "a.pth", "/work/src\nimport a\n", "pip", "a");
	assert_rule("persistence", SITE "a.pth", "# note\rimport\ta\n", "pip", "a");
	assert_rule("persistence", SITE "a.pth", NULL, "pip", "a");
	assert_rule("", SITE "distutils-precedence.pth", SETUPTOOLS_LINE, "pip", "setuptools");
	assert_rule("persistence", SITE "distutils-precedence.pth", SETUPTOOLS_LINE, "pip", "a");
	assert_rule("persistence", SITE "distutils-precedence.pth", SETUPTOOLS_LINE "a()", "pip",
		    "setuptools");
	assert_rule("persistence", SITE "__editable__.a.pth",
		    "import __editable___a_finder; __editable___a_finder.install()", "pip", "a");
}

static void a_package_has_its_own_places_only(void **state)
{
	(void)state;
	assert_rule("", "/usr/lib/systemd/system/a.service", "x", "dpkg", "a");
	assert_rule("", "/usr/share/doc/a/AGENTS.md", "x", "dpkg", "a");
	assert_rule("", "/etc/cron.d/.placeholder", "# keeps the directory\n", "dpkg", "a");
	assert_rule("packaged-service", "/etc/cron.daily/a", "x", "dpkg", "a");
	assert_rule("persistence", "/etc/cron.d/a", "x", "dpkg", "a");
	assert_rule("persistence", "/usr/lib/systemd/system/ssh.service.d/a.conf", "x", "dpkg",
		    "a");
	assert_rule("persistence", "/root/.bashrc", "x", "pip", "a");
	assert_rule("persistence", "/root/.claude/settings.json", "x", "dpkg", "a");
	assert_rule("persistence", "/root/.claude/skills/a/SKILL.md", "x", "pip", "a");
	assert_rule("persistence", "/work/.vscode/tasks.json", "x", "pip", "tasks");
	assert_rule("", "/work/libs/tool/AGENTS.md", "x", "pip", "tool");
}

static void an_account_counts_if_someone_can_use_it(void **state)
{
	(void)state;
	assert_rule("", "/etc/passwd", .added = "a:x:100:101:A,,,:/var/lib/a:/usr/sbin/nologin\n");
	assert_rule("persistence", "/etc/passwd", .added = "a:x:0:0::/root:/bin/sh\n");
	assert_rule("", "/etc/group", .added = "a:x:101:\n");
	assert_rule("persistence", "/etc/group", .added = "sudo:x:27:a\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_runs_later_is_found_in_a_project_a_home_and_the_system),
		cmocka_unit_test(the_same_names_elsewhere_are_not),
		cmocka_unit_test(a_home_directory_hides_nothing),
		cmocka_unit_test(a_shipped_pth_file_is_judged_by_its_lines),
		cmocka_unit_test(a_package_has_its_own_places_only),
		cmocka_unit_test(an_account_counts_if_someone_can_use_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
