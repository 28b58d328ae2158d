/* This process's mounts, from /proc/self/mountinfo. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct mount {
	uint64_t id;
	const char *device; /* MAJOR:MINOR */
	const char *source; /* the path within its own file system */
	const char *point;
	const char *type;
	bool is_read_only;
};

struct mount_table {
	struct mount *mounts; /* they point into `text` */
	size_t count;
	struct buffer text;
};

/* A table with no mount in it is a failure. */
int mount_table_read(struct mount_table *table);
/* The half of that which follows the reading of `text`. */
int mount_table_parse(struct mount_table *table);
/* The first at "/", or NULL. */
const struct mount *mount_table_root(const struct mount_table *table);
/* Whether another lies over it. In doubt, none does. */
bool mount_is_hidden(const struct mount *mount);
/* Whether its files are the kernel's controls, processes or devices. */
bool mount_is_kernel_interface(const struct mount *mount);
void mount_table_release(struct mount_table *table);

/* Whether `name` is on a proc, a sysfs or a cgroup. Their files have no size, and some never end.
 */
bool is_kernel_interface(int dir, const char *name);
