#include "init/seccomp/filter.h"

#include <string.h>
#include <sys/personality.h>
#include <sys/syscall.h>

#include "filter_programs.h"
#include "init/supervisor/observe/syscalls.h"

/* Each compiled filter begins by ending a process that calls by another ABI. Changes follow. */
#define ABI_STEPS 3
#define ASLR_STEPS 5

static size_t allow_no_aslr(struct sock_filter steps[ASLR_STEPS])
{
	steps[0] = STEP_LOAD(nr);
	steps[1] = STEP_IF(BPF_JEQ, SYS_personality, 0, 3);
	steps[2] = STEP_LOAD_ARGUMENT(0);
	steps[3] = STEP_IF(BPF_JEQ, ADDR_NO_RANDOMIZE, 0, 1);
	steps[4] = STEP_RETURN(SECCOMP_RET_ALLOW);
	return ASLR_STEPS;
}

int filter_load(const struct settings *settings, unsigned changes, struct vitro_error *err)
{
	const struct sock_filter *compiled =
		settings->writes_to_host ? no_setuid_filter : plain_filter;
	const size_t size =
		settings->writes_to_host ? ARRAY_SIZE(no_setuid_filter) : ARRAY_SIZE(plain_filter);
	struct sock_filter steps[ARRAY_SIZE(plain_filter) + ARRAY_SIZE(no_setuid_filter) +
				 CALL_STEPS_ROOM + ASLR_STEPS];
	struct sock_fprog program = { .filter = steps };
	size_t count = ABI_STEPS;

	memcpy(steps, compiled, ABI_STEPS * sizeof(*steps));
	if (changes & FILTER_NOTIFY_ESCAPES)
		count += watched_calls_compile(CALL_ESCAPE, steps + count);
	if (changes & FILTER_ALLOWS_NO_ASLR)
		count += allow_no_aslr(steps + count);
	memcpy(steps + count, compiled + ABI_STEPS, (size - ABI_STEPS) * sizeof(*steps));
	program.len = (unsigned short)(count + size - ABI_STEPS);
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot load the seccomp filter");
	return 0;
}
