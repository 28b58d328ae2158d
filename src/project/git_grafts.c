#include "project/git_grafts.h"

int git_grafts_find(const char *source, const struct strlist *worktrees, struct grafts *grafts,
		    struct vitro_error *err)
{
	(void)source, (void)worktrees, (void)grafts, (void)err;
	return 0;
}
