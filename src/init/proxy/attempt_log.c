#include "init/proxy/attempt_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "proto/launch.h"

#define ENTRY_SIZE ((off_t)sizeof(struct attempt))

struct attempt attempt_of(const char *protocol, const struct endpoint *target)
{
	struct attempt attempt = { .port = { target->port >> 8, target->port & 0xff } };

	snprintf(attempt.protocol, sizeof(attempt.protocol), "%s", protocol);
	snprintf(attempt.host, sizeof(attempt.host), "%s", target->host);
	return attempt;
}

static int open_log(int flags)
{
	return openat(FD_STATE, ATTEMPTS_FILE, O_WRONLY | O_CLOEXEC | flags, 0600);
}

int attempt_log_create(void)
{
	AUTO_CLOSE int log = open_log(O_CREAT | O_TRUNC);

	return log < 0 ? -1 : 0;
}

off_t attempt_log_add(const struct attempt *attempt)
{
	AUTO_CLOSE int log = open_log(0);
	off_t offset;

	if (log < 0 || TEMP_FAILURE_RETRY(flock(log, LOCK_EX)) < 0 ||
	    (offset = lseek(log, 0, SEEK_END)) < 0)
		return -1;
	/* On a full disk a hole takes the entry's place, so that it counts and others stay aligned.
	 */
	if (pwrite(log, attempt, sizeof(*attempt), offset) != ENTRY_SIZE) {
		if (ftruncate(log, offset) == 0)
			TRY(ftruncate(log, offset + ENTRY_SIZE));
		return -1;
	}
	if (offset / ENTRY_SIZE % ATTEMPTS_KEPT == 0 && offset > ENTRY_SIZE * 2 * ATTEMPTS_KEPT)
		fallocate(log, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
			  offset - ENTRY_SIZE * 2 * ATTEMPTS_KEPT);
	return offset;
}

int attempt_log_correct(off_t offset, const struct attempt *attempt)
{
	AUTO_CLOSE int log = open_log(0);

	return log >= 0 && pwrite(log, attempt, sizeof(*attempt), offset) == ENTRY_SIZE ? 0 : -1;
}
