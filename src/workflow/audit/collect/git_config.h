/* Git's settings, for the one that makes any directory hold hooks: core.hooksPath. */
#pragma once

#include "base/strlist.h"

struct git_config {
	struct strlist hooks_paths;
	struct strlist includes; /* files that may set it in turn */
};

#define AUTO_GIT_CONFIG AUTO(git_config_release)

void git_config_release(struct git_config *config);
bool is_git_config(const char *path);
/* `config` starts zeroed. Fails with EFBIG if it has more of those than any real file. */
int git_config_parse(const char *text, struct git_config *config);
