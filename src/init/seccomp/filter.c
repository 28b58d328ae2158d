#include "init/seccomp/filter.h"

#include <string.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/missing.h"
#include "filter_programs.h"
#include "init/seccomp/watched_calls.h"

/* Each compiled filter begins by ending a process that calls by another ABI. */
#define ABI_STEPS 3
#define FIXED_STEPS_ROOM 48

struct program {
	struct sock_filter steps[ARRAY_SIZE(plain_filter) + ARRAY_SIZE(no_setuid_filter) +
				 CALL_STEPS_ROOM + FIXED_STEPS_ROOM];
	size_t count;
};

static void append(struct program *program, const struct sock_filter *steps, size_t count)
{
	memcpy(program->steps + program->count, steps, count * sizeof(*steps));
	program->count += count;
}

static void allow_no_aslr(struct program *program)
{
	const struct sock_filter steps[] = {
		STEP_LOAD(nr),
		STEP_IF(BPF_JEQ, SYS_personality, 0, 3),
		STEP_LOAD_ARGUMENT(0),
		STEP_IF(BPF_JEQ, ADDR_NO_RANDOMIZE, 0, 1),
		STEP_RETURN(SECCOMP_RET_ALLOW),
	};

	append(program, steps, ARRAY_SIZE(steps));
}

/* A second listener could let calls pass. The kernel bars one only while the first is open. */
static void refuse_listeners(struct program *program)
{
	const struct sock_filter steps[] = {
		STEP_LOAD(nr),
		STEP_IF(BPF_JEQ, SYS_seccomp, 0, 3),
		STEP_LOAD_ARGUMENT(1),
		STEP_IF(BPF_JSET, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, 1),
		STEP_RETURN(SECCOMP_RET_ERRNO | EBUSY),
	};

	append(program, steps, ARRAY_SIZE(steps));
}

/*
 * The limit on file locks says which command a process stems from, so only the supervisor may set
 * it. Linux ignores that limit, and a change seems to succeed, as programs such as su expect.
 */
static void keep_marks(struct program *program)
{
	const struct sock_filter steps[] = {
		STEP_LOAD(nr),
		STEP_IF(BPF_JEQ, SYS_setrlimit, 0, 2),
		STEP_LOAD_ARGUMENT(0),
		STEP_IF(BPF_JEQ, RLIMIT_LOCKS, 11, 13),
		STEP_IF(BPF_JEQ, SYS_prlimit64, 0, 12),
		STEP_LOAD_ARGUMENT(1),
		STEP_IF(BPF_JEQ, RLIMIT_LOCKS, 0, 10),
		/* Without a new limit, it only reads. */
		STEP_LOAD_ARGUMENT(2),
		STEP_IF(BPF_JEQ, 0, 0, 2),
		STEP_LOAD_HIGH_HALF(2),
		STEP_IF(BPF_JEQ, 0, 6, 0),
		/* A faked call cannot return the old limit. */
		STEP_LOAD_ARGUMENT(3),
		STEP_IF(BPF_JEQ, 0, 0, 3),
		STEP_LOAD_HIGH_HALF(3),
		STEP_IF(BPF_JEQ, 0, 0, 1),
		STEP_RETURN(SECCOMP_RET_ERRNO | 0),
		STEP_RETURN(SECCOMP_RET_ERRNO | EPERM),
	};

	append(program, steps, ARRAY_SIZE(steps));
}

static int load(struct program *program, unsigned long flags)
{
	const struct sock_fprog loaded = { (unsigned short)program->count, program->steps };

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &loaded);
}

static int load_with_listener(struct program *program)
{
	/*
	 * TSYNC_ESRCH is set only to fail on kernels that are too old to let a watched call
	 * continue.
	 */
	const unsigned long flags =
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
	const int listener = load(program, flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);

	return listener < 0 && errno == EINVAL ? load(program, flags) : listener;
}

int filter_load(const struct settings *settings, const struct filter_options *options)
{
	const struct sock_filter *compiled =
		settings->writes_to_host ? no_setuid_filter : plain_filter;
	const size_t size =
		settings->writes_to_host ? ARRAY_SIZE(no_setuid_filter) : ARRAY_SIZE(plain_filter);
	struct program program = { 0 };

	append(&program, compiled, ABI_STEPS);
	program.count += watched_calls_compile(options->notifies, program.steps + program.count);
	if (options->has_listener)
		refuse_listeners(&program);
	if (options->allows_no_aslr)
		allow_no_aslr(&program);
	append(&program, compiled + ABI_STEPS, size - ABI_STEPS);
	return options->has_listener ? load_with_listener(&program) : load(&program, 0);
}

/* The sandbox's filter still holds: of two filters, the kernel obeys the stricter. */
int filter_load_observer(unsigned notifies, const uint32_t password[2])
{
	const struct sock_filter exempt[] = {
		STEP_LOAD(nr),
		STEP_IF(BPF_JEQ, SYS_sendmsg, 0, 5),
		STEP_LOAD_ARGUMENT(3),
		STEP_IF(BPF_JEQ, password[0], 0, 3),
		STEP_LOAD_ARGUMENT(4),
		STEP_IF(BPF_JEQ, password[1], 0, 1),
		STEP_RETURN(SECCOMP_RET_ALLOW),
	};
	struct program program = { 0 };

	append(&program, exempt, ARRAY_SIZE(exempt));
	refuse_listeners(&program);
	keep_marks(&program);
	program.count += watched_calls_compile(notifies, program.steps + program.count);
	program.steps[program.count++] = STEP_RETURN(SECCOMP_RET_ALLOW);
	return load_with_listener(&program);
}
