#include "engine/native/native.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/missing.h"
#include "engine/host_tree/accounts.h"
#include "engine/native/cgroup_parent.h"
#include "engine/native/host_image.h"
#include "engine/native/images.h"
#include "engine/native/layout.h"
#include "engine/native/nested_mounts.h"
#include "engine/native/snapshots.h"
#include "fs/passwd.h"
#include "host/id_map.h"
#include "host/subprocess.h"
#include "project/cache.h"
#include "proto/request.h"

#define SLIRP_NAME_SERVER "10.0.2.3"

static int find_image(const struct sandbox_config *config, const struct fetch_options *fetch,
		      int dir, struct image *image, struct vitro_error *err)
{
	if (config->runtime)
		return with_hint(error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
					   "the native engine has no runtime to choose"),
				 err, "--runtime needs --engine docker or podman");
	if (config->rootfs)
		return strlist_add(&image->layers, config->rootfs) < 0 ? error_no_memory(err) : 0;
	if (is_host_image(config))
		return 0;
	return image_acquire(config->image, fetch->policy, fetch->progress, fetch->context, dir,
			     image, err);
}

static bool has_same_image(const struct engine *engine, const char *image, int dir)
{
	(void)engine;
	return strcmp(image, HOST_IMAGE) == 0 || image_is_pinned(image, dir);
}

/*
 * The ID maps need the numeric IDs before the start. The supervisor looks the user up again inside.
 */
static int find_user(const struct sandbox_config *config, const struct image *image,
		     struct account *account, struct vitro_error *err)
{
	const char *user = config->settings.user;
	AUTO_HOST_ACCOUNTS struct host_accounts host = { 0 };
	AUTO_FREE int *roots = NULL;
	int status;

	if (user && has_host_files(config) && host_accounts_make(&host) < 0)
		return error_from_errno(err, "cannot read this machine's accounts");
	if (!user)
		return account_find(NULL, "", "", account, err);
	roots = calloc(image->layers.count + 1, sizeof(*roots));
	if (!roots)
		return error_no_memory(err);
	for (size_t i = 0; i < image->layers.count; i++)
		roots[i] = open(image->layers.items[i], O_PATH | O_CLOEXEC);
	status = account_load_over(user, roots, image->layers.count, buffer_text(&host.passwd),
				   buffer_text(&host.group), account, err);
	close_fds(roots, image->layers.count);
	return status;
}

/* Returns the type and mode of a top-level entry of the image, or 0 if it does not exist. */
static mode_t mode_in_image(const struct strlist *layers, const char *path)
{
	for (size_t i = 0; i < layers->count; i++) {
		char whole[PATH_MAX];
		struct stat st;

		snprintf(whole, sizeof(whole), "%s%s", layers->items[i], path);
		if (lstat(whole, &st) == 0)
			return S_ISCHR(st.st_mode) ? 0 : st.st_mode;
	}
	return 0;
}

static int plan_skeleton(struct native_plan *plan, const struct sandbox_config *config,
			 const struct image *image)
{
	static const char *const mount_points[] = { "/proc", "/sys", "/dev" };
	static const struct {
		const char *path;
		mode_t mode;
	} usual[] = { { "/tmp", 01777 }, { "/root", 0700 }, { DEFAULT_WORKDIR, 0755 } };
	const bool has_default_workdir = strcmp(config->settings.workdir, DEFAULT_WORKDIR) == 0;
	const mode_t etc = mode_in_image(&image->layers, "/etc");

	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++)
		TRY(layout_directory(plan, mount_points[i], 0755));
	/*
	 * In a --rootfs, these directories may have an unmapped owner, which would make them
	 * unwritable.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(usual) - !has_default_workdir; i++)
		if (config->rootfs || !mode_in_image(&image->layers, usual[i].path))
			TRY(layout_directory(plan, usual[i].path, usual[i].mode));
	TRY(layout_directory(plan, "/etc", S_ISDIR(etc) ? etc & 07777 : 0755));
	TRY(layout_text(plan, "/etc/hostname", HOSTNAME "\n"));
	if (config->settings.network == NETWORK_ALLOW_LIST)
		TRY(layout_text(plan, "/etc/resolv.conf", RESOLV_CONF_TEXT));
	return layout_text(plan, "/etc/hosts", HOSTS_TEXT);
}

/*
 * Without a size, the memory limit should stop a writer first, so that the result can name that
 * limit.
 */
