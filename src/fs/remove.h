#pragma once

/* As `rm -rf`, for a tree that nothing else is changing. It never crosses into a mount. */
int remove_tree(int dir, const char *name);
