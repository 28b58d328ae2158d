#include "engine/docker/tool_source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fnv.h"
#include "base/io.h"
#include "fs/path.h"
#include "host/home.h"

/* Makes an empty file or directory at `path`, whichever `model` is, and its parents. */
static int make_like(const char *model, char *path)
{
	struct stat st;

	if (access(path, F_OK) == 0)
		return 0;
	TRY(stat(model, &st));
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	if (S_ISDIR(st.st_mode))
		return mkdir(path, 0755) < 0 && errno != EEXIST ? -1 : 0;
	return mknod(path, S_IFREG | 0644, 0) < 0 && errno != EEXIST ? -1 : 0;
}

/* Gives the substitute the mount points in `tool`. Returns whether the installation has them too.
 */
static int fill_substitute(const struct sandbox_config *config, const struct share *tool,
			   const char *substitute)
{
	AUTO_FREE char *real = realpath(tool->source, NULL);
	bool is_whole = real && strcmp(real, tool->source) == 0;

	for (size_t i = 0; i < config->share_count; i++) {
		const struct share *share = &config->shares[i];
		AUTO_FREE char *empty = NULL, *installed = NULL;

		if (!path_is_within(share->target, tool->target))
			continue;
		empty = format_text("%s%s", substitute, share->target + strlen(tool->target));
		installed = format_text("%s%s", tool->source, share->target + strlen(tool->target));
		TRY(empty && installed ? make_like(share->source, empty) : -1);
		is_whole &= access(installed, F_OK) == 0;
	}
	return is_whole;
}

static int point_link(const char *link, const char *target)
{
	AUTO_FREE char *next = format_text("%s.%d", link, gettid());

	if (!next)
		return -1;
	unlink(next);
	TRY(symlink(target, next));
	return rename(next, link);
}

int tool_source_link(const struct sandbox_config *config, const struct share *tool, char **link,
		     struct vitro_error *err)
{
	uint64_t digest = digest_add(DIGEST_START, tool->source, strlen(tool->source) + 1);
	AUTO_FREE char *home = NULL, *substitute = NULL;
	AUTO_CLOSE int dir = -1;
	int is_whole;

	/* A sum, because the order of the mounts may differ from one run to the next. */
	for (size_t i = 0; i < config->share_count; i++) {
		const char *target = config->shares[i].target;

		if (path_is_within(target, tool->target))
			digest += digest_add(DIGEST_START, target, strlen(target));
	}
	TRY(dir = home_open(TOOLS_PART, err));
	if (!(home = realpath(path_of_fd(dir).text, NULL)) ||
	    !(*link = format_text("%s/%016" PRIx64 ".source", home, digest)) ||
	    !(substitute = format_text("%s.empty", *link)) ||
	    (is_whole = fill_substitute(config, tool, substitute)) < 0 ||
	    point_link(*link, is_whole ? tool->source : substitute) < 0)
		return error_from_errno(err, "cannot make a link to %s in vitro's home",
					tool->source);
	return 0;
}
