#include "engine/kubernetes/volumes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text/number.h"
#include "base/text/utf8.h"
#include "engine/container_mounts.h"
#include "engine/kubernetes/kubectl.h"
#include "proto/launch.h"

struct pod_user pod_user_of(const char *user)
{
	const char *colon = user ? strchr(user, ':') : NULL;
	const int64_t uid = parse_digits(slice_before(slice_of(user), ":"), 10, INT32_MAX);
	const int64_t gid = colon ? parse_digits(slice_of(colon + 1), 10, INT32_MAX) : uid;

	if (uid > 0 && gid >= 0)
		return (struct pod_user){ true, (uint32_t)uid, (uint32_t)gid };
	return (struct pod_user){ .is_named = user != NULL };
}

static bool has_custom_permissions(const struct tmpfs *tmpfs)
{
	return tmpfs->mode != 01777 || tmpfs->uid != 0 || tmpfs->gid != 0;
}

static int check_path(const char *path, struct vitro_error *err)
{
	return !path || utf8_is_valid(path, strlen(path))
		       ? 0
		       : error_set(err, VITRO_E_REFUSED,
				   "kubernetes cannot be given the path '%s', which is not UTF-8",
				   path);
}

int volumes_check(const struct sandbox_config *config, struct vitro_error *err)
{
	for (size_t i = 0; i < config->tmpfs_count; i++) {
		const struct tmpfs *tmpfs = &config->tmpfs[i];

		TRY(check_path(tmpfs->target, err));
		if (tmpfs->noexec)
			return error_set(err, VITRO_E_REFUSED,
					 "a tmpfs on kubernetes cannot be noexec");
		if (has_custom_permissions(tmpfs) && pod_user_of(config->settings.user).uid != 0)
			return error_set(err, VITRO_E_REFUSED,
					 "a pod that does not start as root cannot set the mode or "
					 "the owner of a tmpfs");
	}
	TRY(check_path(config->settings.project, err));
	return check_path(config->settings.workdir, err);
}

/* Takes ownership of `source`. */
static int mount_empty_dir(json_t *spec, const char *path, json_t *source, bool read_only)
{
	json_t *volumes = member(spec, "volumes");
	char name[32];

	snprintf(name, sizeof(name), "volume-%zu", json_array_size(volumes));
	TRY(json_array_append_new(volumes, json_pack("{ss so}", "name", name, "emptyDir", source)));
	return json_array_append_new(
		member(json_array_get(member(spec, "containers"), 0), "volumeMounts"),
		json_pack("{ss ss sb}", "name", name, "mountPath", path, "readOnly", read_only));
}

static int add_tmpfs(json_t *spec, const struct tmpfs *tmpfs, struct container_mounts *mounts)
{
	const uint64_t size = tmpfs->size ? tmpfs->size : mounts->tmpfs_capacity;

	TRY(mount_empty_dir(spec, tmpfs->target,
			    json_pack("{ss so}", "medium", "Memory", "sizeLimit",
				      json_sprintf("%" PRIu64, size)),
			    tmpfs->read_only));
	TRY(strlist_add(tmpfs->read_only ? &mounts->foreign : &mounts->tmpfs, tmpfs->target));
	return !tmpfs->read_only && has_custom_permissions(tmpfs)
		       ? container_mounts_add_permissions(mounts, tmpfs)
		       : 0;
}

/* Unlike a Docker volume, an emptyDir hides what the image has at that path. */
static int add_writable_volume(json_t *spec, const char *path, struct container_mounts *mounts)
{
	if (!container_mounts_can_add(mounts, path))
		return 0;
	TRY(mount_empty_dir(spec, path, json_object(), false));
	return strlist_add(&mounts->volumes, path);
}

int volumes_add(json_t *spec, const struct sandbox_config *config, bool needs_workdir,
		struct container_mounts *mounts)
{
	const struct settings *settings = &config->settings;
	const struct pod_user user = pod_user_of(settings->user);
	char home[32];

	mounts->tmpfs_capacity = tmpfs_default_size(settings->limits[VITRO_MEMORY].value);
	for (size_t i = 0; i < config->tmpfs_count; i++)
		TRY(add_tmpfs(spec, &config->tmpfs[i], mounts));
	if (container_mounts_can_add(mounts, SHM))
		TRY(add_tmpfs(spec, &(struct tmpfs){ .target = (char *)SHM, .mode = 01777 },
			      mounts));
	if (settings->read_only)
		TRY(add_writable_volume(spec, "/tmp", mounts));
	snprintf(home, sizeof(home), "/home/%u", user.uid);
	if (user.uid != 0 || settings->read_only)
		TRY(add_writable_volume(spec, user.uid ? home : guess_home(settings->user),
					mounts));
	if (settings->project && !strlist_has(&mounts->volumes, settings->project)) {
		TRY(mount_empty_dir(spec, settings->project, json_object(), false));
		TRY(strlist_add(&mounts->volumes, settings->project));
	}
	/* Any other working directory is likely to be the image's, so it is tried first. */
	if (needs_workdir || ((user.uid != 0 || settings->read_only) &&
			      strcmp(settings->workdir, DEFAULT_WORKDIR) == 0))
		TRY(add_writable_volume(spec, settings->workdir, mounts));
	return 0;
}
