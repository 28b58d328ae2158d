#include "support/temp_dir.h"

#include <string.h>

#include "workflow/audit/collect/hardcoded_paths.h"
#include "workflow/audit/collect/source_text.h"
#include "workflow/audit/collect/target.h"
#include "json/text.h"

static int take_path(void *found, size_t line, const char *path, const char *suggestion)
{
	return buffer_printf(found, "%zu %s: %s\n", line, path, suggestion);
}

static void assert_paths(const char *file, const char *text, const char *expected)
{
	AUTO_BUFFER struct buffer found = { 0 };

	assert_int_equal(find_hardcoded_paths(file, text, take_path, &found), 0);
	assert_string_equal(buffer_text(&found), expected);
}

static void paths_of_one_machine_are_found(void **state)
{
	(void)state;
	assert_paths("a.sh", "\ncp x /home/ann/bin/x\nP=/Users/bo:/root/.x\ncc -I/home/user/$D",
		     "2 /home/ann/bin/x: use $HOME/bin/x\n3 /Users/bo: use $HOME\n"
		     "3 /root/.x: use $HOME/.x\n4 /home/user/$D: use $HOME/$D\n");
	assert_paths("a.py", "open('C:\\\\Users\\\\ann\\\\x')",
		     "1 C:\\\\Users\\\\ann\\\\x: use os.path.expanduser(\"~/x\")\n");
	assert_paths("a.js", "'file:///home/ann/x\\n'",
		     "1 /home/ann/x: use path.join(os.homedir(), \"x\")\n");
	assert_paths("SKILL.md", "Look in /var/folders/zz/T.",
		     "1 /var/folders/zz/T: use $TMPDIR, or mktemp\n");
	assert_paths("a.sh", "/opt/homebrew/bin/x",
		     "1 /opt/homebrew/bin/x: find the program on PATH, or use $(brew --prefix)\n");
}

static void lookalikes_are_not(void **state)
{
	(void)state;
	assert_paths("a.sh",
		     "https://host/home/ann http://host?to=/home/ann /home/$USER /home/${U}/x "
		     "/home/*/x /home/<name> /home/{user} /home/%s /home/USER /Users/yourname "
		     "/home/username/x /home/... /home/ $ROOT/home/ann ${R}/home/ann ./home/ann "
		     "/srv/home/ann /Users/Shared /home/linuxbrew/x /run/user/$UID /root/ "
		     "href=\"/home/news\" '/home/index.html' /opt/homebrew/bin /usr/local/bin\n"
		     "# as in /home/user/x\n/home/",
		     "");
	assert_paths("README.md", "/home/user/x, /Users/me and /root/.x", "");
	assert_paths("sub/package-lock.json", "/home/ann", "");
	assert_paths("Dockerfile", "WORKDIR /home/node", "");
}

static void scripts_are_known_by_their_first_line(void **state)
{
	(void)state;
	assert_string_equal(shell_of("run", "#!/bin/sh -e\n"), "sh");
	assert_string_equal(shell_of("a.sh", "#! /usr/bin/env -S A=1 bash"), "bash");
	assert_string_equal(shell_of("a.sh", "echo"), "bash");
	assert_null(shell_of("a.sh", "#!/bin/zsh\n"));
	assert_null(shell_of("a.sh.in", "#!/bin/sh\n"));
	assert_null(shell_of("a", "#!"));
}

static void only_code_needs_a_display(void **state)
{
	size_t line;

	(void)state;
	assert_string_equal(find_display_sign("a.py", "# xdotool\nimport tkinter\nxclip", &line),
			    "import tkinter");
	assert_int_equal(line, 2);
	assert_null(find_display_sign("a.sh", "echo $DISPLAY_NAME myzenity", &line));
	assert_null(find_display_sign("README.md", "xdotool", &line));
}

static json_t *scan(struct audit_target *target, const char *source, struct strlist *gaps)
{
	const struct strlist secrets = { .items = (char *[]){ "hunter 2" }, .count = 1 };
	json_t *report = json_object();
	struct vitro_error err;

	assert_ok(audit_target_scan(target, source, "/work", &secrets, &err), &err);
	assert_ok(audit_target_report(target, report, gaps, &err), &err);
	return report;
}

