#include <string.h>

#include "base/strlist.h"
#include "project/auto_run.h"
#include "support/temp_dir.h"

static void assert_all(const struct auto_run *own, const char *const *paths, const char *word)
{
	for (; *paths; paths++) {
		const char *reason = auto_run_reason(own, *paths);

		if (word ? !reason || !strstr(reason, word) : reason != NULL)
			fail_msg("%s: %s", *paths, reason ? reason : "no reason");
	}
}

static void each_kind_has_its_reason(void **state)
{
	(void)state;
	assert_all(NULL, WORDS(".vscode/tasks.json", "a.code-workspace", ".idea/a/b.xml"),
		   "editor");
	assert_all(NULL, WORDS(".mcp.json", ".cursor/mcp.json"), "MCP");
	assert_all(NULL, WORDS(".claude/settings.json", ".claude/skills/a/run.sh"), "hooks");
	assert_all(NULL, WORDS("AGENTS.md", ".github/copilot-instructions.md"), "instructions");
	assert_all(NULL, WORDS(".husky/pre-commit", ".pre-commit-config.yaml"), "Git runs");
	assert_all(NULL, WORDS("bare/HEAD", "sub/.git", ".git/config"), "Git takes");
	assert_all(NULL, WORDS(".github/workflows/ci.yml", "Jenkinsfile"), "CI");
	assert_all(NULL, WORDS(".envrc", "mise.toml"), "shell");
	assert_all(NULL, WORDS(".venv/lib/python3.11/site-packages/a.pth"), "interpreter");
	assert_all(NULL, WORDS(".npmrc", ".cargo/config.toml"), "package manager");
}

static void depth_and_case_make_no_difference(void **state)
{
	(void)state;
	assert_all(NULL, WORDS("a/b/.VSCode/Tasks.json", "a\nb/.ENVRC", ".v\u017fcode/tasks.json"),
		   "");
}

static void ordinary_files_do_not_run_by_themselves(void **state)
{
	(void)state;
	assert_all(NULL,
		   WORDS("Makefile", "package.json", "src/hooks/use.js", "src/head/a.c", "a",
			 "mise", "model.pth", ".github/CODEOWNERS", "my.vscode/a",
			 "workflows/ci.yml", ".gitignore", ".envrc.example", "docs/agents.md.txt"),
		   NULL);
}

static void a_link_cannot_stand_in_for_a_parent(void **state)
{
	(void)state;
	assert_non_null(auto_run_link_reason(NULL, ".cargo"));
	assert_non_null(auto_run_link_reason(NULL, "a/.vscode"));
	assert_null(auto_run_link_reason(NULL, "src"));
}

static void what_the_hosts_links_lead_to_runs_too(void **state)
{
	AUTO_AUTO_RUN struct auto_run own = { 0 };
	AUTO_FREE char *source = realpath(".", NULL);
	struct vitro_error err;

	(void)state;
	shell("mkdir .claude docs; ln -s ../skills .claude/skills; ln -s docs/first CLAUDE.md;"
	      "ln -s second docs/first; ln -s . .vscode; ln -s docs/other README");
	assert_ok(auto_run_load(&own, source, &err), &err);
	assert_all(&own, WORDS("skills/a/run.sh", "docs/first", "docs/Second"), "agent");
	assert_all(&own, WORDS("docs/other", "skills.txt"), NULL);
	assert_non_null(auto_run_link_reason(&own, "docs"));
}

static void the_repository_says_where_its_hooks_are(void **state)
{
	AUTO_AUTO_RUN struct auto_run own = { 0 };
	AUTO_FREE char *source = realpath(".", NULL);
	struct vitro_error err;

	(void)state;
	shell("git init -q; git config core.hooksPath Tools/hooks;"
	      "git config include.path ../shared.cfg; git config -f .gitmodules submodule.s.path s;"
	      "git init -q s; mkdir -p s/.git/hooks; ln -s ../../check.sh s/.git/hooks/pre-commit");
	assert_ok(auto_run_load(&own, source, &err), &err);
	assert_all(&own, WORDS("tools/hooks/common.sh", "s/check.sh", "shared.cfg"), "Git");
	assert_all(&own, WORDS("tools/build.sh", "check.sh"), NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_has_its_reason),
		cmocka_unit_test(depth_and_case_make_no_difference),
		cmocka_unit_test(ordinary_files_do_not_run_by_themselves),
		cmocka_unit_test(a_link_cannot_stand_in_for_a_parent),
		TEMP_DIR_TEST(what_the_hosts_links_lead_to_runs_too),
		TEMP_DIR_TEST(the_repository_says_where_its_hooks_are),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
