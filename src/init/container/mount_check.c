#include "init/container/mount_check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text/affix.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "init/container/detect.h"
#include "init/engine_files.h"
#include "proto/launch.h"

#define SECRETS "/run/secrets"
/* The shortest is a pod's, with its dashes. */
#define SHORTEST_ID 36

#define REMEDY                                                                                   \
	"take it out of the engine's own settings: Podman's containers.conf, a mounts.conf, or " \
	"a runtime's hooks"

/* What was asked for, by the paths that links have led it to, and what is there. */
struct order {
	struct strlist shares;
	struct strlist tmpfs;
	struct strlist volumes;
	struct mount_table table;
	const struct mount *root;
	bool is_pod;
	bool is_emulated;
};

static void order_release(struct order *order)
{
	strlist_release(&order->shares);
	strlist_release(&order->tmpfs);
	strlist_release(&order->volumes);
	mount_table_release(&order->table);
}

static int resolve_all(const struct strlist *paths, struct strlist *resolved)
{
	for (size_t i = 0; i < paths->count; i++) {
		char *real = realpath(paths->items[i], NULL);

		if (!real && errno == ENOMEM)
			return -1;
		TRY(strlist_take(resolved, real ? real : strdup(paths->items[i])));
	}
	return 0;
}

/* Its devices and kernel files are its own make, and it tells no mount's source. */
static bool is_gvisor(void)
{
	char version[128];

	return read_text(AT_FDCWD, "/proc/version", version, sizeof(version)) > 0 &&
	       strstr(version, " #1 SMP Sun Jan 10 15:06:54 PST 2016");
}

static bool is_of_type(const struct mount *mount, const char *type)
{
	return strcmp(mount->type, type) == 0;
}

static bool is_cgroup(const struct mount *mount)
{
	return is_of_type(mount, "cgroup") || is_of_type(mount, "cgroup2");
}

static bool is_whole(const struct mount *mount, const char *type)
{
	return is_of_type(mount, type) && strcmp(mount->source, "/") == 0;
}

/* Every engine keeps what it makes for one container in a directory that is named by an id. */
static bool is_made_to_order(const struct order *order, const struct mount *mount)
{
	for (const char *at = mount->source; *at; at++)
		if (strspn(at, "0123456789abcdef-") >= SHORTEST_ID)
			return true;
	return order->is_emulated;
}

static bool holds_at_most(const char *directory, const char *name)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found = walk_start(&walk, AT_FDCWD, directory);

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0)
		if (strcmp(entry.path, name) != 0)
			return false;
	return found == 0;
}

/* A security module may forbid a look, and the workload's too. AppArmor heeds only an open. */
static bool shows_nothing(const char *directory)
{
	AUTO_CLOSE int dir = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 ? errno == EACCES : holds_at_most(directory, "");
}

static bool is_harmless_device(const struct stat *st)
{
	/* null, zero, full, random, urandom, tty and ptmx. */
	static const unsigned numbers[][2] = { { 1, 3 }, { 1, 5 }, { 1, 7 }, { 1, 8 },
					       { 1, 9 }, { 5, 0 }, { 5, 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(numbers) && S_ISCHR(st->st_mode); i++)
		if (st->st_rdev == makedev(numbers[i][0], numbers[i][1]))
			return true;
	return false;
}

/* Under /proc and /sys: the kernel's own, or something empty that hides a part of it. */
static bool is_kernels(const struct order *order, const struct mount *mount)
{
	if (is_of_type(mount, "proc"))
		return path_is_within(mount->point, "/proc");
	if (is_of_type(mount, "sysfs") || is_cgroup(mount))
		return mount->is_read_only || order->is_emulated;
	if (strcmp(mount->point, "/sys/fs/cgroup") == 0)
		return is_whole(mount, "tmpfs");
	return mount->is_read_only && shows_nothing(mount->point);
}

/* Its source is named too, since a link in the image could lead any mount to such a place. */
static bool is_engines_file(const struct order *order, const struct mount *mount)
{
	for (const struct engine_file *file = engine_files; file->path; file++) {
		AUTO_FREE char *real = realpath(file->path, NULL);

		if (real && strcmp(real, mount->point) == 0 &&
		    (order->is_emulated || ends_with(mount->source, file->source)))
			return is_made_to_order(order, mount);
	}
	return false;
}

/* The directory that the supervisor runs from. */
static bool is_own(const struct mount *mount)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	return program && mount->is_read_only && path_is_within(mount->point, "/dev") &&
	       path_is_within(program, mount->point);
}

