#include "init/supervisor/observe/install_filter.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "init/seccomp/filter.h"
#include "init/supervisor/observe/syscalls.h"
#include "proto/event.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

struct shared_page *shared_page_create(void)
{
	void *page = mmap(NULL, sizeof(struct shared_page), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return page == MAP_FAILED ? NULL : page;
}

void shared_page_free(struct shared_page *shared_page)
{
	if (shared_page)
		munmap(shared_page, sizeof(*shared_page));
}

unsigned observe_filter_prepare(struct shared_page *shared_page)
{
	if (!shared_page)
		return 0;
	/* Some runtimes, such as gVisor, accept the call but ignore the flag. */
	shared_page->has_no_aslr = shared_page->wants_no_aslr &&
				   personality(ADDR_NO_RANDOMIZE) >= 0 &&
				   personality(UINT32_MAX) == ADDR_NO_RANDOMIZE;
	return (shared_page->observe ? FILTER_NOTIFY_ESCAPES : 0) |
	       (shared_page->has_no_aslr ? FILTER_ALLOWS_NO_ASLR : 0);
}

/* The sandbox's filter still holds: of two filters, the kernel obeys the stricter. */
static int load_listener(uint32_t observe, const uint32_t password[2])
{
	const struct sock_filter first[] = {
		/*
		 * The listener is passed by sendmsg(), which is watched, so a password exempts that
		 * one call.
		 */
		STEP_LOAD(nr),
		STEP_IF(BPF_JEQ, SYS_sendmsg, 0, 5),
		STEP_LOAD_ARGUMENT(3),
		STEP_IF(BPF_JEQ, password[0], 0, 3),
		STEP_LOAD_ARGUMENT(4),
		STEP_IF(BPF_JEQ, password[1], 0, 1),
		STEP_RETURN(SECCOMP_RET_ALLOW),
		/* A second listener could let calls pass. The kernel bars one only while ours
		   lives. */
		STEP_LOAD(nr),
		STEP_IF(BPF_JEQ, SYS_seccomp, 0, 3),
		STEP_LOAD_ARGUMENT(1),
		STEP_IF(BPF_JSET, SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, 1),
		STEP_RETURN(SECCOMP_RET_ERRNO | EBUSY),
	};
	/*
	 * TSYNC_ESRCH is set only to fail on kernels that are too old to let a watched call
	 * continue.
	 */
	const unsigned long flags =
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
	struct sock_filter steps[ARRAY_SIZE(first) + CALL_STEPS_ROOM + 1];
	struct sock_fprog program = { ARRAY_SIZE(first), steps };
	long listener;

	memcpy(steps, first, sizeof(first));
	program.len += watched_calls_compile(observe >= OBSERVE_PATHS ? CALL_CREATE : CALL_SENDMMSG,
					     steps + program.len);
	steps[program.len++] = STEP_RETURN(SECCOMP_RET_ALLOW);
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			   flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	return (int)listener;
}

static int send_listener(int channel, int listener, const uint32_t password[2])
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(listener))];
	} cmsg = { .header = { .cmsg_len = CMSG_LEN(sizeof(listener)),
			       .cmsg_level = SOL_SOCKET,
			       .cmsg_type = SCM_RIGHTS } };
	struct iovec byte = { "", 1 };
	const struct msghdr message = { .msg_iov = &byte,
					.msg_iovlen = 1,
					.msg_control = &cmsg,
					.msg_controllen = sizeof(cmsg) };

	memcpy(CMSG_DATA(&cmsg.header), &listener, sizeof(listener));
	return (int)syscall(SYS_sendmsg, channel, &message, MSG_NOSIGNAL, password[0], password[1]);
}

/*
 * An engine's own filter may refuse a call before it can notify, so each is tried. None is carried
 * out. A child does it, since such a filter may also kill.
 */
static void test_escape_calls(void)
{
	pid_t pid = fork();

	if (pid > 0)
		waitpid(pid, NULL, 0);
	if (pid != 0)
		return;
	for (size_t i = 0; watched_call_at(i)->kind == CALL_ESCAPE; i++)
		syscall(watched_call_at(i)->number, (long)watched_call_at(i)->operand, 0L, 0L, 0L,
			0L, 0L);
	_exit(EXIT_SUCCESS);
}

int observe_filter_install(struct shared_page *shared_page, const struct settings *settings,
			   int channel, struct vitro_error *err)
{
	AUTO_CLOSE int listener = -1;
	uint32_t password[2];

	if (!shared_page || !shared_page->observe)
		return 0;
	if (getrandom(password, sizeof(password), 0) == sizeof(password))
		listener = load_listener(shared_page->observe, password);
	if (listener < 0) {
		shared_page->listener_errno = errno;
		/* Load the plain filter, so that escape attempts fail with the usual errno. */
		return filter_load(settings, shared_page->has_no_aslr ? FILTER_ALLOWS_NO_ASLR : 0,
				   err);
	}
	if (!getcwd(shared_page->workdir, sizeof(shared_page->workdir)))
		shared_page->workdir[0] = '\0';
	shared_page->sends_listener = true;
	if (send_listener(channel, listener, password) < 0)
		return error_from_errno(err, "cannot pass the seccomp listener to the supervisor");
	close_fd(&listener);
	test_escape_calls();
	return 0;
}
