#include "support/fake_supervisor.h"

#include "base/buffer.h"
#include "sandbox/files/files.h"

/* The top layer hides /etc/hidden and what /opt had, and has another /etc/motd. */
static int start(void **state, bool is_copy, const char *set_up)
{
	AUTO_CLOSE int state_dir = open_directory(".");
	struct vitro_error err;
	int control_fd;

	shell("mkdir -p base/etc base/opt base/srv/a/b top/etc top/opt top/srv/a; cd base;"
	      "for f in etc/motd etc/hidden etc/same opt/old srv/a/one srv/a/b/two;"
	      "do echo base >$f; done; ln -s same etc/link; cd ../top;"
	      "echo top >etc/motd; echo top >opt/new; echo top >srv/a/one; mknod etc/hidden c 0 0");
	make_opaque("top/opt");
	control_fd = fake_supervisor_start(*state, is_copy);
	shell(set_up);
	assert_ok(files_mark_baseline(control_fd, state_dir, &err), &err);
	return control_fd;
}

/* Each change is written as A, M or D, the path, and the first letter of the type. */
static void assert_changes(int control_fd, const char *script, const char *expected)
{
	const struct strlist secrets = { .items = (char *[]){ "hunter2" }, .count = 1 };
	AUTO_CLOSE int state_dir = open_directory(".");
	AUTO_BUFFER struct buffer text = { 0 };
	struct vitro_error err;
	json_t *changes;
	json_t *row;
	size_t i;

	shell(script);
	assert_ok(files_diff(control_fd, state_dir, &secrets, &changes, &err), &err);
	json_array_foreach (changes, i, row) {
		buffer_printf(&text, "%s%c%s:%c", i ? " " : "",
			      *json_string_value(json_object_get(row, "change")) - 'a' + 'A',
			      json_string_value(json_object_get(row, "path")),
			      *json_string_value(json_object_get(row, "type")));
	}
	json_decref(changes);
	assert_string_equal(buffer_text(&text), expected);
}

static void check_against_the_image(int control_fd)
{
	assert_changes(control_fd, "cd root; touch etc/motd shared/x; chmod 644 etc/same", "");
	assert_changes(control_fd,
		       "cd root; echo TOP >etc/motd; touch -r ../top/etc/motd etc/motd;"
		       "chmod 600 etc/same; ln -sfn motd etc/link; echo base >etc/hidden;"
		       "rm -r opt srv/a; mkdir srv/a; echo top >srv/a/one; mkfifo memory/hunter2",
		       "A/etc/hidden:f M/etc/link:s M/etc/motd:f M/etc/same:f A/memory/***:o "
		       "D/opt:d D/srv/a/b:d");
	assert_changes(control_fd,
		       "cd root; rm -r etc memory/*; touch etc; mkdir opt srv/a/b; chmod 700 .",
		       "M/:d M/etc:f D/opt/new:f D/srv/a/b/two:f");
}

static void overlay_is_compared_to_its_layers(void **state)
{
	check_against_the_image(start(state, false, ""));
}

static void plain_copy_gives_the_same_answers(void **state)
{
	check_against_the_image(start(state, true, ""));
}

static void seeded_files_count_as_part_of_the_image(void **state)
{
	int control_fd =
		start(state, false,
		      "cd root; mkdir -p work/a/b; echo seed | tee work/x work/y work/z work/a/b/c "
		      "etc/motd srv/a/b/new srv/a/one");

	assert_changes(control_fd, "cd root/work; touch x; cp y t; mv t y", "");
	assert_changes(control_fd,
		       "cd root/work; echo SEED >x; touch -r y x; rm -r z a ../srv; touch a.new;"
		       "echo top >../etc/motd",
		       "M/etc/motd:f D/srv:d D/work/a:d A/work/a.new:f M/work/x:f D/work/z:f");
}

static void restart_loses_only_what_was_in_memory(void **state)
{
	int control_fd = start(state, false, "echo seed | tee root/work/kept root/memory/seeded");

	assert_changes(control_fd, "touch root/memory/later root/new", "A/memory/later:f A/new:f");
	fake_supervisor_stop(*state);
	control_fd = fake_supervisor_start(*state, false);
	assert_changes(control_fd, "", "D/memory/seeded:f A/new:f");
}

static void damaged_baseline_is_an_error(void **state)
{
	int control_fd = start(state, false, "");
	AUTO_CLOSE int state_dir = open_directory(".");
	json_t *changes;

	shell("truncate -s -8 baseline");
	assert_int_equal(files_diff(control_fd, state_dir, NULL, &changes, NULL),
			 VITRO_E_BAD_INPUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_SUPERVISOR_TEST(overlay_is_compared_to_its_layers),
		FAKE_SUPERVISOR_TEST(plain_copy_gives_the_same_answers),
		FAKE_SUPERVISOR_TEST(seeded_files_count_as_part_of_the_image),
		FAKE_SUPERVISOR_TEST(restart_loses_only_what_was_in_memory),
		FAKE_SUPERVISOR_TEST(damaged_baseline_is_an_error),
	};

	return cmocka_run_group_tests(tests, fake_supervisor_unshare, NULL);
}
