#include "engine/docker/mounts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/glob.h"
#include "engine/container_mounts.h"
#include "engine/docker/tool_source.h"
#include "engine/host_tree/cache.h"
#include "engine/native/host_secrets.h"
#include "engine/private_files.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "image/host_mark.h"
#include "image/store/store.h"
#include "json/members.h"

/* Each is an argument of the engine's client, and a mount that the runtime has to make. */
#define MAX_MASKS 500

struct planner {
	const struct dialect *dialect;
	const struct engine_cache *cache;
	const struct sandbox_config *config;
	struct container_record *record;
	struct strlist *line;
	struct strlist host_mounts;
	struct strlist masks; /* the mounts that mask secrets in /usr */
	struct vitro_error *err;
};

static void planner_release(struct planner *planner)
{
	strlist_release(&planner->host_mounts);
	strlist_release(&planner->masks);
}

static int list_host_mounts(struct strlist *points, struct vitro_error *err)
{
	AUTO(mount_table_release) struct mount_table table = { 0 };
	int status = mount_table_read(&table);

	for (size_t i = 0; i < table.count && status == 0; i++)
		status = strlist_add(points, table.mounts[i].point);
	return status < 0 ? error_from_errno(err, "cannot list this machine's mounts") : 0;
}

/*
 * A path passes through a CSV parser that turns CR LF into LF, and then reaches the daemon as JSON.
 * Either step could change it. `separators` are the delimiters of a flag that has no quoting.
 */
static int check_path(const struct planner *planner, const char *path, const char *separators)
{
	json_auto_t *as_json = json_string(path);

	if (as_json && !strchr(path, '\r') && !strpbrk(path, separators))
		return 0;
	return with_hint(error_set(planner->err, VITRO_E_REFUSED,
				   "the %s engine cannot be given the path '%s' for a mount",
				   planner->dialect->name, path),
			 planner->err, "use one in UTF-8, with no carriage return%s",
			 *separators ? " and no colon" : "");
}

static int add_field(struct buffer *flag, const char *key, const char *value)
{
	TRY(buffer_printf(flag, ",\"%s=", key));
	for (; *value; value++)
		TRY(buffer_printf(flag, *value == '"' ? "%c\"" : "%c", *value));
	return buffer_printf(flag, "\"");
}

static int add_bind(struct planner *planner, const char *source, const char *target, bool writable)
{
	AUTO_BUFFER struct buffer flag = { 0 };

	TRY(check_path(planner, source, ""));
	TRY(check_path(planner, target, ""));
	if (buffer_printf(&flag, "--mount=type=bind%s", writable ? "" : ",ro=true") < 0 ||
	    add_field(&flag, "source", source) < 0 || add_field(&flag, "target", target) < 0 ||
	    strlist_add(planner->line, flag.data) < 0 ||
	    strlist_add(&planner->record->mounts.foreign, target) < 0 ||
	    (writable ? strlist_add(&planner->record->mounts.writable_shares, target)
		      : strlist_add(&planner->record->read_only_sources, source)) < 0)
		return error_no_memory(planner->err);
	return 0;
}

/*
 * Returns whether `path` is inside one of the user's mounts whose target is at least `from` bytes
 * long.
 */
static bool is_covered(const struct sandbox_config *config, const char *path, size_t from)
{
	for (size_t i = 0; i < config->share_count; i++)
		if (strlen(config->shares[i].target) >= from &&
		    path_is_within(path, config->shares[i].target))
			return true;
	for (size_t i = 0; i < config->tmpfs_count; i++)
		if (strlen(config->tmpfs[i].target) >= from &&
		    path_is_within(path, config->tmpfs[i].target))
			return true;
	return false;
}

