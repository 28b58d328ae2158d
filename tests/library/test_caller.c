/* The library leaves the calling process undisturbed, however that handles signals. */
#include "harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_and_exec_report_truly(struct fixture *f)
{
	run_script(f, "sleep 0.1; exit 3");
	assert_int_equal(vitro_result_exit_code(f->result), 3);
	start_sandbox(f);
	exec_script(f, "sleep 0.1; kill -ABRT $$");
	assert_int_equal(vitro_result_signal(f->result), SIGABRT);
	assert_ok(f, vitro_sandbox_stop(f->sandbox, 0, f->err));
	assert_ok(f, vitro_sandbox_remove(f->sandbox, f->err));
	vitro_sandbox_free(f->sandbox);
	f->sandbox = NULL;
}

/* Without SA_RESTART, so that the handler interrupts the library's system calls. */
static void handle(int number, void (*handler)(int))
{
	assert_int_equal(sigaction(number, &(struct sigaction){ .sa_handler = handler }, NULL), 0);
}

static void reap_everything(int number)
{
	int saved = errno;

	(void)number;
	while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
		continue;
	errno = saved;
}

static void do_nothing(int number)
{
	(void)number;
}

static void caller_may_reap_every_child(void **state)
{
	handle(SIGCHLD, reap_everything);
	run_and_exec_report_truly(*state);
	handle(SIGCHLD, SIG_DFL);
}

static void caller_may_ignore_sigchld(void **state)
{
	handle(SIGCHLD, SIG_IGN);
	run_and_exec_report_truly(*state);
	handle(SIGCHLD, SIG_DFL);
}

static void caller_may_be_interrupted_all_the_time(void **state)
{
	const struct timeval often = { .tv_usec = 500 };

	handle(SIGALRM, do_nothing);
	setitimer(ITIMER_REAL, &(struct itimerval){ often, often }, NULL);
	run_and_exec_report_truly(*state);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void caller_may_have_closed_stdin(void **state)
{
	int saved = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);

	close(STDIN_FILENO);
	run_and_exec_report_truly(*state);
	assert_int_equal(dup2(saved, STDIN_FILENO), STDIN_FILENO);
	close(saved);
}

static void no_child_is_left_and_the_callers_own_is_not_reaped(void **state)
{
	pid_t own = fork();
	int status = 0;

	if (own == 0)
		_exit(5);
	run_and_exec_report_truly(*state);
	assert_int_equal(waitpid(own, &status, 0), own);
	assert_int_equal(WEXITSTATUS(status), 5);
	assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

static void signal_handlers_and_the_mask_are_left_alone(void **state)
{
	struct sigaction before[SIGSYS + 1];
	sigset_t mask;

	sigemptyset(&mask);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	for (int number = 1; number <= SIGSYS; number++)
		sigaction(number, NULL, &before[number]);
	run_and_exec_report_truly(*state);
	pthread_sigmask(SIG_SETMASK, NULL, &mask);
	for (int number = 1; number <= SIGSYS; number++) {
		struct sigaction after;

		sigaction(number, NULL, &after);
		assert_true(after.sa_handler == before[number].sa_handler);
		assert_false(sigismember(&mask, number));
	}
}

/* A SIGPIPE would end this whole program. */
static void broken_pipes_raise_no_sigpipe(void **state)
{
	struct fixture *f = *state;
	const size_t size = 4 << 20;
	char *unread = test_calloc(1, size);
	int broken[2];

	handle(SIGPIPE, SIG_DFL);
	assert_ok(f, vitro_command_set_input(f->command, unread, size, f->err));
	test_free(unread);
	run_script(f, "exec <&-; sleep 0.1");
	assert_int_equal(vitro_result_status(f->result), 0);

	assert_int_equal(pipe2(broken, O_CLOEXEC), 0);
	close(broken[0]);
	assert_ok(f, vitro_command_set_stream(f->command, VITRO_STDOUT, broken[1], f->err));
	run_script(f, "exec yes");
	assert_int_equal(vitro_result_signal(f->result), SIGPIPE);

	start_sandbox(f);
	assert_true(vitro_sandbox_pack(f->sandbox, "/etc/passwd", broken[1], f->err) < 0);
	close(broken[1]);
}

static void signalling_a_command_whose_sandbox_is_gone_raises_no_sigpipe(void **state)
{
	struct fixture *f = *state;

	handle(SIGPIPE, SIG_DFL);
	start_sandbox(f);
	spawn_script(f, "sleep 300");
	assert_ok(f, vitro_sandbox_remove(f->sandbox, f->err));
	wait_until_readable(vitro_process_end_fd(f->process));
	vitro_process_signal(f->process, SIGTERM);
	vitro_process_resize(f->process, 1, 1);
	if (vitro_process_wait(f->process, &f->result, f->err) == 0)
		assert_int_not_equal(vitro_result_status(f->result), 0);
	else
		assert_int_equal(vitro_error_code(f->err), VITRO_E_TRANSPORT);
}

static void descriptors_are_close_on_exec(void **state)
{
	struct fixture *f = *state;
	int flags_before[256];

	for (int fd = 0; fd < 256; fd++)
		flags_before[fd] = fcntl(fd, F_GETFD);
	spawn_script(f, "sleep 300");
	start_sandbox(f);
	for (int fd = 0; fd < 256; fd++)
		if (flags_before[fd] < 0)
			assert_int_not_equal(fcntl(fd, F_GETFD), 0);
}

static void nothing_is_printed_even_on_failure(void **state)
{
	struct fixture *f = *state;
	int printed = open("printed", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	int saved[] = { -1, dup(STDOUT_FILENO), dup(STDERR_FILENO) };
	int ran, failed;

	set_script(f, "echo out; echo err >&2; exec /nope");
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(printed, fd);
	ran = vitro_run(f->spec, f->command, &f->result, NULL);
	vitro_spec_set_user(f->spec, "nobody-of-that-name", NULL);
	failed = vitro_sandbox_start(f->spec, f->command, &f->sandbox, NULL);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		dup2(saved[fd], fd);
		close(saved[fd]);
	}
	assert_int_equal(ran, 0);
	assert_true(failed < 0);
	assert_int_equal(lseek(printed, 0, SEEK_END), 0);
	close(printed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(no_child_is_left_and_the_callers_own_is_not_reaped),
		TEST(signal_handlers_and_the_mask_are_left_alone),
		TEST(broken_pipes_raise_no_sigpipe),
		TEST(signalling_a_command_whose_sandbox_is_gone_raises_no_sigpipe),
		TEST(descriptors_are_close_on_exec),
		TEST(nothing_is_printed_even_on_failure),
		TEST(caller_may_have_closed_stdin),
		TEST(caller_may_reap_every_child),
		TEST(caller_may_ignore_sigchld),
		TEST(caller_may_be_interrupted_all_the_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
