#include "secret_proxy/confine.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

#define MAX_HEAP (128U << 20)

#if defined(__x86_64__)
#define OWN_ARCH AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCH AUDIT_ARCH_AARCH64
#else
#error "the secret proxy has no seccomp filter for this architecture"
#endif

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ACCEPT BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
/* An error and not a kill, since libraries try optional files, such as /etc/localtime. */
#define REJECT BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define IF_EQUAL(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define ALLOW(call) IF_EQUAL(SYS_##call, 1), ACCEPT
#define DENY(call) IF_EQUAL(SYS_##call, 1), REJECT
#define ALLOW_WITHOUT_BITS(call, index, bits)       \
	IF_EQUAL(SYS_##call, 4), LOAD(args[index]), \
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1), REJECT, ACCEPT

static int load_filter(const struct sock_filter *rules, size_t count)
{
	const struct sock_fprog program = { (unsigned short)count, (struct sock_filter *)rules };

	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
}

int confine_proxy(void)
{
	static const struct sock_filter rules[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCH, 1, 0),
		REJECT,
		LOAD(nr),
		ALLOW(read),
		ALLOW(write),
		ALLOW(ppoll),
#ifdef SYS_poll
		ALLOW(poll),
#endif
		ALLOW(sendto),
		ALLOW(recvmsg),
		ALLOW(shutdown),
		ALLOW(close),
		ALLOW(brk),
		ALLOW(mremap),
		ALLOW(munmap),
		ALLOW(futex),
		ALLOW(getpid),
		ALLOW(getrandom),
		ALLOW(clock_gettime),
		ALLOW(gettimeofday),
		ALLOW(restart_syscall),
		ALLOW(seccomp),
		ALLOW(exit_group),
		ALLOW_WITHOUT_BITS(mmap, 2, PROT_EXEC),
		/* These are the flags of fork(). */
		ALLOW_WITHOUT_BITS(
			clone, 0, ~(unsigned)(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD)),
		REJECT,
	};
	struct rlimit memory;

	TRY(getrlimit(RLIMIT_DATA, &memory));
	memory.rlim_cur = memory.rlim_max = memory.rlim_cur < MAX_HEAP ? memory.rlim_cur : MAX_HEAP;
	TRY(setrlimit(RLIMIT_DATA, &memory));
	TRY(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return load_filter(rules, ARRAY_SIZE(rules));
}

int confine_connection(void)
{
	static const struct sock_filter rules[] = {
		LOAD(nr), DENY(clone), DENY(recvmsg), DENY(seccomp), ACCEPT,
	};

	return load_filter(rules, ARRAY_SIZE(rules));
}
