#include "fs/transfer/xattrs.h"

#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

#include "base/strlist.h"
#include "base/text/affix.h"

/* Overlayfs stores a workload's own "user.overlay." attribute under a doubled prefix. */
static bool is_kept(const char *name)
{
	if (starts_with(name, "user.overlay."))
		return starts_with(name, "user.overlay.overlay.");
	return starts_with(name, "user.") || starts_with(name, "system.posix_acl_");
}

static int list_names(int fd, struct strlist *names)
{
	AUTO_FREE char *list = NULL;
	ssize_t size = flistxattr(fd, NULL, 0);

	if (size <= 0)
		return size == 0 || errno == EOPNOTSUPP ? 0 : -1;
	if (!(list = malloc(XATTR_LIST_MAX)) || (size = flistxattr(fd, list, XATTR_LIST_MAX)) < 0)
		return -1;
	for (const char *name = list; name < list + size; name += strlen(name) + 1)
		if (is_kept(name))
			TRY(strlist_add(names, name));
	return 0;
}

int xattrs_read(int fd, struct xattrs *xattrs)
{
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_FREE char *value = NULL;
	size_t total = 0;

	TRY(list_names(fd, &names));
	if (names.count > 0 && !(value = malloc(XATTR_SIZE_MAX)))
		return -1;
	for (size_t i = 0; i < names.count; i++) {
		const ssize_t size = fgetxattr(fd, names.items[i], value, XATTR_SIZE_MAX);
		struct xattr *xattr = size < 0 ? NULL : ARRAY_ADD(xattrs->items, xattrs->count);

		if (!xattr)
			return -1;
		xattr->name = take_pointer(&names.items[i]);
		TRY(buffer_append(&xattr->value, value, (size_t)size));
		total += strlen(xattr->name) + (size_t)size;
		errno = E2BIG;
		if (total > XATTRS_MAX_BYTES)
			return -1;
	}
	return 0;
}

int xattrs_write(int fd, const struct xattrs *xattrs)
{
	AUTO_STRLIST struct strlist old = { 0 };

	TRY(list_names(fd, &old));
	for (size_t i = 0; i < old.count; i++)
		TRY(fremovexattr(fd, old.items[i]));
	for (size_t i = 0; i < xattrs->count; i++) {
		const struct xattr *xattr = &xattrs->items[i];

		if (xattr->name && is_kept(xattr->name))
			TRY(fsetxattr(fd, xattr->name, buffer_text(&xattr->value),
				      xattr->value.size, 0));
	}
	return 0;
}

void xattrs_release(struct xattrs *xattrs)
{
	for (size_t i = 0; i < xattrs->count; i++) {
		free(xattrs->items[i].name);
		buffer_release(&xattrs->items[i].value);
	}
	free(xattrs->items);
	*xattrs = (struct xattrs){ 0 };
}