static void directory_is_scanned_without_links_or_others_code(void **state)
{
	AUTO_TARGET struct audit_target target = { 0 };
	AUTO_STRLIST struct strlist gaps = { 0 };
	AUTO_FREE char *text = NULL;

	(void)state;
	shell("mkdir -p t/sub t/node_modules/x; echo /home/ann >outside; cd t;"
	      "ln -s ../outside link; ln -s loop loop; mkfifo fifo; truncate -s 1T sparse;"
	      "cp ../outside node_modules/x; printf '\\0/home/ann' >binary;"
	      "seq 800000 >long; printf '#!/bin/sh\\r\\nls /home/bo/hunter 2\\r\\n' >sub/run;"
	      "printf 'jq\\r\\n/home/cy' | iconv -t UTF-16 >README.md");
	text = json_line(scan(&target, "t", &gaps));
	assert_string_equal(text, "{\"hardcoded_paths\":[{\"file\":\"README.md\",\"line\":2,"
				  "\"path\":\"/home/cy\",\"suggestion\":\"use $HOME\"},"
				  "{\"file\":\"sub/run\",\"line\":2,\"path\":\"/home/bo/\","
				  "\"suggestion\":\"use $HOME/\"}],"
				  "\"display_signs\":[]}");
	assert_int_equal(target.script_count, 1);
	assert_string_equal(target.scripts[0].path, "/work/sub/run");
	assert_non_null(declarations_find_program(&target.declarations, "jq"));
	assert_int_equal(gaps.count, 1);
	assert_non_null(strstr(gaps.items[0], "(1 of them)"));
	assert_int_equal(audit_target_scan(&target, "none", "/", NULL, NULL), VITRO_E_NO_SUCH_PATH);
}

static void long_list_is_cut_and_counted(void **state)
{
	AUTO_TARGET struct audit_target target = { 0 };
	AUTO_STRLIST struct strlist gaps = { 0 };
	AUTO_JSON json_t *report = NULL;

	(void)state;
	shell("seq -f /home/ann/%g 12000 | tr '\\n' ' ' >one");
	report = scan(&target, "one", &gaps);
	assert_int_equal(json_array_size(json_object_get(report, "hardcoded_paths")),
			 TARGET_MAX_LISTED);
	assert_int_equal(target.hardcoded_path_count, 12000);
}

static void shipped_packages_declare_themselves_but_for_the_systems(void **state)
{
	AUTO_TARGET struct audit_target target = { 0 };
	const struct declarations *declared = &target.declarations;

	(void)state;
	shell("mkdir t package src-1; echo '{\"name\": \"@s/packed\"}' >package/package.json;"
	      "echo 'Name: Py_Src' >src-1/PKG-INFO; tar czf t/a.tgz package; tar czf t/b.tar.gz src-1;"
	      "touch t/my_wheel-1-py3-none-any.whl; echo junk >t/junk.tgz;"
	      "echo 'Package: tool' >control; tar czf control.tar.gz ./control;"
	      "ar rc t/c.deb control.tar.gz; echo 'pkgname = lean' >.PKGINFO; tar czf t/d.apk .PKGINFO");
	assert_int_equal(audit_target_scan(&target, "t", "/work", NULL, NULL), 0);
	assert_string_equal(declarations_find_package(declared, MANAGER_NPM, "@s/packed"), "a.tgz");
	assert_non_null(declarations_find_package(declared, MANAGER_PIP, "py-src"));
	assert_non_null(declarations_find_package(declared, MANAGER_PIP, "My.Wheel"));
	assert_null(declarations_find_package(declared, MANAGER_DPKG, "tool"));
	assert_null(declarations_find_package(declared, MANAGER_APK, "lean"));
	assert_int_equal(audit_target_scan(&target, "t/c.deb", "/work/c.deb", NULL, NULL), 0);
	assert_int_equal(audit_target_scan(&target, "t/d.apk", "/work/d.apk", NULL, NULL), 0);
	assert_non_null(declarations_find_package(declared, MANAGER_DPKG, "tool"));
	assert_non_null(declarations_find_package(declared, MANAGER_APK, "lean"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_of_one_machine_are_found),
		cmocka_unit_test(lookalikes_are_not),
		cmocka_unit_test(scripts_are_known_by_their_first_line),
		cmocka_unit_test(only_code_needs_a_display),
		TEMP_DIR_TEST(directory_is_scanned_without_links_or_others_code),
		TEMP_DIR_TEST(long_list_is_cut_and_counted),
		TEMP_DIR_TEST(shipped_packages_declare_themselves_but_for_the_systems),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
