#include "base/descriptor.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/missing.h"

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(MAX_PASSED_FDS * sizeof(int))];
};

int make_pipe(int *reader, int *writer)
{
	int ends[2];

	TRY(pipe2(ends, O_CLOEXEC));
	*reader = ends[0];
	*writer = ends[1];
	return 0;
}

int make_socket_pair(int type, int *near, int *far)
{
	int ends[2];

	TRY(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends));
	*near = ends[0];
	*far = ends[1];
	return 0;
}

int set_nonblocking(int fd)
{
	return fcntl(fd, F_SETFL, O_NONBLOCK);
}

bool is_null_device(const struct stat *st)
{
	return S_ISCHR(st->st_mode) && st->st_rdev == makedev(1, 3);
}

void raise_descriptor_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

void close_fds(int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		close_fd(&fds[i]);
}

int close_other_fds(const int *keep, size_t count)
{
	for (int from = 0;;) {
		int next = INT_MAX;

		for (size_t i = 0; i < count; i++)
			if (keep[i] >= from && keep[i] < next)
				next = keep[i];
		if (next > from)
			TRY(close_range((unsigned)from, (unsigned)next - 1, 0));
		if (next == INT_MAX)
			return 0;
		from = next + 1;
	}
}

int send_with_fds(int socket, const void *bytes, size_t size, const int *fds, size_t count)
{
	struct iovec part = { .iov_base = (void *)bytes, .iov_len = size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };
	union rights rights;

	if (count > 0) {
		memset(&rights, 0, sizeof(rights));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(count * sizeof(int));
		memcpy(CMSG_DATA(&rights.header), fds, count * sizeof(int));
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(count * sizeof(int));
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) < 0 ? -1 : 0;
}

ssize_t receive_with_fds(int socket, void *bytes, size_t size, int fds[MAX_PASSED_FDS], int flags)
{
	struct iovec part = { .iov_base = bytes, .iov_len = size };
	union rights rights;
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
	const struct cmsghdr *header = got < 0 ? NULL : CMSG_FIRSTHDR(&message);

	for (size_t i = 0; i < MAX_PASSED_FDS; i++)
		fds[i] = -1;
	if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
	if (got >= 0 && (message.msg_flags & MSG_CTRUNC)) {
		close_fds(fds, MAX_PASSED_FDS);
		errno = EMFILE;
		return -1;
	}
	return got;
}

struct fd_path path_of_fd(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

int make_program_memfd(const char *name)
{
	const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	const int file = memfd_create(name, flags | MFD_EXEC);

	return file < 0 && errno == EINVAL ? memfd_create(name, flags) : file;
}