/* A mount point disappears when another mount covers its parent. */
static bool is_gone(const char *path)
{
	return access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

/* The engine binds recursively, and may leave the submounts writable. */
static int bind_submounts(struct planner *planner, const char *source, const char *target)
{
	for (size_t i = 0; i < planner->host_mounts.count; i++) {
		const char *point = planner->host_mounts.items[i];
		AUTO_FREE char *inside = NULL;

		if (!path_is_within(point, source))
			continue;
		inside = format_text("%s%s", target, point + strlen(source));
		if (!inside || strlist_add(&planner->record->read_only_sources, point) < 0)
			return error_no_memory(planner->err);
		if (!strlist_has(&planner->record->mounts.foreign, inside) &&
		    !is_covered(planner->config, inside, strlen(target) + 1) &&
		    !path_is_within_any(inside, &planner->masks) && !is_gone(point))
			TRY(add_bind(planner, point, inside, false));
	}
	return 0;
}

static int bind_read_only(struct planner *planner, const char *source, const char *target)
{
	TRY(add_bind(planner, source, target, false));
	return bind_submounts(planner, source, target);
}

static int bind_share(struct planner *planner, const struct share *share)
{
	AUTO_FREE char *link = NULL;

	if (share->writable)
		return add_bind(planner, share->source, share->target, true);
	if (share->origin != SHARE_OF_TOOL)
		return bind_read_only(planner, share->source, share->target);
	TRY(tool_source_link(planner->config, share, &link, planner->err));
	TRY(add_bind(planner, link, share->target, false));
	if (strlist_add(&planner->record->read_only_sources, share->source) < 0)
		return error_no_memory(planner->err);
	return bind_submounts(planner, share->source, share->target);
}

static int bind_system(struct planner *planner, const char *source, const char *target)
{
	if (is_covered(planner->config, target, 0) ||
	    strlist_has(&planner->record->mounts.foreign, target))
		return 0;
	return bind_read_only(planner, source, target);
}

static int add_permissions(struct planner *planner, const struct tmpfs *like)
{
	return container_mounts_add_permissions(&planner->record->mounts, like) < 0
		       ? error_no_memory(planner->err)
		       : 0;
}

static int add_tmpfs(struct planner *planner, const struct tmpfs *tmpfs)
{
	struct container_mounts *mounts = &planner->record->mounts;

	TRY(check_path(planner, tmpfs->target, ":"));
	if (strlist_take(planner->line,
			 format_text("--tmpfs=%s:%s,%s,nosuid,nodev,size=%" PRIu64 ",mode=%o%s",
				     tmpfs->target, tmpfs->read_only ? "ro" : "rw",
				     tmpfs->noexec ? "noexec" : "exec",
				     tmpfs->size ? tmpfs->size : mounts->tmpfs_capacity,
				     tmpfs->mode, planner->dialect->tmpfs_options)) < 0 ||
	    strlist_add(tmpfs->read_only ? &mounts->foreign : &mounts->tmpfs, tmpfs->target) < 0)
		return error_no_memory(planner->err);
	return tmpfs->read_only ? 0 : add_permissions(planner, tmpfs);
}

static int write_text_file(const struct dialect *dialect, const char *text, char **path,
			   struct vitro_error *err)
{
	char name[32];

	snprintf(name, sizeof(name), "%016" PRIx64 ".text", name_hash(0, text, strlen(text)));
	TRY(engine_cache_write_file(dialect->name, name, text, path, err));
	/*
	 * Every user in the container must be able to read it. Its directory keeps out other host
	 * users.
	 */
	return chmod(*path, 0644) < 0 ? error_from_errno(err, "cannot make %s readable", *path) : 0;
}

static int add_mask(struct planner *planner, const struct plan_mount *mount)
{
	const struct tmpfs empty = {
		.target = mount->target, .size = 4096, .mode = 0755, .read_only = true
	};
	AUTO_FREE char *file = NULL;

	if (is_covered(planner->config, mount->target, 0) ||
	    path_is_within_any(mount->target, &planner->masks))
		return 0;
	if (planner->masks.count == MAX_MASKS)
		return with_hint(
			error_set(planner->err, VITRO_E_REFUSED,
				  "the %s engine cannot hide more than %d files of the image "
				  "host that are not world-readable, such as %s",
				  planner->dialect->name, MAX_MASKS, mount->target),
			planner->err, "cover their directory with --tmpfs, or use --image");
	if (strlist_add(&planner->masks, mount->target) < 0)
		return error_no_memory(planner->err);
	if (mount->kind == MOUNT_EMPTY)
		return add_tmpfs(planner, &empty);
	TRY(write_text_file(planner->dialect, mount->kind == MOUNT_TEXT ? mount->source : "", &file,
			    planner->err));
	return add_bind(planner, file, mount->target, false);
}

static int mask_each(struct planner *planner, const char *top, const struct strlist *paths,
		     enum mount_kind kind)
{
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_FREE char *target = format_text("%s%s", top, paths->items[i]);

		if (!target)
			return error_no_memory(planner->err);
		TRY(add_mask(planner, &(struct plan_mount){ .kind = kind, .target = target }));
	}
	return 0;
}

