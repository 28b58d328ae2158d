#include "fs/transfer/attributes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static int unless_unsupported(int status)
{
	if (status == 0)
		return 0;
	return errno == EINVAL || errno == EPERM || errno == EOVERFLOW || errno == EOPNOTSUPP ? 1
											      : -1;
}

int set_owner(int fd, const char *name, uid_t uid, gid_t gid)
{
	if (uid == SAME_OWNER && gid == SAME_OWNER)
		return 0;
	return unless_unsupported(
		fchownat(fd, name, uid, gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
}

int set_mtime(int fd, const char *name, struct timespec mtime)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, mtime };

	TRY(unless_unsupported(*name ? utimensat(fd, name, times, AT_SYMLINK_NOFOLLOW)
				     : futimens(fd, times)));
	return 0;
}

int set_attributes(int fd, const struct attributes *attributes)
{
	/* The owner comes first, since a change of owner clears the setuid and setgid bits. */
	int refused = set_owner(fd, "", attributes->uid, attributes->gid);
	mode_t mode = attributes->mode;

	TRY(refused);
	if (refused || attributes->uid == SAME_OWNER || attributes->gid == SAME_OWNER)
		mode &= ~(mode_t)(S_ISUID | S_ISGID);
	TRY(unless_unsupported(fchmod(fd, mode)));
	return set_mtime(fd, "", attributes->mtime);
}
