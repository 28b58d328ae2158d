#include "init/supervisor/notify/install_filter.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "init/seccomp/filter.h"
#include "init/seccomp/watched_calls.h"
#include "proto/event.h"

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

/* Returns those of `kinds` that need a listener in this sandbox. */
static unsigned needed(unsigned kinds, const struct settings *settings)
{
	if (!settings->redirects || !settings->is_in_container)
		kinds &= ~KIND(CALL_SET_IDS);
	return settings->writes_to_host ? kinds : kinds & ~KIND(CALL_CHMOD);
}

/* The spare's filter is loaded before its job is known, and only these commands can be traced. */
static unsigned tracer_kinds(const struct shared_page *shared_page)
{
	return shared_page && shared_page->wants_no_aslr ? KIND(CALL_PTRACE) : 0;
}

/* The compiled filter alone refuses whatever would need the supervisor's consent. */
static int load_without_listener(const struct settings *settings, unsigned notifies,
				 bool allows_no_aslr, struct vitro_error *err)
{
	const struct filter_options options = { .notifies = needed(notifies, settings),
						.allows_no_aslr = allows_no_aslr };

	if (filter_load(settings, &options) < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot load the seccomp filter");
	return 0;
}

/* sendmsg() may be watched, and nobody could answer it yet, so a password exempts it. */
static int send_listener(int socket, int listener, const uint32_t password[2],
			 struct vitro_error *err)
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
	if (syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL, password[0], password[1]) < 0)
		return error_from_errno(err, "cannot pass the seccomp listener to the supervisor");
	return 0;
}

/* Some runtimes, such as gVisor, accept the call but ignore the flag. */
static bool disable_aslr(struct shared_page *shared_page)
{
	shared_page->has_no_aslr = shared_page->wants_no_aslr &&
				   personality(ADDR_NO_RANDOMIZE) >= 0 &&
				   personality(UINT32_MAX) == ADDR_NO_RANDOMIZE;
	return shared_page->has_no_aslr;
}

int install_filter(struct shared_page *shared_page, const struct settings *settings, int socket,
		   struct vitro_error *err)
{
	const enum call_kind last = settings->redirects ? CALL_CONNECT : CALL_RENAME;
	const struct filter_options options = {
		.notifies = needed(KINDS_UP_TO(last) & ~KIND(CALL_ESCAPE), settings) |
			    tracer_kinds(shared_page),
		.has_listener = true,
		.allows_no_aslr = shared_page && disable_aslr(shared_page),
	};
	AUTO_CLOSE int listener = -1;

	/*
	 * A refusal would outrank the later filter's notification, so these calls notify here too.
	 */
	if (shared_page && shared_page->observe)
		return load_without_listener(settings, KINDS_UP_TO(CALL_CHMOD),
					     options.allows_no_aslr, err);
	listener = filter_load(settings, &options);
	if (listener < 0)
		return load_without_listener(settings, 0, options.allows_no_aslr, err);
	TRY(send_listener(socket, listener, (const uint32_t[2]){ 0 }, err));
	return 1;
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

static unsigned observed_kinds(enum observe what)
{
	if (what == OBSERVE_CHANGES)
		return KINDS_UP_TO(CALL_DELETE) & ~KIND(CALL_STAT);
	return KINDS_UP_TO(what == OBSERVE_PATHS ? CALL_CREATE : CALL_SENDMMSG);
}

int install_observer_filter(struct shared_page *shared_page, const struct settings *settings,
			    int socket, struct vitro_error *err)
{
	AUTO_CLOSE int listener = -1;
	uint32_t password[2];
	unsigned kinds;

	if (!shared_page || !shared_page->observe)
		return 0;
	kinds = observed_kinds(shared_page->observe);
	if (getrandom(password, sizeof(password), 0) == sizeof(password))
		listener = filter_load_observer(needed(kinds, settings) | tracer_kinds(shared_page),
						password);
	if (listener < 0) {
		shared_page->listener_errno = errno;
		/* What the first filter left to the listener then fails with the usual errno. */
		return load_without_listener(settings, 0, shared_page->has_no_aslr, err);
	}
	if (!getcwd(shared_page->workdir, sizeof(shared_page->workdir)))
		shared_page->workdir[0] = '\0';
	shared_page->has_listener = true;
	TRY(send_listener(socket, listener, password, err));
	close_fd(&listener);
	test_escape_calls();
	return 1;
}