/* A container's root may be the machine's, which no mode keeps out. */
static int mask_private(struct planner *planner, const char *source, const char *target)
{
	AUTO_PRIVATE_FILES struct private_files found = { 0 };

	if (private_files_find(source, planner->cache->dir, time(NULL), &found) < 0)
		return error_from_errno(planner->err, "cannot look for private files in %s",
					target);
	TRY(mask_each(planner, target, &found.directories, MOUNT_EMPTY));
	return mask_each(planner, target, &found.files, MOUNT_FILE);
}

static void release_layout(struct native_plan *layout)
{
	wire_free(plan_codec, &(struct plan){ .native = *layout });
}

static int mask_secrets(struct planner *planner, const char *usr)
{
	AUTO(release_layout) struct native_plan layout = { 0 };
	AUTO_SUBMOUNTS struct submounts below = { 0 };

	if (submounts_find(usr, TREE_PUBLIC, &below) < 0)
		return error_from_errno(planner->err, "cannot list what is mounted below /usr");
	TRY(host_secrets_mask(&layout, usr, &below, planner->err));
	for (size_t i = 0; i < layout.mount_count; i++)
		TRY(add_mask(planner, &layout.mounts[i]));
	return 0;
}

/*
 * An image that was built on `host` has the /etc of that day. These parts of it must match today's
 * /usr.
 */
static int bind_current_etc(struct planner *planner, const struct host_tree *tree)
{
	static const char *const parts[] = { "alternatives",
					     "ca-certificates",
					     "crypto-policies",
					     "fonts",
					     "java*",
					     "ld.so.cache",
					     "mime.types",
					     "php",
					     "pki",
					     "python3.*",
					     "R",
					     "ssl" };
	AUTO_FREE char *etc = format_text("%s/etc", tree->root);
	AUTO_STRLIST struct strlist names = { 0 };

	if (!etc || directory_entries(AT_FDCWD, etc, &names) < 0)
		return error_from_errno(planner->err, "cannot list the files of the image host");
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *source = format_text("%s/%s", etc, names.items[i]);
		struct stat st;

		if (!source)
			return error_no_memory(planner->err);
		if (MATCHES_ANY(names.items[i], parts) && lstat(source, &st) == 0 &&
		    !S_ISLNK(st.st_mode))
			TRY(bind_system(planner, source, source + strlen(tree->root)));
	}
	return 0;
}

/* A container of `host` keeps and may change the /etc that it was created with, as do its commits.
 */
static bool has_own_etc(const struct planner *planner)
{
	json_auto_t *inspect = NULL;
	const char *origin;

	if (is_host_image(planner->config))
		return true;
	inspect = json_loads(planner->record->inspect, 0, NULL);
	origin = json_c_string(
		json_object_get(member(inspect, "Config.Labels"), COMMITTED_FROM_LABEL));
	return origin && strcmp(origin, COMMITTED_FROM_BUILD) != 0;
}

