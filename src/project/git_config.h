/*
 * Reads and writes Git's configuration files. libgit2 is not used, because loading it would double
 * the time of a start, and because it follows includeIf only in the repositories that it can open.
 */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

struct gitconfig_entry {
	char *key; /* SECTION[.SUBSECTION].NAME, in lower case except for the subsection */
	char *value;
};

/* A zeroed configuration is empty. A later entry overrides an earlier one. */
struct gitconfig {
	struct gitconfig_entry *entries;
	size_t count;
	struct strlist files; /* that were read, or would have been if they existed */
};

#define AUTO_GITCONFIG AUTO(gitconfig_release)

void gitconfig_release(struct gitconfig *config);
int gitconfig_add(struct gitconfig *config, const char *key, const char *value);

typedef int gitconfig_callback(void *context, const char *key, const char *value);

/* Passes on each entry of a text, and opens no file. It stops if `take` fails. */
int gitconfig_parse(const char *text, gitconfig_callback *take, void *context);
/*
 * Appends the entries of a file and of those that it includes for the repository in `git_dir`. A
 * file that cannot be read has none, and a line that is not understood is skipped.
 */
int gitconfig_read(struct gitconfig *config, const char *path, const char *git_dir);
/* Does the same for the machine's and the user's files. */
int gitconfig_read_global(struct gitconfig *config, const char *git_dir);

/* Returns NULL if `key` is not set. */
const char *gitconfig_get(const struct gitconfig *config, const char *key);
bool gitconfig_is_true(const struct gitconfig *config, const char *key);
/* Returns the absolute path that a value stands for, or NULL if memory runs out. */
char *gitconfig_path(const char *directory, const char *value);
/* Returns the path of a file in the user's ~/.config/git, or NULL. */
char *gitconfig_user_file(const char *name);

/* Appends the entries in the syntax of the file. */
int gitconfig_print(const struct gitconfig *config, struct buffer *out);

/*
 * Appends a file of up to 1 GiB to `out`, and never waits for a FIFO. `flags` may be O_NOFOLLOW.
 * Returns 1, or 0 if there is no such regular file that can be read.
 */
int read_git_file(const char *directory, const char *name, int flags, struct buffer *out);
