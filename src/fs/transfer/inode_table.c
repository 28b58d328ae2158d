#include "fs/transfer/inode_table.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct known_inode {
	dev_t device;
	ino_t inode;
	int repeats;
	char path[];
};

static int compare(const void *left, const void *right)
{
	const struct known_inode *a = left;
	const struct known_inode *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return (a->device > b->device) - (a->device < b->device);
}

int inode_table_add(struct inode_table *table, const struct stat *st, const char *path)
{
	size_t size = strlen(path) + 1;
	struct known_inode *known = malloc(sizeof(*known) + size);
	struct known_inode **stored;

	if (!known)
		return -1;
	known->device = st->st_dev;
	known->inode = st->st_ino;
	known->repeats = 0;
	memcpy(known->path, path, size);
	stored = tsearch(known, &table->tree, compare);
	if (stored && *stored == known)
		return 0;
	free(known);
	return stored ? ++(*stored)->repeats : -1;
}

const char *inode_table_find(const struct inode_table *table, const struct stat *st)
{
	const struct known_inode key = { .device = st->st_dev, .inode = st->st_ino };
	struct known_inode **found = tfind(&key, &table->tree, compare);

	return found ? (*found)->path : NULL;
}

void inode_table_release(struct inode_table *table)
{
	tdestroy(table->tree, free);
	table->tree = NULL;
}