static int bind_host(struct planner *planner, int dir)
{
	struct container_mounts *mounts = &planner->record->mounts;
	AUTO_HOST_TREE struct host_tree tree = { 0 };
	AUTO_FREE char *usr = realpath("/usr", NULL);

	if (!usr)
		return error_from_errno(planner->err, "cannot find /usr");
	TRY(host_tree_acquire(0, dir, &tree, planner->err));
	TRY(mask_private(planner, usr, "/usr"));
	TRY(mask_secrets(planner, usr));
	TRY(bind_system(planner, usr, "/usr"));
	for (size_t i = 0; i < tree.mounts.count; i++) {
		TRY(mask_private(planner, tree.mounts.items[i], tree.mounts.items[i]));
		TRY(bind_system(planner, tree.mounts.items[i], tree.mounts.items[i]));
	}
	if (!has_own_etc(planner))
		TRY(bind_current_etc(planner, &tree));
	if (strlist_extend(&mounts->host_files, &mounts->foreign) < 0)
		return error_no_memory(planner->err);
	return 0;
}

static int add_all_tmpfs(struct planner *planner)
{
	const struct sandbox_config *config = planner->config;
	const uint64_t memory = config->settings.limits[VITRO_MEMORY].value;
	const struct tmpfs shm = { .target = (char *)SHM, .mode = 01777 };

	planner->record->mounts.tmpfs_capacity = tmpfs_default_size(memory);
	for (size_t i = 0; i < config->tmpfs_count; i++)
		TRY(add_tmpfs(planner, &config->tmpfs[i]));
	return is_covered(config, SHM, 0) ? 0 : add_tmpfs(planner, &shm);
}

/*
 * An anonymous volume starts as a copy of the image's directory, and is removed with its container.
 */
static int add_volume(struct planner *planner, const char *path)
{
	struct container_mounts *mounts = &planner->record->mounts;
	AUTO_BUFFER struct buffer flag = { 0 };
	int status;

	TRY(check_path(planner, path, planner->dialect->has_volume_options ? "" : ":"));
	if (!planner->dialect->has_volume_options)
		status = buffer_printf(&flag, "--volume=%s", path);
	else if ((status = buffer_printf(&flag, "--mount=type=volume,volume-label=%s",
					 planner->cache->label)) == 0)
		status = add_field(&flag, "target", path);
	if (status < 0 || strlist_add(planner->line, flag.data) < 0 ||
	    strlist_add(&mounts->volumes, path) < 0)
		return error_no_memory(planner->err);
	return 0;
}

static int add_writable_volume(struct planner *planner, const char *path)
{
	return container_mounts_can_add(&planner->record->mounts, path) ? add_volume(planner, path)
									: 0;
}

static int add_volumes(struct planner *planner, const struct strlist *image_volumes)
{
	const struct settings *settings = &planner->config->settings;
	const struct tmpfs tmp = { .target = (char *)"/tmp", .mode = 01777 };
	struct container_mounts *mounts = &planner->record->mounts;

	for (size_t i = 0; i < image_volumes->count; i++) {
		const char *path = image_volumes->items[i];

		if (!is_covered(planner->config, path, strlen(path)) &&
		    strlist_add(&mounts->volumes, path) < 0)
			return error_no_memory(planner->err);
	}
	if (settings->read_only) {
		if (strlist_add(planner->line, "--read-only") < 0)
			return error_no_memory(planner->err);
		TRY(add_writable_volume(planner, tmp.target));
		if (strlist_has(&mounts->volumes, tmp.target))
			TRY(add_permissions(planner, &tmp));
		TRY(add_writable_volume(planner, guess_home(settings->user)));
	}
	if (settings->project && !strlist_has(&mounts->volumes, settings->project))
		TRY(add_volume(planner, settings->project));
	strlist_sort(&mounts->volumes);
	return settings->read_only ? add_writable_volume(planner, settings->workdir) : 0;
}

