/* Reads this process's mounts from /proc/self/mountinfo. */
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
	struct mount *mounts; /* their strings point into `text` */
	size_t count;
	struct buffer text;
};

/* Fails if the table is empty. */
int mount_table_read(struct mount_table *table);
/* Parses `text`, which the caller has already filled. */
int mount_table_parse(struct mount_table *table);
/* Returns the first mount at "/", or NULL. */
const struct mount *mount_table_root(const struct mount_table *table);
/* Gives the id of the mount that an open file is in. */
int mount_id_of(int fd, uint64_t *id);
/* Returns whether another mount covers this one, or false if that cannot be determined. */
bool mount_is_hidden(const struct mount *mount);
/* Returns whether the mount is a kernel pseudo file system, such as proc, sysfs or devtmpfs. */
bool mount_is_kernel_interface(const struct mount *mount);
void mount_table_release(struct mount_table *table);

/*
 * Returns whether `name` is on proc, sysfs or cgroupfs, where files have no size and may never end.
 */
bool is_kernel_interface(int dir, const char *name);
bool is_on_overlay(int fd);
