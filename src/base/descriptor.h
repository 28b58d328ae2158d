/* Creates, passes and closes file descriptors. Every descriptor created here is close-on-exec. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

#define MAX_PASSED_FDS 5

int make_pipe(int *reader, int *writer);
int make_socket_pair(int type, int *near, int *far);
int set_nonblocking(int fd);
bool is_null_device(const struct stat *st);
/* Raises the soft RLIMIT_NOFILE to the hard limit. A failure is ignored. */
void raise_descriptor_limit(void);

void close_fds(int *fds, size_t count);
/* Closes every descriptor not in `keep`, for use in a new child. Negative entries are ignored. */
int close_other_fds(const int *keep, size_t count);

/* Sends one message with up to MAX_PASSED_FDS descriptors. Never raises SIGPIPE. */
int send_with_fds(int socket, const void *bytes, size_t size, const int *fds, size_t count);
/* Returns the message's size, or 0 at end of file. Entries of `fds` that were not sent are -1. */
ssize_t receive_with_fds(int socket, void *bytes, size_t size, int fds[MAX_PASSED_FDS], int flags);

/* The /proc/self/fd path of a descriptor, for calls that accept only a path. */
struct fd_path {
	char text[32];
};

struct fd_path path_of_fd(int fd);

/* Returns an empty memfd that can be sealed and executed. */
int make_program_memfd(const char *name);
