#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/messages.h"
#include "workflow/audit/observations.h"

#define LIST(...)                                                    \
	((struct strlist){ .items = (char *[]){ __VA_ARGS__, NULL }, \
			   .count = ARRAY_SIZE(((char *[]){ __VA_ARGS__ })) })
#define NPM_ENV(event, name) \
	LIST("npm_lifecycle_event=" event, "npm_package_name=" name, "npm_package_version=1.2.3")
#define NO_ENV ((struct strlist){ 0 })

struct run {
	struct audit_observations observed;
	struct audit_sandbox sandbox;
	struct observations seen;
	struct seen_command commands[16];
	struct seen_write writes[16];
	uint64_t now;
};

static int set_up(void **state)
{
	struct run *run = *state = calloc(1, sizeof(*run));

	run->seen = (struct observations){ .commands = run->commands, .writes = run->writes };
	run->observed = (struct audit_observations){ .sandbox = &run->sandbox,
						     .seen = &run->seen,
						     .lists = json_pack("{s{}}", "omitted") };
	return 0;
}

static int tear_down(void **state)
{
	struct run *run = *state;

	attribution_release(&run->observed.attribution);
	json_decref(run->observed.lists);
	free(run);
	return 0;
}

/* The first argument is also the program's path. */
static int start(struct run *run, int parent, char *cwd, struct strlist env, struct strlist argv)
{
	run->commands[run->seen.command_count] = (struct seen_command){
		.by = { .command = parent, .at_ns = ++run->now },
		.path = argv.items[0],
		.argv = argv,
		.cwd = cwd,
		.env = env,
	};
	return (int)run->seen.command_count++;
}

static void change(struct run *run, int command, enum write_kind kind, char *path, char *source)
{
	run->writes[run->seen.write_count++] = (struct seen_write){
		{ .command = command, .at_ns = ++run->now }, kind, path, source
	};
}

static void build(struct run *run)
{
	assert_int_equal(attribution_build(&run->observed), 0);
}

/* `expected` is "NAME VERSION SCRIPT" with "-" for what is not known, or "" for no owner. */
static void assert_owner(struct run *run, int command, const char *expected)
{
	const struct package_script *owner = command_owner(&run->observed, &run->commands[command]);
	AUTO_FREE char *text =
		owner ? format_text("%s %s %s", owner->name, owner->version ? owner->version : "-",
				    owner->script ? owner->script : "-")
		      : strdup("");

	assert_string_equal(text, expected);
}

static void script_cannot_blame_another_package(void **state)
{
	struct run *run = *state;
	const int npm = start(run, NO_COMMAND, "/w", NO_ENV, LIST("/bin/node", "/bin/npm", "ci"));
	const int script = start(run, npm, "/w/node_modules/a/node_modules/@s/b",
				 NPM_ENV("postinstall", "left-pad"), LIST("/bin/sh", "-c", "x"));
	const int inner = start(run, script, "/w/node_modules/c", NO_ENV, LIST("/bin/npm", "test"));
	const int framed = start(run, inner, "/w/node_modules/c", NPM_ENV("test", "c"),
				 LIST("/bin/sh", "-c", "y"));
	const int root =
		start(run, npm, "/w", NPM_ENV("prepare", "app"), LIST("/bin/sh", "-c", "z"));

	build(run);
	assert_owner(run, npm, "");
	assert_owner(run, script, "@s/b 1.2.3 postinstall");
	assert_owner(run, framed, "@s/b 1.2.3 postinstall");
	assert_owner(run, root, "app 1.2.3 prepare");
	assert_false(command_serves_manager(&run->observed, &run->commands[framed]));
	assert_int_equal(json_array_size(member(run->observed.lists, "package_scripts")), 2);
}

static void variables_count_only_from_a_package_manager(void **state)
{
	struct run *run = *state;
	const int shell = start(run, NO_COMMAND, "/w", NO_ENV, LIST("/bin/sh", "install.sh"));
	const int child = start(run, shell, "/w", NPM_ENV("install", "a"), LIST("/bin/cat"));
	const int npx = start(run, shell, "/w", NO_ENV, LIST("/bin/npx", "tool"));
	const int wrapper =
		start(run, npx, "/w", NPM_ENV("npx", "app"), LIST("/bin/sh", "-c", "t"));
	const int tool = start(run, wrapper, "/w", NO_ENV, LIST("/w/node_modules/.bin/tool"));

	run->commands[tool].real_path = "/w/node_modules/kit/bin/tool.js";
	build(run);
	assert_owner(run, child, "");
	assert_owner(run, wrapper, "");
	assert_owner(run, tool, "kit - -");
}

