/* Maps device and inode numbers to paths. A zeroed table is empty. */
#pragma once

#include <sys/stat.h>

struct inode_table {
	void *tree;
};

/* Returns how often the file was added before, or -1. It keeps its first path. */
int inode_table_add(struct inode_table *table, const struct stat *st, const char *path);
/* Returns NULL if the file was never added. */
const char *inode_table_find(const struct inode_table *table, const struct stat *st);
void inode_table_release(struct inode_table *table);