static bool is_in_every_container(const struct order *order, const struct mount *mount)
{
	static const char *const fresh[][2] = { { "/dev", "tmpfs" },
						{ "/dev/pts", "devpts" },
						{ "/dev/mqueue", "mqueue" } };
	struct stat st;

	for (size_t i = 0; i < ARRAY_SIZE(fresh); i++)
		if (strcmp(mount->point, fresh[i][0]) == 0)
			return is_whole(mount, fresh[i][1]) || order->is_emulated;
	/* gVisor puts one of its own over a /tmp that is empty. */
	if (order->is_emulated && is_whole(mount, "tmpfs"))
		return true;
	/* A rootless engine cannot make devices, and every engine hides files with /dev/null. */
	if (lstat(mount->point, &st) == 0 && is_harmless_device(&st))
		return true;
	if (path_is_within(mount->point, "/proc") || path_is_within(mount->point, "/sys"))
		return is_kernels(order, mount);
	return is_own(mount) || is_engines_file(order, mount);
}

/* Podman and CRI-O keep their copies of what mounts.conf names in userdata. */
static bool is_volume(const struct order *order, const struct mount *mount)
{
	return is_made_to_order(order, mount) && !strstr(mount->source, "/userdata/");
}

/* On any storage driver. kind binds such files over the machine's identity in /sys. */
static bool is_part_of_root(const struct order *order, const struct mount *mount)
{
	return strcmp(mount->device, order->root->device) == 0 &&
	       path_is_within(mount->source, order->root->source);
}

/* Whether it lies on another mount where no bind of a directory above can have brought one. */
static bool is_stacked(const struct order *order, const struct mount *mount)
{
	for (size_t i = 0; i < order->shares.count; i++)
		if (strcmp(mount->point, order->shares.items[i]) != 0 &&
		    path_is_within(mount->point, order->shares.items[i]))
			return false;
	for (const struct mount *other = order->table.mounts; other < mount; other++)
		if (strcmp(other->point, mount->point) == 0)
			return !path_is_within(mount->point, "/dev");
	return false;
}

/* A place is not enough: an image's links and volumes can put an added mount in an expected one. */
static bool is_accounted_for(const struct order *order, const struct mount *mount)
{
	if (mount == order->root)
		return true;
	if (strlist_has(&order->shares, mount->point))
		return !is_stacked(order, mount);
	if (strlist_has(&order->volumes, mount->point) || strlist_has(&order->tmpfs, mount->point))
		return is_whole(mount, "tmpfs") || is_volume(order, mount);
	/* On a machine in FIPS mode, Podman leaves a flag there, and binds parts of the image. */
	if (strcmp(mount->point, SECRETS) == 0)
		return is_made_to_order(order, mount) && holds_at_most(SECRETS, "system-fips");
	if (is_part_of_root(order, mount))
		return true;
	/* A cluster does not tell an image's volumes. */
	return is_in_every_container(order, mount) ||
	       (order->is_pod && !mount->is_read_only && is_volume(order, mount));
}

static int refuse(const struct mount *mount, struct vitro_error *err)
{
	if (is_cgroup(mount) && !mount->is_read_only)
		return with_hint(
			error_set(
				err, VITRO_E_REFUSED,
				"the engine mounted the cgroup at %s writable, so the workload might change it",
				mount->point),
			err,
			"Docker does so under userns-remap; use rootless Docker, or the native engine");
	return with_hint(error_set(err, VITRO_E_REFUSED,
				   "the engine added a mount at %s, which vitro did not ask for",
				   mount->point),
			 err, REMEDY);
}

