#include "image/host_mark.h"

#include <string.h>

#include "base/cleanup.h"
#include "host/home.h"

#define MARK_PART "builds"
#define MARK_LINK "host-mark"

/* A symbolic link is created atomically and only once, however many callers race. */
int host_mark_get(char mark[ID_DIGITS + 1], struct vitro_error *err)
{
	AUTO_CLOSE int dir = home_open(MARK_PART, err);

	TRY(dir);
	if (random_id(mark) < 0 || (symlinkat(mark, dir, MARK_LINK) < 0 && errno != EEXIST) ||
	    readlinkat(dir, MARK_LINK, mark, ID_DIGITS) != ID_DIGITS)
		return error_from_errno(err, "cannot read %s/%s in VITRO_HOME", MARK_PART,
					MARK_LINK);
	return 0;
}

int host_mark_check(const char *mark, const char *image, struct vitro_error *err)
{
	char own[ID_DIGITS + 1];

	TRY(host_mark_get(own, err));
	if (strcmp(mark, own) == 0)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "the image %s was built on host, on another machine or with "
				   "another VITRO_HOME",
				   image),
			 err, "build it again here");
}

int host_mark_is_own_commit(const struct image *image, struct vitro_error *err)
{
	char own[ID_DIGITS + 1];

	if (!image->host_mark || !image->committed_from)
		return 0;
	TRY(host_mark_get(own, err));
	return strcmp(image->host_mark, own) == 0;
}
