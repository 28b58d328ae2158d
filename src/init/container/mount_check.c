#include "init/container/mount_check.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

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
/* The shortest container ID is a pod's UID, with its dashes. */
#define SHORTEST_ID 36

#define REMEDY                                                                                    \
	"take it out of the engine's configuration: Podman's containers.conf, a mounts.conf, or " \
	"a runtime's hooks"

/* The requested mounts, with symbolic links resolved, and the actual mount table. */
struct expected_mounts {
	struct strlist shares;
	struct strlist tmpfs;
	struct strlist volumes;
	struct mount_table table;
	const struct mount *root;
	bool is_pod;
	bool is_emulated;
};

static void expected_release(struct expected_mounts *expected)
{
	strlist_release(&expected->shares);
	strlist_release(&expected->tmpfs);
	strlist_release(&expected->volumes);
	mount_table_release(&expected->table);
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

/* gVisor emulates devices and kernel files, and does not report a mount's source. */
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

static bool is_whole_file_system(const struct mount *mount, const char *type)
{
	return is_of_type(mount, type) && strcmp(mount->source, "/") == 0;
}

/* Every engine keeps what it makes for one container in a directory that is named by an id. */
static bool is_per_container(const struct expected_mounts *expected, const struct mount *mount)
{
	for (const char *at = mount->source; *at; at++)
		if (strspn(at, "0123456789abcdef-") >= SHORTEST_ID)
			return true;
	return expected->is_emulated;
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

/* A security module may deny access, to the workload as well. AppArmor checks only an open. */
static bool appears_empty(const char *directory)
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

/* Accepts a kernel file system under /proc or /sys, or an empty mount that masks part of one. */
static bool is_kernel_mount(const struct expected_mounts *expected, const struct mount *mount)
{
	if (is_of_type(mount, "proc"))
		return path_is_within(mount->point, "/proc");
	if (is_of_type(mount, "sysfs") || is_cgroup(mount))
		return mount->is_read_only || expected->is_emulated;
	if (strcmp(mount->point, "/sys/fs/cgroup") == 0)
		return is_whole_file_system(mount, "tmpfs");
	return mount->is_read_only && appears_empty(mount->point);
}

/*
 * The source is checked too, since a symbolic link in the image could lead any mount to such a
 * path.
 */
static bool is_engines_file(const struct expected_mounts *expected, const struct mount *mount)
{
	for (const struct engine_file *file = engine_files; file->path; file++) {
		AUTO_FREE char *real = realpath(file->path, NULL);

		if (real && strcmp(real, mount->point) == 0 &&
		    (expected->is_emulated || ends_with(mount->source, file->source)))
			return is_per_container(expected, mount);
	}
	return false;
}

/* Returns whether this is the directory that the supervisor runs from. */
static bool is_supervisor_mount(const struct mount *mount)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);

	return program && mount->is_read_only && path_is_within(mount->point, "/dev") &&
	       path_is_within(program, mount->point);
}

static bool is_in_every_container(const struct expected_mounts *expected, const struct mount *mount)
{
	static const char *const fresh[][2] = { { "/dev", "tmpfs" },
						{ "/dev/pts", "devpts" },
						{ "/dev/mqueue", "mqueue" } };
	struct stat st;

	for (size_t i = 0; i < ARRAY_SIZE(fresh); i++)
		if (strcmp(mount->point, fresh[i][0]) == 0)
			return is_whole_file_system(mount, fresh[i][1]) || expected->is_emulated;
	/* gVisor puts one of its own over a /tmp that is empty. */
	if (expected->is_emulated && is_whole_file_system(mount, "tmpfs"))
		return true;
	/* A rootless engine cannot make devices, and every engine hides files with /dev/null. */
	if (lstat(mount->point, &st) == 0 && is_harmless_device(&st))
		return true;
	if (path_is_within(mount->point, "/proc") || path_is_within(mount->point, "/sys"))
		return is_kernel_mount(expected, mount);
	return is_supervisor_mount(mount) || is_engines_file(expected, mount);
}

/* Podman and CRI-O keep their copies of what mounts.conf names in userdata. */
static bool is_volume(const struct expected_mounts *expected, const struct mount *mount)
{
	return is_per_container(expected, mount) && !strstr(mount->source, "/userdata/");
}

/* This works with any storage driver. kind binds such files over the machine's identity in /sys. */
static bool is_part_of_root(const struct expected_mounts *expected, const struct mount *mount)
{
	return strcmp(mount->device, expected->root->device) == 0 &&
	       path_is_within(mount->source, expected->root->source);
}

/* Returns whether it covers another mount that no recursive bind of a parent can explain. */
static bool is_stacked(const struct expected_mounts *expected, const struct mount *mount)
{
	for (size_t i = 0; i < expected->shares.count; i++)
		if (strcmp(mount->point, expected->shares.items[i]) != 0 &&
		    path_is_within(mount->point, expected->shares.items[i]))
			return false;
	for (const struct mount *other = expected->table.mounts; other < mount; other++)
		if (strcmp(other->point, mount->point) == 0)
			return !path_is_within(mount->point, "/dev");
	return false;
}

/*
 * The path is not enough: an image's symbolic links and volumes can put an extra mount at an
 * expected path.
 */