static void system_packages_are_named_by_their_managers(void **state)
{
	struct run *run = *state;
	const int dpkg = start(run, NO_COMMAND, "/", NO_ENV, LIST("/bin/dpkg", "-i", "a.deb"));
	const int helper = start(run, dpkg, "/", NO_ENV, LIST("/bin/dpkg-deb", "--control"));
	const int preinst = start(
		run, dpkg, "/", LIST("DPKG_MAINTSCRIPT_PACKAGE=a", "DPKG_MAINTSCRIPT_NAME=preinst"),
		LIST("/var/lib/dpkg/tmp.ci/preinst"));
	const int apk = start(run, NO_COMMAND, "/", NO_ENV, LIST("/sbin/apk", "add", "b"));
	const int post =
		start(run, apk, "/", NO_ENV, LIST("/lib/apk/exec/py3-b-2.1_p1-r4.post-install"));

	json_object_set_new(
		run->observed.lists, "packages",
		json_pack("[{ss ss ss}]", "manager", "dpkg", "name", "a", "version", "7"));
	build(run);
	assert_owner(run, helper, "");
	assert_true(command_serves_manager(&run->observed, &run->commands[helper]));
	assert_owner(run, preinst, "a 7 preinst");
	assert_owner(run, post, "py3-b 2.1_p1-r4 post-install");
}

static void python_builds_are_named_by_what_pip_set_up(void **state)
{
	struct run *run = *state;
	const struct strlist hook = LIST("/bin/python3", "/p/_in_process.py", "build_wheel", "/t");
	const int pip =
		start(run, NO_COMMAND, "/w", NO_ENV,
		      LIST("/bin/python3", "-Im", "pip", "install", "a-1.tar.gz", "b-c-2.zip"));
	const int first = start(run, pip, "/tmp/pip-req-build-x", NO_ENV, hook);
	const int second = start(run, pip, "/tmp/pip-req-build-y", NO_ENV, hook);
	const int again = start(run, pip, "/tmp/pip-req-build-x", NO_ENV, hook);
	const int named = start(run, pip, "/tmp/pip-install-z/d_e_0123abcd", NO_ENV,
				LIST("/bin/python3", "-c", "exec(open('setup.py').read())"));
	const int local = start(run, pip, "/w", NO_ENV, hook);
	int command;

	change(run, local, WRITE_CONTENTS, "/w/src/mine.egg-info/PKG-INFO", NULL);
	change(run, pip, WRITE_CONTENTS, "/v/bin/tool", NULL);
	change(run, pip, WRITE_RENAME, "/v/lib/kit-3.dist-info/INSTALLER", "/v/lib/t.tmp");
	command = start(run, NO_COMMAND, "/w", NO_ENV, LIST("/v/bin/tool"));
	build(run);
	assert_owner(run, first, "a 1 build_wheel");
	assert_owner(run, second, "b-c 2 build_wheel");
	assert_owner(run, again, "a 1 build_wheel");
	assert_owner(run, named, "d_e - setup.py");
	assert_owner(run, local, "mine - build_wheel");
	assert_owner(run, command, "kit 3 -");
}

static void file_is_followed_through_renames(void **state)
{
	struct run *run = *state;
	const struct write_log *log = &run->observed.attribution.writes;
	const int npm = start(run, NO_COMMAND, "/w", NO_ENV, LIST("/bin/npm", "ci"));
	const int script = start(run, npm, "/w", NPM_ENV("install", "a"), LIST("/bin/sh"));
	uint64_t ran_at;

	change(run, script, WRITE_CONTENTS, "/tmp/d/f", NULL);
	change(run, script, WRITE_RENAME, "/e", "/tmp/d");
	ran_at = ++run->now;
	change(run, npm, WRITE_RENAME, "/e/g", "/e/f");
	change(run, npm, WRITE_DELETE, "/e/g", NULL);
	change(run, npm, WRITE_CONTENTS, "/new/h", NULL);
	build(run);
	assert_ptr_equal(write_log_origin(log, "/e/f", ran_at), &run->writes[0]);
	assert_ptr_equal(write_log_deletion(log, "/e/f", ran_at), &run->writes[3]);
	assert_null(write_log_origin(log, "/e/other", ran_at));
	assert_ptr_equal(path_changed_by(&run->observed, "/e/f"), &run->commands[script]);
	assert_ptr_equal(path_changed_by(&run->observed, "/new"), &run->commands[npm]);
	assert_null(path_changed_by(&run->observed, "/ne"));
}

