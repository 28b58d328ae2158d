#include "harness.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only a failing test waits so long. */
#define TIMEOUT_MS 60000

int count_entries(const char *path)
{
	DIR *listing = opendir(path);
	int count = 0;

	if (!listing)
		return 0;
	for (const struct dirent *entry; (entry = readdir(listing));)
		count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
	closedir(listing);
	return count;
}

void assert_no_sandbox_is_left(void)
{
	assert_int_equal(count_entries("state/sandboxes"), 0);
	assert_int_equal(count_entries("state/names"), 0);
	assert_int_equal(count_entries("state/run"), 0);
}

int fixture_set_up(void **state)
{
	struct fixture *f = malloc(sizeof(*f));
	char home[PATH_MAX];

	if (!f)
		return -1;
	*state = f;
	*f = (struct fixture){
		.err = vitro_error_new(),
		.spec = vitro_spec_new(),
		.command = vitro_command_new(),
		.directory = "/var/tmp/library-XXXXXX",
		.descriptors_before = count_entries("/proc/self/fd"),
	};
	if (!f->err || !f->spec || !f->command || !mkdtemp(f->directory) || chdir(f->directory) < 0)
		return -1;
	snprintf(home, sizeof(home), "%s/state", f->directory);
	return setenv("VITRO_HOME", home, 1);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *position)
{
	(void)info;
	(void)type;
	(void)position;
	return remove(path);
}

int fixture_tear_down(void **state)
{
	struct fixture *f = *state;
	int leaked;

	vitro_process_free(f->process);
	if (f->sandbox)
		vitro_sandbox_remove(f->sandbox, NULL);
	vitro_sandbox_free(f->sandbox);
	vitro_result_free(f->result);
	vitro_command_free(f->command);
	vitro_spec_free(f->spec);
	vitro_error_free(f->err);
	nftw(f->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	leaked = count_entries("/proc/self/fd") - f->descriptors_before;
	free(f);
	if (leaked)
		print_error("%d descriptors were left open\n", leaked);
	return leaked ? -1 : 0;
}

void set_script(struct fixture *f, const char *script)
{
	const char *argv[] = { "sh", "-c", script, NULL };

	assert_ok(f, vitro_command_set_argv(f->command, argv, f->err));
}

void start_sandbox(struct fixture *f)
{
	assert_ok(f, vitro_sandbox_start(f->spec, NULL, &f->sandbox, f->err));
}

static void drop_result(struct fixture *f)
{
	vitro_result_free(f->result);
	f->result = NULL;
}

void run_script(struct fixture *f, const char *script)
{
	drop_result(f);
	set_script(f, script);
	assert_ok(f, vitro_run(f->spec, f->command, &f->result, f->err));
}

void exec_script(struct fixture *f, const char *script)
{
	drop_result(f);
	set_script(f, script);
	assert_ok(f, vitro_sandbox_exec(f->sandbox, f->command, &f->result, f->err));
}

void spawn_script(struct fixture *f, const char *script)
{
	set_script(f, script);
	if (f->sandbox)
		assert_ok(f, vitro_sandbox_spawn(f->sandbox, f->command, &f->process, f->err));
	else
		assert_ok(f, vitro_spawn(f->spec, f->command, &f->process, f->err));
}

void wait_for_process(struct fixture *f)
{
	drop_result(f);
	assert_ok(f, vitro_process_wait(f->process, &f->result, f->err));
}

const char *stdout_of(const struct fixture *f)
{
	return vitro_result_output(f->result, VITRO_STDOUT, NULL);
}

void assert_contains(const char *text, const char *part)
{
	if (!text || !strstr(text, part))
		fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}

static bool poll_for_input(int fd, int ms)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN };
	int ready;

	do
		ready = poll(&watched, 1, ms);
	while (ready < 0 && errno == EINTR);
	return ready == 1 && !(watched.revents & POLLNVAL);
}

bool is_readable(int fd)
{
	return poll_for_input(fd, 0);
}

void wait_until_readable(int fd)
{
	assert_true(poll_for_input(fd, TIMEOUT_MS));
}

void expect_text(int fd, const char *text)
{
	for (; *text; text++) {
		char byte = 0;

		wait_until_readable(fd);
		assert_int_equal(read(fd, &byte, 1), 1);
		assert_int_equal(byte, *text);
	}
}