static bool is_accounted_for(const struct expected_mounts *expected, const struct mount *mount)
{
	if (mount == expected->root)
		return true;
	if (strlist_has(&expected->shares, mount->point))
		return !is_stacked(expected, mount);
	if (strlist_has(&expected->volumes, mount->point) ||
	    strlist_has(&expected->tmpfs, mount->point))
		return is_whole_file_system(mount, "tmpfs") || is_volume(expected, mount);
	/* On a machine in FIPS mode, Podman leaves a flag there, and binds parts of the image. */
	if (strcmp(mount->point, SECRETS) == 0)
		return is_per_container(expected, mount) && holds_at_most(SECRETS, "system-fips");
	if (is_part_of_root(expected, mount))
		return true;
	/* A cluster does not report an image's volumes. */
	return is_in_every_container(expected, mount) ||
	       (expected->is_pod && !mount->is_read_only && is_volume(expected, mount));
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

static int read_mounts(struct expected_mounts *expected, const struct container_mounts *mounts,
		       struct vitro_error *err)
{
	if (mount_table_read(&expected->table) < 0 ||
	    !(expected->root = mount_table_root(&expected->table)) ||
	    resolve_all(&mounts->foreign, &expected->shares) < 0 ||
	    resolve_all(&mounts->tmpfs, &expected->tmpfs) < 0 ||
	    resolve_all(&mounts->volumes, &expected->volumes) < 0)
		return error_from_errno(err, "cannot list the container's mounts");
	return 0;
}

/*
 * Writes only to the engine's own copy: a symbolic link in the image could lead `path` to a user's
 * file. Returns 1 if there is one.
 */
static int replace_text(const struct expected_mounts *expected, const char *path, const char *text)
{
	AUTO_FREE char *real = realpath(path, NULL);

	if (!real)
		return errno == ENOMEM ? -1 : 0;
	for (size_t i = 0; i < expected->table.count; i++) {
		const struct mount *mount = &expected->table.mounts[i];
		AUTO_CLOSE int file = -1;

		if (strcmp(mount->point, real) != 0 || mount->is_read_only ||
		    mount_is_hidden(mount) || !is_engines_file(expected, mount) ||
		    path_is_within_any(real, &expected->shares))
			continue;
		TRY(file = open(real, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC));
		return write_all(file, text, strlen(text)) < 0 ? -1 : 1;
	}
	return 0;
}

/* Podman makes no resolv.conf for a container without a network. */
static void add_resolv_conf(const struct expected_mounts *expected)
{
	AUTO_FREE char *etc = NULL;
	AUTO_CLOSE int file = -1;
	char text[sizeof(RESOLV_CONF_TEXT) + 1] = "";

	mkdir("/etc", 0755);
	etc = realpath("/etc", NULL);
	if (!etc || path_is_within_any(etc, &expected->shares))
		return;
	file = open("/etc/resolv.conf", O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (read(file, text, sizeof(text) - 1) > 0 && strcmp(text, RESOLV_CONF_TEXT) == 0)
		return;
	close_fd(&file);
	unlink("/etc/resolv.conf");
	file = open("/etc/resolv.conf", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	write_all(file, RESOLV_CONF_TEXT, strlen(RESOLV_CONF_TEXT));
}

int replace_name_files(const struct container_mounts *mounts, struct vitro_error *err)
{
	AUTO(expected_release) struct expected_mounts expected = { .is_emulated = is_gvisor() };
	int replaced;

	TRY(read_mounts(&expected, mounts, err));
	if (replace_text(&expected, "/etc/hosts", HOSTS_TEXT) < 0)
		return error_from_errno(err, "cannot replace the engine's /etc/hosts");
	replaced = replace_text(&expected, "/etc/resolv.conf",
				mounts->has_name_server ? RESOLV_CONF_TEXT : "");
	if (replaced < 0)
		return error_from_errno(err, "cannot replace the engine's /etc/resolv.conf");
	if (!replaced && mounts->has_name_server)
		add_resolv_conf(&expected);
	return 0;
}

int check_mounts(const struct container_mounts *mounts, bool is_pod, struct vitro_error *err)
{
	AUTO(expected_release)
	struct expected_mounts expected = { .is_pod = is_pod, .is_emulated = is_gvisor() };
	struct mount_table *table = &expected.table;

	TRY(read_mounts(&expected, mounts, err));
	for (size_t i = 0; i < table->count; i++)
		if (!is_accounted_for(&expected, &table->mounts[i]) &&
		    !mount_is_hidden(&table->mounts[i]))
			return refuse(&table->mounts[i], err);
	return 0;
}

/* The policy may even deny a look at the file's label, so this process's own is tried too. */
static bool is_under_selinux(const char *path)
{
	char label[256];

	return getxattr(path, "security.selinux", NULL, 0) > 0 ||
	       (read_text(AT_FDCWD, "/proc/self/attr/current", label, sizeof(label)) > 0 &&
		strstr(label, ":container_t:"));
}

/* The engine mounts a directory whatever its label, and programs would then see only EACCES. */
int check_labels(const struct container_mounts *mounts, struct vitro_error *err)
{
	for (size_t i = 0; i < mounts->foreign.count; i++) {
		const char *path = mounts->foreign.items[i];

		if (strlist_has(&mounts->host_files, path) || strcmp(path, "/etc/hosts") == 0 ||
		    faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 || errno != EACCES ||
		    !is_under_selinux(path))
			continue;
		return with_hint(
			error_set(
				err, VITRO_E_REFUSED,
				"the container may not read the mount at %s, probably because SELinux denies its label",
				path),
			err,
			"vitro never relabels your files; use --copy or the native engine, or run `chcon -R -t container_file_t` on the source");
	}
	return 0;
}

/*
 * A device can be put anywhere. But making one changes its directory, and an overlay then copies
 * all the directories above, so the rest of the image need not be walked. The image's own device
 * nodes are harmless: an engine opens a device to a container only along with a node for it.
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
	return check_devices_in("/", detect_creation_time(), err);
}