static int read_order(struct order *order, const struct lodging *lodging, struct vitro_error *err)
{
	if (mount_table_read(&order->table) < 0 ||
	    !(order->root = mount_table_root(&order->table)) ||
	    resolve_all(&lodging->foreign, &order->shares) < 0 ||
	    resolve_all(&lodging->tmpfs, &order->tmpfs) < 0 ||
	    resolve_all(&lodging->volumes, &order->volumes) < 0)
		return error_from_errno(err, "cannot list the container's mounts");
	return 0;
}

/* Only in the engine's own copy: a link in the image could lead `path` to a file of the user's. */
static int replace_text(const struct order *order, const char *path, const char *text)
{
	AUTO_FREE char *real = realpath(path, NULL);

	if (!real)
		return errno == ENOMEM ? -1 : 0;
	for (size_t i = 0; i < order->table.count; i++) {
		const struct mount *mount = &order->table.mounts[i];
		AUTO_CLOSE int file = -1;

		if (strcmp(mount->point, real) != 0 || mount->is_read_only ||
		    mount_is_hidden(mount) || !is_engines_file(order, mount) ||
		    path_is_within_any(real, &order->shares))
			continue;
		TRY(file = open(real, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC));
		return write_all(file, text, strlen(text));
	}
	return 0;
}

int replace_name_files(const struct lodging *lodging, bool has_network, struct vitro_error *err)
{
	AUTO(order_release) struct order order = { .is_emulated = is_gvisor() };

	TRY(read_order(&order, lodging, err));
	if (replace_text(&order, "/etc/hosts", HOSTS_TEXT) < 0)
		return error_from_errno(err, "cannot replace the engine's /etc/hosts");
	if (!has_network && replace_text(&order, "/etc/resolv.conf", "") < 0)
		return error_from_errno(err, "cannot empty the engine's /etc/resolv.conf");
	return 0;
}

int check_mounts(const struct lodging *lodging, bool is_pod, struct vitro_error *err)
{
	AUTO(order_release) struct order order = { .is_pod = is_pod, .is_emulated = is_gvisor() };
	struct mount_table *table = &order.table;

	TRY(read_order(&order, lodging, err));
	for (size_t i = 0; i < table->count; i++)
		if (!is_accounted_for(&order, &table->mounts[i]) &&
		    !mount_is_hidden(&table->mounts[i]))
			return refuse(&table->mounts[i], err);
	return 0;
}

/*
 * A device can be put anywhere. But making one changes its directory, and an overlay then copies
 * all the directories above, so the rest of the image need not be walked. Its own nodes are no way
 * in: an engine opens a device to a container only along with a node for it.
 */
static int check_devices_in(const char *top, struct timespec since, struct vitro_error *err)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found = walk_start(&walk, AT_FDCWD, top);

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		const mode_t mode = entry.st.st_mode;

		if (entry.event != WALK_ENTRY)
			continue;
		if (is_earlier(entry.st.st_ctim, since) ||
		    (S_ISDIR(mode) && is_mount(entry.dir, entry.name)))
			walk_skip(&walk);
		else if ((S_ISCHR(mode) || S_ISBLK(mode)) && !is_harmless_device(&entry.st))
			return with_hint(error_set(err, VITRO_E_REFUSED,
						   "the engine added the device %s%s, which vitro "
						   "did not ask for",
						   top, entry.path),
					 err, REMEDY);
	}
	return found < 0 ? error_from_errno(err, "cannot look for devices in %s", top) : 0;
}

int check_devices(struct vitro_error *err)
{
	if (is_gvisor())
		return 0;
	TRY(check_devices_in("/dev/", (struct timespec){ 0 }, err));
	TRY(check_devices_in("/dev/pts/", (struct timespec){ 0 }, err));
	return check_devices_in("/", find_birth(), err);
}
