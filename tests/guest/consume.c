/* Uses a stated amount of memory, disk, processes or CPU time, and no more. */
#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB (1024L * 1024)
#define MOST_MIB 512
#define MOST_CHILDREN 512
#define MOST_CPU_MS 10000

/* With "hold", keeps what was taken: a watchdog only sees what is there when it looks. */
static int finish(const char *hold)
{
	puts("done");
	if (hold && strcmp(hold, "hold") == 0)
		idle();
	return EXIT_SUCCESS;
}

static bool take_memory(const char *mib)
{
	long size = parse_number(mib, MOST_MIB) * MIB;
	long page = sysconf(_SC_PAGESIZE);
	void *map = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);

	if (map == MAP_FAILED)
		return false;
	for (long offset = 0; offset < size; offset += page)
		((volatile char *)map)[offset] = 1;
	return true;
}

int guest_alloc(char **args)
{
	return take_memory(args[0]) ? finish(args[1]) : report_errno("mmap");
}

static void *outlive_leader(void *args)
{
	usleep(100 * 1000);
	exit(guest_alloc(args));
}

/* Once its main thread has gone, /proc shows a process as a zombie with no memory. */
int guest_alloc_leaderless(char **args)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, outlive_leader, args);
	if (errno)
		return report_errno("pthread_create");
	pthread_exit(NULL);
}

static int linger(void *unused)
{
	(void)unused;
	return usleep(500 * 1000);
}

/* As posix_spawn() does, but the child stays long enough for a watchdog to see both. */
int guest_alloc_vfork(char **args)
{
	_Alignas(16) char stack[16 * 1024];

	if (!take_memory(args[0]))
		return report_errno("mmap");
	if (clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) < 0)
		return report_errno("clone");
	return finish(NULL);
}

static bool write_one_mib(int fd)
{
	char block[64 * 1024];

	memset(block, 'x', sizeof(block));
	for (long left = MIB; left > 0;) {
		ssize_t written = write(fd, block, sizeof(block));

		if (written < 0)
			return false;
		left -= written;
	}
	return true;
}

/* One file a MiB, so that a limit on the size of a file does not stand in for the disk limit. */
static int fill(char **args, bool unlinked)
{
	long files = parse_number(args[1], MOST_MIB);

	for (long i = 0; i < files; i++) {
		char path[PATH_MAX];
		int fd;

		snprintf(path, sizeof(path), "%s/fill-%ld", args[0], i);
		fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
		if (fd < 0)
			return report_errno("open");
		if (unlinked && unlink(path) < 0)
			return report_errno("unlink");
		if (!write_one_mib(fd))
			return report_errno("write");
		if (!unlinked)
			close(fd);
	}
	return finish(args[2]);
}

int guest_fill(char **args)
{
	return fill(args, false);
}

int guest_fill_unlinked(char **args)
{
	return fill(args, true);
}

int guest_reserve(char **args)
{
	long size = parse_number(args[1], MOST_MIB) * MIB;
	int fd = open(args[0], O_RDWR | O_CREAT | O_CLOEXEC, 0644);

	if (fd < 0)
		return report_errno("open");
	errno = posix_fallocate(fd, 0, size);
	return errno ? report_errno("posix_fallocate") : finish(args[2]);
}

/* The children never fork, so their number is bounded whatever the limit does. */
int guest_fork(char **args)
{
	long wanted = parse_number(args[0], MOST_CHILDREN);
	pid_t children[MOST_CHILDREN];
	long made = 0;
	int status;

	for (; made < wanted; made++) {
		children[made] = fork();
		if (children[made] < 0)
			break;
		if (children[made] == 0)
			idle();
	}
	if (made == wanted) {
		status = finish(args[1]);
	} else {
		status = report_errno("fork");
		printf("children %ld\n", made);
		/* Stay at the limit long enough for a watchdog to see it. */
		sleep(1);
	}
	while (made-- > 0) {
		kill(children[made], SIGKILL);
		waitpid(children[made], NULL, 0);
	}
	return status;
}

int guest_spin(char **args)
{
	long ms = parse_number(args[0], MOST_CPU_MS);

	while (clock() / (CLOCKS_PER_SEC / 1000) < ms)
		continue;
	return finish(NULL);
}
