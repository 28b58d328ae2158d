#include "support/fake_supervisor.h"

#include "workflow/audit/packages/packages.h"
#include "json/text.h"

#define TOOLS                                                                                           \
	"put() { mkdir -p \"${1%/*}\"; printf \"$2\" >>\"$1\"; };"                                      \
	"deb() { put var/lib/dpkg/status \"Package: $1\\nStatus: ${4:-install ok installed}\\n"         \
	"Version: $2\\nDescription: x\\n Package: no\\n${3:+$3\\n}\\n\"; };"                            \
	"npm() { put $1/package.json \"{\\\"name\\\": \\\"$2\\\", \\\"version\\\": \\\"$3\\\"$4}\"; };" \
	"pip() { put $1/site-packages/$2-$3.dist-info/METADATA \"Name: $2\\nVersion: $3\\n$4\"; };"

struct package_case {
	const char *image;
	const char *seeded;
	const char *command;
	const char *readme;
	const char *packages;	/* a line each, and then the gaps */
	const char *unpackaged; /* the other changes, if they matter */
};

static void shell_in(const char *directory, const char *script)
{
	AUTO_FREE char *whole = format_text("%s cd %s; %s", TOOLS, directory, script ? script : "");

	shell(whole);
}

static const char *field(const json_t *row, const char *key)
{
	const char *text = json_string_value(json_object_get(row, key));

	return text ? text : "-";
}

static void assert_rows(const json_t *rows, const struct strlist *gaps, const char *expected)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < json_array_size(rows); i++) {
		const json_t *row = json_array_get(rows, i);

		buffer_printf(&text, "%s %s %s %s>%s %s\n", field(row, "manager"),
			      field(row, "change"), field(row, "name"),
			      field(row, "previous_version"), field(row, "version"),
			      field(row, "declared_by"));
	}
	for (size_t i = 0; i < gaps->count; i++)
		buffer_printf(&text, "%.24s\n", gaps->items[i]);
	assert_string_equal(buffer_text(&text), expected);
}

static void check(void **state, const struct package_case *test_case)
{
	AUTO(declarations_release) struct declarations declarations = { 0 };
	AUTO_CHANGES struct changes changes = { 0 };
	AUTO_STRLIST struct strlist gaps = { 0 };
	AUTO_BUFFER struct buffer others = { 0 };
	AUTO_JSON json_t *report = json_object();
	struct vitro_error err;
	int control_fd;

	shell_in("base", test_case->image);
	control_fd = fake_supervisor_start(*state, false);
	shell_in("root", test_case->seeded);
	declarations_read(&declarations, "README", test_case->readme);
	assert_ok(changes_begin(&changes, control_fd, &err), &err);
	shell_in("root", test_case->command);
	assert_ok(changes_collect(&changes, &err), &err);
	assert_ok(packages_report(&changes, &declarations, NULL, report, &gaps, &err), &err);
	assert_rows(json_object_get(report, "packages"), &gaps, test_case->packages);
	for (size_t i = 0; i < changes.set.count; i++)
		if (!changes.set.items[i].is_packaged)
			buffer_printf(&others, "%s ", changes.set.items[i].path);
	if (test_case->unpackaged)
		assert_string_equal(buffer_text(&others), test_case->unpackaged);
}

static void dpkg_needs_are_followed(void **state)
{
	static const struct package_case test_case = {
		.image = "deb apt 1 'Recommends: sly'; deb old 1; deb up 1",
		.command =
			"rm var/lib/dpkg/status; deb apt 1 'Recommends: sly'; deb up 2; deb sly 1;"
			"deb old 1 '' 'deinstall ok config-files'; deb lib 1 'Pre-Depends: app, up';"
			"deb app 1 'Depends: none (>= 1) | lib:any,\\n awk\\nSuggests: sly';"
			"deb mawk 1 'Provides: awk (= 1)'; deb liar 1 'Provides: apt'",
		.readme = "Get app with apt.",
		.packages = "dpkg installed app ->1 README\ndpkg installed liar ->1 -\n"
			    "dpkg installed lib ->1 dependency of app\n"
			    "dpkg installed mawk ->1 dependency of app\ndpkg removed old ->1 -\n"
			    "dpkg installed sly ->1 -\ndpkg changed up 1>2 dependency of lib\n",
	};

	check(state, &test_case);
}

static void flood_of_provided_names_is_cut_and_declares_nothing(void **state)
{
	static const struct package_case test_case = {
		.image = "deb base 1",
		.command = "deb app 1 'Depends: 100001, lib'; deb lib 1;"
			   "deb flood 1 \"Provides: $(seq -s, 100001)\"",
		.readme = "app",
		.packages = "dpkg installed app ->1 README\ndpkg installed flood ->1 -\n"
			    "dpkg installed lib ->1 dependency of app\n",
	};

	check(state, &test_case);
}

