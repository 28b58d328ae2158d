/*
 * The system calls that a workload may make. This runs at build time, and prints the compiled
 * filters as C. A call that is not listed fails with EPERM, or with ENOSYS if it is newer than the
 * list, so that a C library falls back on an older one. A call of another architecture, such as
 * i386, ends the process. x32 shares x86-64's, but its numbers are above the list: it gets ENOSYS.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* futex_waitv, on every architecture. */
#define NEWEST_CALL 449

/* A name that an architecture lacks is passed over. */
static const char always[] =
	/* files */
	"access chdir chown close close_range copy_file_range dup dup2 dup3 faccessat faccessat2 "
	"fadvise64 fchdir fchown fchownat fcntl fdatasync flock fstat fstatfs fsync ftruncate getcwd "
	"getdents getdents64 ioctl lchown link linkat lseek lstat memfd_create mkdir mkdirat "
	"newfstatat pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead "
	"readlink readlinkat readv rename renameat renameat2 rmdir sendfile splice stat statfs statx "
	"symlink symlinkat sync sync_file_range syncfs tee truncate umask unlink unlinkat utime "
	"utimensat utimes futimesat vmsplice write writev "
	"fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr "
	"lremovexattr lsetxattr removexattr setxattr "
	/* waiting */
	"epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
	"futex futex_waitv inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel "
	"io_destroy io_getevents io_pgetevents io_setup io_submit poll ppoll pselect6 select "
	/* memory */
	"brk madvise membarrier mincore mlock mlock2 mlockall mmap mprotect mremap msync munlock "
	"munlockall munmap remap_file_pages "
	/* processes */
	"arch_prctl execve execveat exit exit_group fork get_robust_list getpgid getpgrp getpid "
	"getppid getrlimit getrusage getsid gettid pidfd_open prctl process_vm_readv "
	"process_vm_writev ptrace restart_syscall rseq seccomp set_robust_list set_tid_address setpgid "
	"setrlimit setsid vfork wait4 waitid get_thread_area set_thread_area "
	"landlock_add_rule landlock_create_ruleset landlock_restrict_self "
	/* scheduling */
	"getcpu getpriority ioprio_get ioprio_set sched_get_priority_max sched_get_priority_min "
	"sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval "
	"sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield setpriority "
	/* identity */
	"capget capset getegid geteuid getgid getgroups getresgid getresuid getuid setfsgid setfsuid "
	"setgid setgroups setregid setresgid setresuid setreuid setuid "
	/* signals */
	"kill pause pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo "
	"rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack signalfd signalfd4 "
	"tgkill tkill "
	/* time */
	"adjtimex alarm clock_adjtime clock_getres clock_gettime clock_nanosleep getitimer "
	"gettimeofday nanosleep setitimer time timer_create timer_delete timer_getoverrun "
	"timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times "
	/* sockets */
	"accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg "
	"recvmsg sendmmsg sendmsg sendto setsockopt shutdown "
	/* System V and POSIX IPC */
	"mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv "
	"msgsnd semctl semget semop semtimedop shmat shmctl shmdt shmget "
	/* the machine */
	"getrandom sysinfo uname";

/* The calls that take a file's mode: which argument that is, and which has the flags of open(). */
static const struct {
	const char *name;
	unsigned mode;
	unsigned flags;
} mode_setters[] = {
	{ "chmod", 1, 0 }, { "fchmod", 1, 0 },	{ "fchmodat", 2, 0 }, { "creat", 1, 0 },
	{ "mknod", 1, 0 }, { "mknodat", 2, 0 }, { "open", 2, 1 },     { "openat", 3, 2 },
};

/* The halves of an argument. Both architectures are little-endian. */
#define LOW(index) (offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index))
#define HIGH(index) (LOW(index) + sizeof(uint32_t))

/*
 * Answers that come before all other rules, which libseccomp cannot order. The first match counts.
 */
static const struct exception {
	const char *name;
	uint32_t action;
	struct {
		uint32_t offset; /* 0 ends the list */
		uint32_t value;
	} equal[4];
} exceptions[] = {
	/* sudo and PAM accept a kernel without auditing, but not one that refuses their records. */
	{ "socket",
	  SECCOMP_RET_ERRNO | EPROTONOSUPPORT,
	  { { LOW(0), AF_NETLINK }, { LOW(2), NETLINK_AUDIT } } },
	/*
	 * At any core limit but 1, the kernel pipes dumps to the host's handler. sudo and ssh-agent
	 * set 0, and some such programs stop if they cannot, so a change succeeds and has no
	 * effect.
	 */
	{ "setrlimit", SECCOMP_RET_ERRNO | 0, { { LOW(0), RLIMIT_CORE } } },
	{ "prlimit64", SECCOMP_RET_ERRNO | 0, { { LOW(1), RLIMIT_CORE }, { LOW(3), 0 } } },
	/* The old limit can be read, but not in the same call as a change. */
	{ "prlimit64",
	  SECCOMP_RET_ALLOW,
	  { { LOW(1), RLIMIT_CORE }, { LOW(2), 0 }, { HIGH(2), 0 } } },
	{ "prlimit64", SECCOMP_RET_ERRNO | EPERM, { { LOW(1), RLIMIT_CORE } } },
};

