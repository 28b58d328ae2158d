/* What the library tests share. Like a user's program, they know only the public header. */
#ifndef HARNESS_H
#define HARNESS_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <vitro.h>

/* Each test gets these afresh, with an empty VITRO_HOME and an empty current directory. */
struct fixture {
	struct vitro_error *err;
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct vitro_result *result;
	struct vitro_process *process;
	struct vitro_sandbox *sandbox;
	char directory[64];
	int descriptors_before;
};

int fixture_set_up(void **state);
/* Frees every member, removes the sandbox, and fails if a descriptor has leaked. */
int fixture_tear_down(void **state);

#define TEST(function) cmocka_unit_test_setup_teardown(function, fixture_set_up, fixture_tear_down)

/* Fails with the error's own message unless `call` returns 0. */
#define assert_ok(fixture, call)                                                        \
	do {                                                                            \
		if ((call) != 0)                                                        \
			fail_msg("%s: %s", #call, vitro_error_message((fixture)->err)); \
	} while (0)

/* Makes `sh -c script` the fixture's command. */
void set_script(struct fixture *f, const char *script);
void start_sandbox(struct fixture *f);

/* These three replace f->result. */
void run_script(struct fixture *f, const char *script);
void exec_script(struct fixture *f, const char *script);
void wait_for_process(struct fixture *f);

/* Makes f->process, in f->sandbox if there is one. */
void spawn_script(struct fixture *f, const char *script);

const char *stdout_of(const struct fixture *f);
void assert_contains(const char *text, const char *part);
/* Returns how many entries a directory has, or 0 if it does not exist. */
int count_entries(const char *path);
/* Fails if the default home has a sandbox, a name, or the scratch directory of a start. */
void assert_no_sandbox_is_left(void);
bool is_readable(int fd);
void wait_until_readable(int fd);
/* Reads exactly `text` from `fd`. */
void expect_text(int fd, const char *text);

#endif