static void system_package_owns_what_it_brings(void **state)
{
	static const struct package_case test_case = {
		.image = "deb base 1; mkdir -p var/lib/dpkg/info usr/bin usr/lib",
		.command =
			"deb app 1; npm usr/lib/node_modules/n n 1; touch usr/bin/app usr/bin/stray;"
			"put var/lib/dpkg/info/app.list '/.\\n/bin/app\\n"
			"/usr/lib/node_modules/n/package.json\\n'",
		.readme = "",
		.packages = "dpkg installed app ->1 -\n",
		.unpackaged = "/usr/bin/stray /var/lib/dpkg/info/app.list /var/lib/dpkg/status ",
	};

	check(state, &test_case);
}

static void apk_needs_are_followed(void **state)
{
	static const struct package_case test_case = {
		.image =
			"put lib/apk/db/installed 'P:base\\nV:1\\nF:etc\\nR:motd\\n\\n'; put etc/motd a",
		.command =
			"put etc/motd b; put opt/jq x; put lib/apk/db/installed "
			"'P:jq\\nV:1-r0\\nD:so:libonig.so.5 !foe more>=2\\nF:opt\\nR:jq\\n\\n"
			"P:onig\\nV:6\\np:so:libonig.so.5=5.4\\n\\nP:foe\\nV:1\\n\\nP:more\\nV:2\\n'",
		.readme = "jq",
		.packages = "apk installed foe ->1 -\napk installed jq ->1-r0 README\n"
			    "apk installed more ->2 dependency of jq\n"
			    "apk installed onig ->6 dependency of jq\n",
		.unpackaged = "/etc/motd /lib/apk/db/installed ",
	};

	check(state, &test_case);
}

static void npm_packages_are_directories_in_node_modules(void **state)
{
	static const struct package_case test_case = {
		.image = "npm g/node_modules/gone gone 1; npm g/node_modules/up up 1; mkdir bin",
		.seeded = "npm w/node_modules/seeded seeded 3; npm src linked 4",
		.command =
			"rm -r w g/node_modules/gone; sed -i s/1/2/ g/node_modules/up/package.json;"
			"ln -s ../g/node_modules/a/cli bin/a; ln -s /src bin/b; cd g/node_modules;"
			"npm a a 1 ', \"dependencies\": {\"@s/b\": \"1\", \"alias\": \"npm:real\"}';"
			"touch a/cli; npm @s/b @s/b 1; npm a/node_modules/@s/b @s/b 1; npm alias real 1;"
			"npm a/test/node_modules/fixture fixture 1; ln -s ../../src linked;"
			"npm .pnpm/p@1/node_modules/p p 1",
		.readme = "a",
		.packages =
			"npm installed @s/b ->1 dependency of a\nnpm installed a ->1 README\n"
			"npm removed gone ->1 -\nnpm installed linked ->4 -\nnpm installed p ->1 -\n"
			"npm installed real ->1 dependency of a\nnpm removed seeded ->3 -\n"
			"npm changed up 1>2 -\n",
		.unpackaged = "/bin/b /w ",
	};

	check(state, &test_case);
}

static void pip_names_are_normalised(void **state)
{
	static const struct package_case test_case = {
		.image = "pip lib/py up 1",
		.command =
			"rm -r lib/py/*/up-1*; pip lib/py up 2; pip lib/py wheel 1;"
			"put v/pyvenv.cfg x; pip v/lib/py pip 23; pip v/lib/py Dep.One 1;"
			"pip v/lib/py my_app 1 'Requires-Dist: dep_one (>=1,<2)\\n\\nRequires-Dist: up';"
			"put v/lib/py/site-packages/pip/_vendor/x-1.dist-info/METADATA 'Name: x';"
			"put src/own.egg-info/PKG-INFO 'Name: own'",
		.readme = "My-App",
		.packages = "pip installed Dep.One ->1 dependency of my_app\n"
			    "pip installed my_app ->1 README\npip installed pip ->23 venv\n"
			    "pip changed up 1>2 -\npip installed wheel ->1 -\n",
	};

	check(state, &test_case);
}

static void damaged_record_is_a_gap_and_no_removal(void **state)
{
	static const struct package_case test_case = {
		.image = "deb base 1; npm node_modules/a a 1; npm g/node_modules/b b 1",
		.command = "truncate -s 1T var/lib/dpkg/status; put node_modules/a/package.json ,;"
			   "mkdir node_modules/f; mkfifo node_modules/f/package.json;"
			   "ln -s loop node_modules/loop; rm -r g/node_modules",
		.readme = "",
		.packages = "Package records that are\nA whole directory of the\n",
	};

	check(state, &test_case);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_SUPERVISOR_TEST(dpkg_needs_are_followed),
		FAKE_SUPERVISOR_TEST(flood_of_provided_names_is_cut_and_declares_nothing),
		FAKE_SUPERVISOR_TEST(system_package_owns_what_it_brings),
		FAKE_SUPERVISOR_TEST(apk_needs_are_followed),
		FAKE_SUPERVISOR_TEST(npm_packages_are_directories_in_node_modules),
		FAKE_SUPERVISOR_TEST(pip_names_are_normalised),
		FAKE_SUPERVISOR_TEST(damaged_record_is_a_gap_and_no_removal),
	};

	return cmocka_run_group_tests(tests, fake_supervisor_unshare, NULL);
}
