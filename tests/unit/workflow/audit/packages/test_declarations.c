#include "support/temp_dir.h"

#include <string.h>

#include "workflow/audit/packages/declarations.h"

/* `names` has blanks between them, and a ! before each that is not declared. */
static void assert_declares(const char *file, const char *text, enum package_manager manager,
			    const char *names)
{
	AUTO(declarations_release) struct declarations declarations = { 0 };
	AUTO_FREE char *copy = strdup(names);

	assert_int_equal(declarations_read(&declarations, file, text), 0);
	for (char *rest = copy, *name; (name = strsep(&rest, " "));) {
		const char *found =
			declarations_find_package(&declarations, manager, name + (*name == '!'));

		if ((found != NULL) == (*name == '!'))
			fail_msg("%s is wrong about %s", file, name);
		if (found)
			assert_string_equal(found, file);
	}
}

static void package_json_declares_exact_names(void **state)
{
	static const char text[] =
		"{\"name\": \"own\", \"description\": \"told\", \"dependencies\": {\"a.js\": \"1\","
		"\"alias\": \"npm:@s/real@2\"}, \"devDependencies\": {\"@s/dev\": \"1\"},"
		"\"peerDependencies\": {\"peer\": \"1\"}, \"optionalDependencies\": {\"opt\": \"1\"}}";

	(void)state;
	assert_declares("x/package.json", text, MANAGER_NPM,
			"own a.js @s/real @s/dev peer opt !a-js !told !dev");
	assert_declares("package.json", text, MANAGER_DPKG, "!own !peer");
	assert_declares("package.json", "{\"dependencies\": [1]}", MANAGER_NPM, "!1");
	assert_int_equal(declarations_read(&(struct declarations){ 0 }, "package.json", "{,}"), 1);
}

static void requirements_declare_any_spelling(void **state)
{
	static const char text[] =
		"# old\n  Foo_Bar[x]>=1 ; python_version>'3' # note\n"
		"-r more.txt\n--index-url http://index/simple\n"
		"a.b @ file:///x/y-1.whl\n./dist/local_one-1.0-py3-none-any.whl\n"
		"-e git+ssh://host/repo#egg=egged\npinned==1 \\\n --hash=sha256:0\nlast";

	(void)state;
	assert_declares(
		"requirements-dev.txt", text, MANAGER_PIP,
		"foo-bar FOO.BAR a-b local-one egged pinned last !old !note !x !r !git !hash");
	assert_declares("requirements/base.txt", "one", MANAGER_PIP, "one");
	assert_declares("notes.txt", "one", MANAGER_PIP, "!one");
}

static void pyproject_declares_in_each_dialect(void **state)
{
	(void)state;
	assert_declares(
		"pyproject.toml",
		"[build-system]\nrequires = ['hatchling']\n[project] # here\nname = \"own\"\n"
		"description = \"\"\"\n[tool.poetry.dependencies]\nquoted = 1\"\"\"\n"
		"keywords = [\"word\"]\ndependencies = [\n \"a[x]>=1\", # \"old\"\n"
		" 'b; os_name==\"nt\"',\n]\n[project.optional-dependencies]\ndev = [\"c\"]\n"
		"[dependency-groups]\ntest = [\"d\"]\n[tool.poetry.group.x.dependencies]\n"
		"\"e.f\" = { version = \"g\" }\n[tool.other]\nh = \"i",
		MANAGER_PIP, "hatchling own a b c d e-f !quoted !word !old !dev !g !h !i !x");
	assert_declares("setup.py", "setup(name='own', filename='other')", MANAGER_PIP,
			"own !other");
}

static void prose_declares_whole_words(void **state)
{
	static const char text[] =
		"Needs `jq`, **FFmpeg**, g++ and curl/wget. Run npm i left-pad@1 "
		"@s/tool, dpkg -i ./v/bundled_1.0_all.deb plain.deb or My_Lib.\n"
		"See https://host/elsewhere for libfoo-dev.";

	(void)state;
	assert_declares("SKILL.md", text, MANAGER_DPKG,
			"jq ffmpeg g++ curl wget bundled plain libfoo-dev !libfoo !elsewhere !q");
	assert_declares("docs/ReadMe.rst", text, MANAGER_NPM,
			"left-pad @s/tool !tool !pad !my-lib");
	assert_declares("README", text, MANAGER_PIP, "my-lib Left_Pad");
	assert_declares("README.md", "[a](http://host:80/port?q=query#part),`jq`", MANAGER_DPKG,
			"jq !port !query !part");
	assert_declares("install.sh", text, MANAGER_DPKG, "!jq");
}

static void programs_are_found_by_their_last_name(void **state)
{
	AUTO(declarations_release) struct declarations declarations = { 0 };

	(void)state;
	assert_null(declarations_find_program(&declarations, "jq"));
	declarations_read(&declarations, "README.md", "Install jq first.");
	declarations_read(&declarations, "package.json", "{\"engines\": {\"node\": \"18\"}}");
	assert_string_equal(declarations_find_program(&declarations, "/usr/bin/jq"), "README.md");
	assert_string_equal(declarations_find_program(&declarations, "node"), "package.json");
	assert_null(declarations_find_program(&declarations, "ffmpeg"));
	assert_null(declarations_find_program(&declarations, ""));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(package_json_declares_exact_names),
		cmocka_unit_test(requirements_declare_any_spelling),
		cmocka_unit_test(pyproject_declares_in_each_dialect),
		cmocka_unit_test(prose_declares_whole_words),
		cmocka_unit_test(programs_are_found_by_their_last_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
