#include "base/lease.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static struct flock range_of(enum lease_part part)
{
	return (struct flock){
		.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = part, .l_len = 1
	};
}

int lease_open(int dir)
{
	return openat(dir, LEASE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

int lease_take(int lease, enum lease_part part, bool wait)
{
	struct flock range = range_of(part);
	struct stat st;

	if (TEMP_FAILURE_RETRY(fcntl(lease, wait ? F_OFD_SETLKW : F_OFD_SETLK, &range)) < 0 ||
	    fstat(lease, &st) < 0)
		return -1;
	errno = ENOENT;
	return st.st_nlink > 0 ? 0 : -1;
}

bool lease_is_taken(int lease, enum lease_part part)
{
	struct flock range = range_of(part);

	return fcntl(lease, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}
