/* Finds a user in an image's own passwd and group files. A static program has no NSS to ask. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

#define ACCOUNT_MAX_GROUPS 64
#define ACCOUNT_MAX_FILE (4U << 20)

struct account {
	uid_t uid;
	gid_t gid;
	gid_t groups[ACCOUNT_MAX_GROUPS];
	size_t group_count;
	char name[256];
	char home[PATH_MAX];
	char shell[256];
	bool lacks_user; /* /etc/passwd has no entry for `uid` */
	bool lacks_group;
};

/*
 * `user` is USER[:GROUP], or NULL for root. A number needs no entry: it then gets the group of the
 * same number, a name such as user1234, and a home under /home.
 */
int account_find(const char *user, const char *passwd, const char *group, struct account *account,
		 struct vitro_error *err);
/* Like account_find(), but reads each file from the first of `roots` that has it. */
int account_load(const char *user, const int *roots, size_t count, struct account *account,
		 struct vitro_error *err);
/* The same, with the text of a lowest layer's files, which count if none of `roots` has them. */
int account_load_over(const char *user, const int *roots, size_t count, const char *base_passwd,
		      const char *base_group, struct account *account, struct vitro_error *err);
/*
 * Appends the entries that `account` lacks, as far as the files exist and can be written. Root's
 * are never added.
 */
void account_add(int root, const struct account *account);
