/*
 * Makes system calls and prints how each ended. The arguments are invalid, or affect only the
 * caller, so that a call which a filter lets through does no harm and gives another errno.
 */
#include "guest.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct call {
	const char *name;
	long number;
	long args[3];
} calls[] = {
	{ "add_key", SYS_add_key, { 0 } },
	{ "bpf", SYS_bpf, { -1 } },
	/* The kernel refuses CLONE_FS together with a new user namespace. */
	{ "clone_newuser", SYS_clone, { CLONE_NEWUSER | CLONE_FS } },
	{ "clone3", SYS_clone3, { 0 } },
	{ "delete_module", SYS_delete_module, { 0 } },
	{ "finit_module", SYS_finit_module, { -1 } },
	{ "getpid", SYS_getpid, { 0 } },
	{ "io_uring_setup", SYS_io_uring_setup, { 0 } },
	{ "keyctl", SYS_keyctl, { -1 } },
	{ "mount", SYS_mount, { 0 } },
	/* cachestat, of Linux 6.5. */
	{ "newer", 451, { -1 } },
	{ "no_aslr", SYS_personality, { ADDR_NO_RANDOMIZE } },
	{ "open_by_handle_at", SYS_open_by_handle_at, { -1 } },
	{ "openat2", SYS_openat2, { -1 } },
	{ "perf_event_open", SYS_perf_event_open, { 0 } },
	/* The first stops nothing, and the address in the second is not mapped. */
	{ "ptrace_init", SYS_ptrace, { PTRACE_SEIZE, 1 } },
	{ "prlimit_init", SYS_prlimit64, { 1, RLIMIT_NOFILE, 1 } },
	{ "request_key", SYS_request_key, { 0 } },
	{ "setns", SYS_setns, { -1 } },
	{ "socket_alg", SYS_socket, { AF_ALG, -1 } },
	{ "socket_packet", SYS_socket, { AF_PACKET, -1 } },
	{ "socket_vsock", SYS_socket, { AF_VSOCK, -1 } },
	{ "umount2", SYS_umount2, { 0, -1 } },
	{ "unshare_newuser", SYS_unshare, { CLONE_NEWUSER } },
	{ "userfaultfd", SYS_userfaultfd, { -1 } },
};

static const struct call *find_call(const char *name)
{
	for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
		if (strcmp(calls[i].name, name) == 0)
			return &calls[i];
	return NULL;
}

/* getpid, as a 32-bit program calls it. Only x86-64 lets a 64-bit one do that. */
int guest_syscall_32(char **args)
{
	long number = 20;

	(void)args;
#ifdef __x86_64__
	__asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11");
#endif
	return number > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int guest_syscall(char **args)
{
	for (; *args; args++) {
		const struct call *call = find_call(*args);

		if (!call) {
			fprintf(stderr, "guest: no call is named %s\n", *args);
			return EXIT_FAILURE;
		}
		if (syscall(call->number, call->args[0], call->args[1], call->args[2], 0L, 0L) < 0)
			report_errno(call->name);
		else
			printf("%s OK\n", call->name);
	}
	return EXIT_SUCCESS;
}