static int plan_tmpfs(struct native_plan *plan, const struct tmpfs *tmpfs, uint64_t memory)
{
	unsigned long long size = tmpfs->size ? tmpfs->size : 2 * memory;
	AUTO_FREE char *options = format_text("size=%llu,nr_inodes=%llu,mode=%o", size,
					      (unsigned long long)memory / 1024, tmpfs->mode);

	if (options && (tmpfs->uid || tmpfs->gid)) {
		AUTO_FREE char *plain = take_pointer(&options);

		options = format_text("%s,uid=%u,gid=%u", plain, tmpfs->uid, tmpfs->gid);
	}
	if (!options)
		return -1;
	return layout_mount(plan, MOUNT_TMPFS, options, tmpfs->target,
			    (tmpfs->noexec ? MOUNT_ATTR_NOEXEC : 0) |
				    (tmpfs->read_only ? MOUNT_ATTR_RDONLY : 0));
}

static int by_target(const void *a, const void *b)
{
	return strcmp(((const struct plan_mount *)a)->target,
		      ((const struct plan_mount *)b)->target);
}

static int plan_mounts(struct native_plan *plan, const struct sandbox_config *config)
{
	const uint64_t memory = config->settings.limits[VITRO_MEMORY].value;
	const struct tmpfs shm = { .target = (char *)SHM, .mode = 01777 };
	bool has_shm = false;

	for (size_t i = 0; i < config->share_count; i++) {
		const struct share *share = &config->shares[i];

		TRY(layout_mount(plan, MOUNT_SHARED, share->source, share->target,
				 share->writable ? 0 : MOUNT_ATTR_RDONLY));
		has_shm |= strcmp(share->target, SHM) == 0;
	}
	for (size_t i = 0; i < config->tmpfs_count; i++) {
		TRY(plan_tmpfs(plan, &config->tmpfs[i], memory));
		has_shm |= strcmp(config->tmpfs[i].target, SHM) == 0;
	}
	if (!has_shm)
		TRY(plan_tmpfs(plan, &shm, memory));
	qsort(plan->mounts, plan->mount_count, sizeof(*plan->mounts), by_target);
	return 0;
}

static int plan_outbound(struct plan *plan, struct vitro_error *err)
{
	if (program_find("slirp4netns", &plan->network.slirp, NULL) < 0)
		return with_hint(
			error_set(err, VITRO_E_ENGINE_UNAVAILABLE,
				  "--network outbound needs slirp4netns, which is not on PATH"),
			err, "install the package slirp4netns, or use --allow-host");
	if (layout_text(&plan->native, "/etc/resolv.conf", "nameserver " SLIRP_NAME_SERVER "\n") <
	    0)
		return error_no_memory(err);
	return 0;
}

static int choose_ids(const struct sandbox_config *config, const struct image *image,
		      struct account *account, struct id_maps *ids, struct vitro_error *err)
{
	TRY(find_user(config, image, account, err));
	if (account->uid >= SANDBOX_IDS || account->gid >= SANDBOX_IDS)
		return error_set(err, VITRO_E_REFUSED,
				 "cannot run as %u:%u: a sandbox's ids end at %u", account->uid,
				 account->gid, SANDBOX_IDS - 1);
	return id_maps_choose(account->uid, account->gid,
			      config->share_count > 0 || config->project.source, ids, err);
}

DEFINE_WIRE_RELEASE(release_ids, struct id_maps, id_maps_codec)

/* Root's layers need no id-mapped mount, which not every file system supports. */
static int find_project_owner(const struct sandbox_config *config, const struct image *image,
			      uint32_t *uid, uint32_t *gid, struct vitro_error *err)
{
	AUTO(release_ids) struct id_maps ids = { 0 };
	struct account account;

	if (geteuid() != 0)
		return 0;
	TRY(choose_ids(config, image, &account, &ids, err));
	if (ids.privileged) {
		*uid = ids.users.ranges[0].outside + account.uid;
		*gid = ids.groups.ranges[0].outside + account.gid;
	}
	return 0;
}

