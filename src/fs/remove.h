/* Removes directory trees. */
#pragma once

/* Like `rm -rf`, for a tree that nothing else is changing. It never enters a mount point. */
int remove_tree(int dir, const char *name);