struct rules {
	scmp_filter_ctx filter;
	uint32_t arch;
	/* Where a run of calls that are always allowed starts, and where it has ended, by turns. */
	unsigned edges[NEWEST_CALL + 2];
	unsigned edge_count;
};

static void check(int status, const char *what)
{
	if (status >= 0)
		return;
	fprintf(stderr, "allowed_syscalls: %s: %s\n", what, strerror(-status));
	exit(EXIT_FAILURE);
}

static void add(const struct rules *rules, uint32_t action, const char *name,
		const struct scmp_arg_cmp *condition)
{
	int number = seccomp_syscall_resolve_name(name);

	check(number == __NR_SCMP_ERROR ? -ENOSYS : 0, name);
	if (seccomp_syscall_resolve_name_arch(rules->arch, name) >= 0)
		check(seccomp_rule_add_array(rules->filter, action, number, condition != NULL,
					     condition),
		      name);
}

static void add_if(const struct rules *rules, uint32_t action, const char *name, unsigned argument,
		   uint64_t mask, uint64_t value)
{
	const struct scmp_arg_cmp condition = { argument, SCMP_CMP_MASKED_EQ, mask, value };

	add(rules, action, name, &condition);
}

static void allow_if(const struct rules *rules, const char *name, unsigned argument, uint64_t mask,
		     uint64_t value)
{
	add_if(rules, SCMP_ACT_ALLOW, name, argument, mask, value);
}

static void add_narrow_rules(const struct rules *rules)
{
	static const unsigned families[] = { AF_UNIX, AF_INET, AF_INET6, AF_NETLINK };
	const uint64_t namespaces = CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
				    CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWCGROUP;

	allow_if(rules, "clone", 0, namespaces, 0);
	/* clone3() passes its flags in memory, where a filter cannot see them. */
	add(rules, SCMP_ACT_ERRNO(ENOSYS), "clone3", NULL);
	/* Others, such as vsock, reach past a network namespace. */
	for (size_t i = 0; i < sizeof(families) / sizeof(*families); i++)
		allow_if(rules, "socket", 0, UINT32_MAX, families[i]);
	allow_if(rules, "socketpair", 0, UINT32_MAX, AF_UNIX);
	/* Allow the query, and Linux with a 32-bit or an old uname. ASLR stays on. */
	allow_if(rules, "personality", 0, UINT32_MAX, UINT32_MAX);
	allow_if(rules, "personality", 0, UINT32_MAX & ~UINT32_C(0x20008), 0);
	/*
	 * Allow it only on the process itself or for reading: root inside could otherwise starve
	 * the supervisor.
	 */
	allow_if(rules, "prlimit64", 0, UINT32_MAX, 0);
	allow_if(rules, "prlimit64", 2, UINT64_MAX, 0);
	/*
	 * fallocate() can fill a disk between two watchdog polls, so it needs the supervisor's
	 * consent. This is the answer where there is no listener. Punching holes is harmless.
	 */
	allow_if(rules, "fallocate", 1, FALLOC_FL_PUNCH_HOLE, FALLOC_FL_PUNCH_HOLE);
	add_if(rules, SCMP_ACT_ERRNO(EOPNOTSUPP), "fallocate", 1, FALLOC_FL_PUNCH_HOLE, 0);
}

static void add_mode_rules(const struct rules *rules, bool no_setuid)
{
	/* O_TMPFILE's own bit, which is the same on both architectures. */
	const uint64_t creating = O_CREAT | 020000000;

	for (size_t i = 0; i < sizeof(mode_setters) / sizeof(*mode_setters); i++) {
		const char *name = mode_setters[i].name;

		if (!no_setuid) {
			add(rules, SCMP_ACT_ALLOW, name, NULL);
			continue;
		}
		allow_if(rules, name, mode_setters[i].mode, S_ISUID | S_ISGID, 0);
		if (mode_setters[i].flags)
			allow_if(rules, name, mode_setters[i].flags, creating, 0);
	}
	add(rules, no_setuid ? SCMP_ACT_ERRNO(ENOSYS) : SCMP_ACT_ALLOW, "openat2", NULL);
}

static void print_instruction(struct sock_filter step)
{
	printf("\t{ 0x%02x, %u, %u, 0x%08x },\n", step.code, step.jt, step.jf, step.k);
}

