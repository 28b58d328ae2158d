#include "init/seccomp/watched_calls.h"

#include <linux/falloc.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "init/seccomp/filter.h"
#include "proto/event.h"

#define NAMESPACES                                                                                 \
	(CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | \
	 CLONE_NEWCGROUP)
/* No DNS query is longer. */
#define SHORT_MESSAGE 512

#define CALL(call, what, where) .name = #call, .number = SYS_##call, .kind = (what), .path = (where)
#define ESCAPE(call, what, where) CALL(call, CALL_ESCAPE, where), .escape = (what)
#define ONLY(how, which, value) .test = (how), .argument = (which), .operand = (value)

/*
 * A signal can end a watched call with EINTR before the supervisor has taken it. So fork() and
 * exit() are not here, and stat() only on request: their callers do not expect that. Nor is
 * mkdir(): npm calls it more often than all of these together, and a directory shows by what is put
 * in it.
 */
static const struct watched_call calls[] = {
	{ ESCAPE(mount, ESCAPE_MOUNT, 1) },
	{ ESCAPE(umount2, ESCAPE_MOUNT, 0) },
	{ ESCAPE(pivot_root, ESCAPE_MOUNT, 0) },
	{ ESCAPE(chroot, ESCAPE_MOUNT, 0) },
	{ ESCAPE(fsopen, ESCAPE_MOUNT, 0) },
	{ ESCAPE(fspick, ESCAPE_MOUNT, 1) },
	{ ESCAPE(open_tree, ESCAPE_MOUNT, 1) },
	{ ESCAPE(move_mount, ESCAPE_MOUNT, 3) },
	{ ESCAPE(mount_setattr, ESCAPE_MOUNT, 1) },
	{ ESCAPE(setns, ESCAPE_NAMESPACE, NO_ARGUMENT) },
	{ ESCAPE(unshare, ESCAPE_NAMESPACE, NO_ARGUMENT),
	  ONLY(IF_ANY_BIT, 0, NAMESPACES | CLONE_NEWTIME) },
	{ ESCAPE(clone, ESCAPE_NAMESPACE, NO_ARGUMENT), ONLY(IF_ANY_BIT, 0, NAMESPACES) },
	{ ESCAPE(init_module, ESCAPE_MODULE, NO_ARGUMENT) },
	{ ESCAPE(finit_module, ESCAPE_MODULE, NO_ARGUMENT) },
	{ ESCAPE(delete_module, ESCAPE_MODULE, 0) },
	{ ESCAPE(kexec_load, ESCAPE_MODULE, NO_ARGUMENT) },
	{ ESCAPE(kexec_file_load, ESCAPE_MODULE, NO_ARGUMENT) },
	{ ESCAPE(bpf, ESCAPE_KERNEL, NO_ARGUMENT) },
	{ ESCAPE(reboot, ESCAPE_KERNEL, NO_ARGUMENT) },
	{ ESCAPE(swapon, ESCAPE_KERNEL, 0) },
	{ ESCAPE(open_by_handle_at, ESCAPE_KERNEL, NO_ARGUMENT) },
	{ ESCAPE(socket, ESCAPE_KERNEL, NO_ARGUMENT), ONLY(IF_EQUAL, 0, AF_VSOCK) },
#ifdef SYS_iopl
	{ ESCAPE(iopl, ESCAPE_KERNEL, NO_ARGUMENT) },
	{ ESCAPE(ioperm, ESCAPE_KERNEL, NO_ARGUMENT) },
#endif
	{ CALL(fallocate, CALL_FALLOCATE, NO_ARGUMENT), ONLY(IF_NO_BIT, 1, FALLOC_FL_PUNCH_HOLE) },
	{ CALL(fchmod, CALL_CHMOD, NO_ARGUMENT), ONLY(IF_ANY_BIT, 1, S_ISUID | S_ISGID) },
	{ CALL(fchmodat, CALL_CHMOD, 1), ONLY(IF_ANY_BIT, 2, S_ISUID | S_ISGID) },
	{ CALL(renameat, CALL_RENAME, 1) },
	{ CALL(renameat2, CALL_RENAME, 1) },
	{ CALL(setuid, CALL_SET_IDS, NO_ARGUMENT) },
	{ CALL(setgid, CALL_SET_IDS, NO_ARGUMENT) },
	{ CALL(setreuid, CALL_SET_IDS, NO_ARGUMENT) },
	{ CALL(setregid, CALL_SET_IDS, NO_ARGUMENT) },
	{ CALL(setresuid, CALL_SET_IDS, NO_ARGUMENT) },
	{ CALL(setresgid, CALL_SET_IDS, NO_ARGUMENT) },
	{ CALL(prctl, CALL_SET_IDS, NO_ARGUMENT), ONLY(IF_EQUAL, 0, PR_SET_DUMPABLE) },
	{ CALL(execve, CALL_EXEC, 0) },
	{ CALL(execveat, CALL_EXEC, 1) },
	{ CALL(connect, CALL_CONNECT, NO_ARGUMENT) },
	{ CALL(bind, CALL_BIND, NO_ARGUMENT) },
	{ CALL(listen, CALL_LISTEN, NO_ARGUMENT) },
	{ CALL(sendto, CALL_SENDTO, NO_ARGUMENT), ONLY(IF_ANY_BIT, 5, UINT32_MAX) },
	{ CALL(sendto, CALL_SENDTO, NO_ARGUMENT), ONLY(IF_BELOW, 2, SHORT_MESSAGE) },
	{ CALL(sendmsg, CALL_SENDMSG, NO_ARGUMENT) },
	{ CALL(sendmmsg, CALL_SENDMMSG, NO_ARGUMENT) },
	{ CALL(openat, CALL_OPEN, 1) },
	{ CALL(openat2, CALL_OPEN_HOW, 1) },
	{ CALL(newfstatat, CALL_STAT, 1) },
	{ CALL(statx, CALL_STAT, 1) },
	{ CALL(faccessat, CALL_STAT, 1) },
	{ CALL(faccessat2, CALL_STAT, 1) },
	{ CALL(fchmod, CALL_ANY_CHMOD, NO_ARGUMENT) },
	{ CALL(fchmodat, CALL_ANY_CHMOD, 1) },
	{ CALL(truncate, CALL_TRUNCATE, 0) },
	{ CALL(mknodat, CALL_MAKE, 1) },
	{ CALL(symlinkat, CALL_SYMLINK, 2) },
	{ CALL(linkat, CALL_LINK, 1) },
	{ CALL(unlinkat, CALL_DELETE, 1) },
	{ CALL(ptrace, CALL_PTRACE, NO_ARGUMENT) },
#ifdef SYS_open
	{ CALL(chmod, CALL_CHMOD, 0), ONLY(IF_ANY_BIT, 1, S_ISUID | S_ISGID) },
	{ CALL(rename, CALL_RENAME, 0) },
	{ CALL(open, CALL_OPEN, 0) },
	{ CALL(creat, CALL_CREATE, 0) },
	{ CALL(stat, CALL_STAT, 0) },
	{ CALL(lstat, CALL_STAT, 0) },
	{ CALL(access, CALL_STAT, 0) },
	{ CALL(chmod, CALL_ANY_CHMOD, 0) },
	{ CALL(mknod, CALL_MAKE, 0) },
	{ CALL(symlink, CALL_SYMLINK, 1) },
	{ CALL(link, CALL_LINK, 0) },
	{ CALL(unlink, CALL_DELETE, 0) },
	{ CALL(rmdir, CALL_DELETE, 0) },
#endif
};