int mounts_plan(const struct dialect *dialect, const struct engine_cache *cache,
		const struct sandbox_config *config, int dir, const struct strlist *image_volumes,
		struct container_record *record, struct strlist *line, struct vitro_error *err)
{
	AUTO(planner_release)
	struct planner planner = { dialect, cache, config, record, line, .err = err };

	if (config->share_count > 0 || has_host_files(config))
		TRY(list_host_mounts(&planner.host_mounts, err));
	if (has_host_files(config))
		TRY(bind_host(&planner, dir));
	for (size_t i = 0; i < config->share_count; i++)
		TRY(bind_share(&planner, &config->shares[i]));
	record->share_count = (uint32_t)config->share_count;
	TRY(add_all_tmpfs(&planner));
	return add_volumes(&planner, image_volumes);
}

static int add_text_file(struct planner *planner, const char *path, const char *text)
{
	AUTO_FREE char *file = NULL;

	if (is_covered(planner->config, path, 0))
		return 0;
	TRY(write_text_file(planner->dialect, text, &file, planner->err));
	return add_bind(planner, file, path, false);
}

int mounts_add_name_files(const struct dialect *dialect, const struct sandbox_config *config,
			  struct container_record *record, struct strlist *line,
			  struct vitro_error *err)
{
	struct planner planner = { dialect, NULL, config, record, line, .err = err };

	if (config->settings.network != NETWORK_NONE)
		TRY(add_text_file(&planner, "/etc/resolv.conf", RESOLV_CONF_TEXT));
	return add_text_file(&planner, "/etc/hosts", HOSTS_TEXT);
}

int mounts_check_restart(const struct dialect *dialect, const struct sandbox_config *config,
			 const struct container_record *record, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist points = { 0 };

	if (config->share_count != record->share_count)
		return with_hint(
			error_set(err, VITRO_E_NO_SUCH_PATH,
				  "a directory that the sandbox mounts has gone or moved, and %s "
				  "cannot start its container without it",
				  dialect->name),
			err, "put the directory back; an empty one will do");
	for (size_t i = 0; i < config->share_count; i++) {
		AUTO_FREE char *link = NULL;

		if (config->shares[i].origin == SHARE_OF_TOOL)
			TRY(tool_source_link(config, &config->shares[i], &link, err));
	}
	TRY(list_host_mounts(&points, err));
	for (size_t i = 0; i < points.count; i++)
		if (path_is_within_any(points.items[i], &record->read_only_sources) &&
		    !strlist_has(&record->read_only_sources, points.items[i]))
			return with_hint(
				error_set(err, VITRO_E_REFUSED,
					  "%s has been mounted since the sandbox was made, "
					  "and %s might leave it writable",
					  points.items[i], dialect->name),
				err, "unmount it, or make a new sandbox");
	return 0;
}

int mounts_add_submounts(const struct sandbox_config *config, struct container_mounts *mounts,
			 struct vitro_error *err)
{
	AUTO_STRLIST struct strlist points = { 0 };

	if (mounts->writable_shares.count > 0)
		TRY(list_host_mounts(&points, err));
	for (size_t i = 0; i < config->share_count; i++) {
		const struct share *share = &config->shares[i];

		for (size_t j = 0; j < points.count && share->writable; j++) {
			AUTO_FREE char *inside = NULL;

			if (!path_is_within(points.items[j], share->source))
				continue;
			inside = format_text("%s%s", share->target,
					     points.items[j] + strlen(share->source));
			if (!inside || (!is_covered(config, inside, strlen(share->target) + 1) &&
					!strlist_has(&mounts->foreign, inside) &&
					strlist_add(&mounts->foreign, inside) < 0))
				return error_no_memory(err);
		}
	}
	return 0;
}
