/*
 * The extended attributes that a workload can set: those of the user namespace, and ACLs. The ones
 * that belong to overlayfs are neither read nor written.
 */
#pragma once

#include "base/buffer.h"

struct xattr {
	char *name;
	struct buffer value;
};

/* A zeroed list is empty. */
struct xattrs {
	struct xattr *items;
	size_t count;
};

#define XATTRS_MAX_BYTES (512U << 10)
#define AUTO_XATTRS AUTO(xattrs_release)

/* For both, `fd` must not be an O_PATH descriptor. Fails with E2BIG beyond XATTRS_MAX_BYTES. */
int xattrs_read(int fd, struct xattrs *xattrs);
/* Also removes those that the list lacks, such as an inherited ACL. */
int xattrs_write(int fd, const struct xattrs *xattrs);
void xattrs_release(struct xattrs *xattrs);
