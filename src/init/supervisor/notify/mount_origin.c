#include "init/supervisor/notify/mount_origin.h"

#include <string.h>

#include "fs/mount_table.h"
#include "fs/path.h"
#include "init/supervisor/state.h"

struct known_mount {
	uint64_t id;
	enum mount_origin origin;
};

/* A mount's target may lead through symbolic links, but the mount table has its real path. */
static int resolve_all(const struct strlist *paths, struct strlist *resolved)
{
	for (size_t i = 0; i < paths->count; i++) {
		char *real = realpath(paths->items[i], NULL);

		if (real || !is_inaccessible(errno))
			TRY(strlist_take(resolved, real));
	}
	return 0;
}

static enum mount_origin classify(const struct file_view *files, const struct strlist *foreign,
				  const struct mount *root, const struct mount *mount)
{
	if (strlist_has(&files->tmpfs, mount->point) && !strlist_has(foreign, mount->point))
		return ORIGIN_SANDBOX;
	if (path_is_within_any(mount->point, foreign))
		return ORIGIN_HOST;
	for (size_t i = 0; i < files->layer_count; i++)
		if (strcmp(files->layers[i].path, mount->point) == 0)
			return ORIGIN_SANDBOX;
	/* Under --read-only, the writable directories are mounted on themselves. */
	return root && strcmp(root->device, mount->device) == 0 ? ORIGIN_SANDBOX : ORIGIN_UNKNOWN;
}

int mount_origins_list(struct supervisor *sup, struct vitro_error *err)
{
	const struct file_view *files = &sup->options.files;
	AUTO(mount_table_release) struct mount_table table = { 0 };
	AUTO_STRLIST struct strlist foreign = { 0 };
	const struct mount *root;

	if (!sup->settings->writes_to_host || sup->mounts)
		return 0;
	if (mount_table_read(&table) < 0 || resolve_all(&files->foreign, &foreign) < 0 ||
	    !(sup->mounts = calloc(table.count, sizeof(*sup->mounts))))
		return error_from_errno(err, "cannot list the sandbox's mounts");
	root = mount_table_root(&table);
	for (const struct mount *mount = table.mounts; mount < table.mounts + table.count; mount++)
		sup->mounts[sup->mount_count++] =
			(struct known_mount){ mount->id, classify(files, &foreign, root, mount) };
	return 0;
}

enum mount_origin mount_origin_of(const struct supervisor *sup, int fd)
{
	uint64_t id;

	if (!sup->settings->writes_to_host)
		return ORIGIN_SANDBOX;
	if (mount_id_of(fd, &id) < 0)
		return ORIGIN_UNKNOWN;
	for (size_t i = 0; i < sup->mount_count; i++)
		if (sup->mounts[i].id == id)
			return sup->mounts[i].origin;
	return ORIGIN_UNKNOWN;
}
