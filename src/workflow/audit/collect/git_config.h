/*
 * Reads core.hooksPath from Git configuration files. It can make Git run hooks from any directory.
 */
#pragma once

#include "base/strlist.h"

struct git_config {
	struct strlist hooks_paths;
	struct strlist includes; /* included files, which may also set it */
};

#define AUTO_GIT_CONFIG AUTO(git_config_release)

void git_config_release(struct git_config *config);
bool is_git_config(const char *path);
/* `config` must be zeroed. Fails with EFBIG if there are more values than any real file has. */
int git_config_parse(const char *text, struct git_config *config);