const struct watched_call *watched_call_at(size_t index)
{
	return index < ARRAY_SIZE(calls) ? &calls[index] : NULL;
}

const struct watched_call *watched_call_find(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

size_t watched_calls_compile(unsigned kinds, struct sock_filter steps[CALL_STEPS_ROOM])
{
	static const uint16_t jumps[] = {
		[IF_ANY_BIT] = BPF_JSET,
		[IF_NO_BIT] = BPF_JSET,
		[IF_EQUAL] = BPF_JEQ,
		[IF_BELOW] = BPF_JGE,
	};
	struct sock_filter *at = steps;

	_Static_assert(4 * ARRAY_SIZE(calls) <= CALL_STEPS_ROOM, "few of the calls have a test");
	*at++ = STEP_LOAD(nr);
	for (const struct watched_call *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
		const bool is_inverted = call->test == IF_BELOW || call->test == IF_NO_BIT;

		if (!(kinds & KIND(call->kind)))
			continue;
		*at++ = STEP_IF(BPF_JEQ, call->number, 0, call->test == ALWAYS ? 1 : 4);
		if (call->test != ALWAYS) {
			*at++ = STEP_LOAD_ARGUMENT(call->argument);
			*at++ = STEP_IF(jumps[call->test], call->operand, is_inverted,
					!is_inverted);
		}
		*at++ = STEP_RETURN(SECCOMP_RET_USER_NOTIF);
		if (call->test != ALWAYS)
			*at++ = STEP_LOAD(nr);
	}
	return (size_t)(at - steps);
}
