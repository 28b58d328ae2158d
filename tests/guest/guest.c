/* The workload of the behaviour tests, for what a shell cannot do. All that it uses is bounded. */
#include "guest.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STATUS_USAGE 2

long parse_number(const char *text, long most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < 0 || number > most) {
		fprintf(stderr, "guest: %s is not a number from 0 to %ld\n", text, most);
		exit(STATUS_USAGE);
	}
	return number;
}

int report_errno(const char *what)
{
	printf("%s %s\n", what, strerrorname_np(errno));
	return EXIT_FAILURE;
}

_Noreturn void idle(void)
{
	sleep(LONGEST_LIFE_SECONDS);
	_exit(EXIT_SUCCESS);
}

/* The arguments only make the process easy to find. */
static int guest_idle(char **args)
{
	(void)args;
	idle();
}

static int guest_print(char **args)
{
	for (; *args; args++)
		printf("[%s]\n", *args);
	return EXIT_SUCCESS;
}

static const struct subcommand {
	const char *name;
	int least_args;
	int (*run)(char **args);
	const char *synopsis;
} subcommands[] = {
	{ "alloc", 1, guest_alloc, "MIB [hold]" },
	{ "alloc-leaderless", 1, guest_alloc_leaderless, "MIB [hold]" },
	{ "alloc-vfork", 1, guest_alloc_vfork, "MIB" },
	{ "connect", 1, guest_connect, "LOOPBACK_PORT" },
	{ "connect-abstract", 1, guest_connect_abstract, "NAME" },
	{ "debug", 1, guest_debug, "PROGRAM [ARG...]" },
	{ "exec-from-thread", 1, guest_exec_from_thread, "ROUNDS" },
	{ "fallocate", 2, guest_fallocate, "FILE MIB [PIECES]" },
	{ "fallocate-modes", 2, guest_fallocate_modes, "FILE MIB" },
	{ "fill", 2, guest_fill, "DIRECTORY MIB [hold]" },
	{ "fill-unlinked", 2, guest_fill_unlinked, "DIRECTORY MIB [hold]" },
	{ "fork", 1, guest_fork, "CHILDREN [hold]" },
	{ "idle", 0, guest_idle, "[WORD...]" },
	{ "inodes", 1, guest_inodes, "DIRECTORY..." },
	{ "listen", 2, guest_listen, "ADDRESS PORT" },
	{ "listen-rudely", 2, guest_listen_rudely, "ADDRESS PORT" },
	{ "memfd", 1, guest_memfd, "GIB" },
	{ "print", 0, guest_print, "[WORD...]" },
	{ "rename", 2, guest_rename, "OLD NEW [exchange]" },
	{ "reserve", 2, guest_reserve, "FILE MIB [hold]" },
	{ "spin", 1, guest_spin, "CPU_MS" },
	{ "syscall", 1, guest_syscall, "NAME..." },
	{ "syscall-32", 0, guest_syscall_32, "" },
	{ "vfork", 0, guest_vfork, "" },
	{ "wait-undisturbed", 0, guest_wait_undisturbed, "" },
};

int main(int argc, char **argv)
{
	const size_t count = sizeof(subcommands) / sizeof(*subcommands);

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; i < count; i++) {
		const struct subcommand *subcommand = &subcommands[i];

		if (argc - 2 >= subcommand->least_args && strcmp(argv[1], subcommand->name) == 0)
			return subcommand->run(argv + 2);
	}
	for (size_t i = 0; i < count; i++)
		fprintf(stderr, "usage: guest %s %s\n", subcommands[i].name,
			subcommands[i].synopsis);
	return STATUS_USAGE;
}