/* The call's number is loaded before these steps, and again after them. */
static void print_exception(const struct rules *rules, const struct exception *exception)
{
	const int number = seccomp_syscall_resolve_name_arch(rules->arch, exception->name);
	unsigned left = 0;

	check(number < 0 ? -ENOSYS : 0, exception->name);
	while (exception->equal[left].offset)
		left++;
	print_instruction(
		(struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 2 * left + 2));
	for (unsigned i = 0; left-- > 0; i++) {
		print_instruction((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
							       exception->equal[i].offset));
		print_instruction((struct sock_filter)BPF_JUMP(
			BPF_JMP | BPF_JEQ | BPF_K, exception->equal[i].value, 0, 2 * left + 1));
	}
	print_instruction((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, exception->action));
	print_instruction((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
						       offsetof(struct seccomp_data, nr)));
}

/*
 * A binary search among `count` edges from `first`, with `left` steps of the whole search to come
 * after this one. Those are followed by the step that allows, and then by all else.
 */
static void print_search(const struct rules *rules, unsigned first, unsigned count,
			 unsigned left) // NOLINT(misc-no-recursion)
{
	const unsigned below = count / 2;
	const unsigned above = count - below - 1;
	const unsigned middle = first + below;
	const bool starts_run = middle % 2 == 0;
	const unsigned if_above = above > 0 ? below : left + !starts_run;
	const unsigned if_below = below > 0 ? 0 : left + starts_run;

	check(left < UINT8_MAX ? 0 : -E2BIG, "search");
	print_instruction((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K,
						       rules->edges[middle], if_above, if_below));
	if (below > 0)
		print_search(rules, first, below, left - 1);
	if (above > 0)
		print_search(rules, middle + 1, above, left - 1 - below);
}

/*
 * libseccomp has no rule for a range of calls, and takes a step for each. Loading a filter costs
 * by its length, so the plain ones are found by a search in front of what libseccomp makes.
 */
static void print_preamble(const struct rules *rules)
{
	const struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, rules->arch, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, NEWEST_CALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
	};

	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++)
		print_instruction(steps[i]);
	for (size_t i = 0; i < sizeof(exceptions) / sizeof(*exceptions); i++)
		print_exception(rules, &exceptions[i]);
	print_search(rules, 0, rules->edge_count, rules->edge_count - 1);
	print_instruction((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
}

static void print_program(const struct rules *rules, const char *name)
{
	int file = memfd_create("filter", MFD_CLOEXEC);
	struct sock_filter step;

	check(file < 0 ? -errno : seccomp_export_bpf(rules->filter, file), "export");
	printf("static const struct sock_filter %s[] = {\n", name);
	print_preamble(rules);
	for (off_t at = 0; pread(file, &step, sizeof(step), at) == sizeof(step); at += sizeof(step))
		print_instruction(step);
	printf("};\n");
	close(file);
}

/* libseccomp before 2.5.4 lacks some of these names. Every architecture has the same numbers. */
static int call_number(uint32_t arch, const char *name)
{
	static const struct {
		const char *name;
		int number;
	} recent[] = {
		{ "epoll_pwait2", 441 },      { "landlock_create_ruleset", 444 },
		{ "landlock_add_rule", 445 }, { "landlock_restrict_self", 446 },
		{ "futex_waitv", 449 },
	};

	for (size_t i = 0; i < sizeof(recent) / sizeof(*recent); i++)
		if (strcmp(name, recent[i].name) == 0)
			return recent[i].number;
	return seccomp_syscall_resolve_name_arch(arch, name);
}

static void find_edges(struct rules *rules)
{
	bool is_allowed[NEWEST_CALL + 2] = { false };
	char names[sizeof(always)];

	memcpy(names, always, sizeof(always));
	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, " ");
		int number = call_number(rules->arch, name);

		check(number == __NR_SCMP_ERROR || number > NEWEST_CALL ? -ENOSYS : 0, name);
		if (number >= 0)
			is_allowed[number] = true;
	}
	for (unsigned number = 0; number <= NEWEST_CALL + 1; number++)
		if (is_allowed[number] != (rules->edge_count % 2 == 1))
			rules->edges[rules->edge_count++] = number;
}

static void compile(uint32_t arch, bool no_setuid, const char *name)
{
	struct rules rules = { .filter = seccomp_init(SCMP_ACT_ERRNO(EPERM)), .arch = arch };

	check(rules.filter && arch ? 0 : -EINVAL, "architecture");
	if (arch != seccomp_arch_native()) {
		check(seccomp_arch_add(rules.filter, arch), "architecture");
		check(seccomp_arch_remove(rules.filter, SCMP_ARCH_NATIVE), "architecture");
	}
	check(seccomp_attr_set(rules.filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS),
	      "ABI");
	check(seccomp_attr_set(rules.filter, SCMP_FLTATR_CTL_OPTIMIZE, 2), "binary tree");
	find_edges(&rules);
	add_narrow_rules(&rules);
	add_mode_rules(&rules, no_setuid);
	print_program(&rules, name);
	seccomp_release(rules.filter);
}

int main(int argc, char **argv)
{
	uint32_t arch = argc == 2 ? seccomp_arch_resolve_name(argv[1]) : 0;

	compile(arch, false, "plain_filter");
	compile(arch, true, "no_setuid_filter");
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