static void link_changes_its_source_only_if_it_is_written_to(void **state)
{
	struct run *run = *state;
	const int shell = start(run, NO_COMMAND, "/w", NO_ENV, LIST("/bin/sh"));

	change(run, shell, WRITE_LINK, "/a2", "/a");
	change(run, shell, WRITE_LINK, "/b2", "/b");
	change(run, shell, WRITE_RENAME, "/b3", "/b2");
	change(run, shell, WRITE_CONTENTS, "/b3", NULL);
	build(run);
	assert_null(path_changed_by(&run->observed, "/a"));
	assert_ptr_equal(path_changed_by(&run->observed, "/b"), &run->commands[shell]);
}

static void proxy_request_belongs_to_the_one_client_that_names_its_host(void **state)
{
	struct run *run = *state;
	const int npm = start(run, NO_COMMAND, "/w", NO_ENV, LIST("/bin/npm", "ci"));
	const int curl = start(run, npm, "/w", NO_ENV, LIST("/bin/curl", "https://a.example/"));
	struct seen_contact contacts[] = {
		{ .by.command = npm, .port = PROXY_PORT, .is_local = true },
		{ .by.command = curl, .port = PROXY_PORT, .is_local = true },
	};
	json_t *rows = json_pack("[{ss} {ss}]", "host", "a.example", "host", "b.example");

	json_object_set_new(run->observed.lists, "connections", rows);
	run->seen.contacts = contacts;
	run->seen.contact_count = ARRAY_SIZE(contacts);
	assert_int_equal(attribute_proxy_requests(&run->observed), 0);
	assert_int_equal(amount_at(json_array_get(rows, 0), "command"), curl);
	assert_int_equal(amount_at(json_array_get(rows, 1), "command"), NO_COMMAND);
}

static void interpreter_options_are_told_from_the_program(void **state)
{
	const struct {
		struct strlist argv;
		enum program_source source;
		const char *operand;
	} samples[] = {
		{ LIST("/bin/bash", "-euo", "pipefail", "-c", "--", "x"), SOURCE_ARGUMENT, "x" },
		{ LIST("/bin/sh", "-s", "--", "a"), SOURCE_STDIN, "" },
		{ LIST("/bin/dash", "-n", "a"), SOURCE_NONE, "" },
		{ LIST("/bin/busybox", "ash", "+e", "a"), SOURCE_FILE, "a" },
		{ LIST("/bin/python3.11", "-W", "ignore", "-Bmpip"), SOURCE_MODULE, "pip" },
		{ LIST("/bin/python3", "-u", "-", "a"), SOURCE_STDIN, "" },
		{ LIST("/bin/python3-config", "--libs"), SOURCE_EXECUTABLE, "" },
		{ LIST("/bin/node", "-r", "a", "--no-warnings", "b", "-e"), SOURCE_FILE, "b" },
		{ LIST("/bin/node", "-pe", "1"), SOURCE_ARGUMENT, "1" },
		{ LIST("/bin/perl", "-MEnv", "-i.save", "-lane", "1"), SOURCE_ARGUMENT, "1" },
		{ LIST("/lib/ld-linux.so.2", "--argv0", "a", "./b"), SOURCE_FILE, "./b" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		const struct invocation found = command_invocation(&(struct seen_command){
			.path = samples[i].argv.items[0], .argv = samples[i].argv });

		assert_int_equal(found.source, samples[i].source);
		assert_string_equal(found.operand, samples[i].operand);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(script_cannot_blame_another_package),
		TEST(variables_count_only_from_a_package_manager),
		TEST(system_packages_are_named_by_their_managers),
		TEST(python_builds_are_named_by_what_pip_set_up),
		TEST(file_is_followed_through_renames),
		TEST(link_changes_its_source_only_if_it_is_written_to),
		TEST(proxy_request_belongs_to_the_one_client_that_names_its_host),
		TEST(interpreter_options_are_told_from_the_program),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