static int find_snapshot_ids(const struct sandbox_config *config, int dir, struct id_maps *ids,
			     struct vitro_error *err)
{
	AUTO_IMAGE struct image image = { 0 };
	struct account account;

	TRY(find_image(config, &(struct fetch_options){ .policy = PULL_NEVER }, dir, &image, err));
	return choose_ids(config, &image, &account, ids, err);
}

static int plan_project(struct native_plan *plan, int dir, struct vitro_error *err)
{
	AUTO_PROJECT struct project project = { 0 };
	AUTO_STRLIST struct strlist lowers = { 0 };
	struct plan_overlay *overlay;

	TRY(project_load(dir, &project, err));
	TRY(project_layer_paths(&project, &lowers, err));
	if (layout_overlay(plan, project.target, &lowers, false) < 0)
		return error_no_memory(err);
	overlay = &plan->overlays[plan->overlay_count - 1];
	overlay->is_project = true;
	overlay->number = PROJECT_OVERLAY_NUMBER;
	overlay->uid = plan->uid;
	overlay->gid = plan->gid;
	return 0;
}

static int plan_sandbox(const struct sandbox_config *config, const struct image *image, int dir,
			pid_t keeper, struct plan *plan, struct vitro_error *err)
{
	struct native_plan *native = &plan->native;
	struct account account;

	TRY(choose_ids(config, image, &account, &plan->ids, err));
	native->uid = account.uid;
	native->gid = account.gid;
	if (plan_skeleton(native, config, image) < 0 ||
	    layout_overlay(native, "/", &image->layers, false) < 0)
		return error_from_errno(err, "cannot plan the sandbox");
	if (has_host_files(config))
		TRY(host_image_plan(plan, image, dir, err));
	if (config->rootfs || has_host_files(config))
		TRY(nested_mounts_plan(config, dir, plan, err));
	if (config->is_on_host && host_image_add_layers(native, &image->layers) < 0)
		return error_from_errno(err, "cannot read the image's layers");
	if (config->project.source)
		TRY(plan_project(native, dir, err));
	if (plan->settings.has_run)
		TRY(snapshots_plan(native, dir, err));
	if (plan_mounts(native, config) < 0 ||
	    cgroup_parent_find(plan->id, keeper, &native->cgroups) < 0)
		return error_from_errno(err, "cannot plan the sandbox");
	return plan->settings.network == NETWORK_OUTBOUND ? plan_outbound(plan, err) : 0;
}

static int serve_keeper(const struct plan *plan, struct request *keeper_conn,
			struct vitro_error *err)
{
	struct scope_members members = { 0 };
	struct cgroup_location place = { 0 };
	int status = 0;

	if (!plan->native.cgroups.is_pending)
		return 0;
	TRY(request_answer(keeper_conn, scope_members_codec, &members, NEVER, err));
	if (cgroup_parent_in_scope(plan->id, &members, &place) < 0)
		status = error_from_errno(err, "cannot plan the sandbox");
	/* If the keeper has failed in the meantime, its pending answer explains why. */
	else if (frame_send(keeper_conn->request_fd, FRAME_LAUNCH, cgroup_location_codec, &place) <
			 0 &&
		 errno != EPIPE)
		status = error_from_errno(err, "cannot reach " INIT_NAME);
	wire_free(cgroup_location_codec, &place);
	return status;
}

const struct engine native_engine = {
	.name = "native",
	.role = "native",
	.network_enforcer = "namespace",
	.is_automatic = true,
	.is_isolated = true,
	.keeps_files = true,
	.stores_images = true,
	.has_host_image = true,
	.overlays_host_files = true,
	.limits_pids = true,
	.filters_outbound = true,
	.redirects = true,
	.check_host = native_check_host,
	.find_image = find_image,
	.find_project_owner = find_project_owner,
	.plan = plan_sandbox,
	.serve_keeper = serve_keeper,
	.has_same_image = has_same_image,
	.prepare_fork = native_prepare_fork,
	.reset_files = native_reset_files,
	.find_snapshot_ids = find_snapshot_ids,
	.pull_image = native_pull_image,
	.import_image = native_import_image,
	.export_image = native_export_image,
	.list_images = native_list_images,
	.remove_image = native_remove_image,
	.prune_images = native_prune_images,
	.describe_images = native_describe_images,
};
