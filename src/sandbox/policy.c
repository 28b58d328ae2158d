#include "sandbox/policy.h"

#include <limits.h>
#include <mntent.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"
#include "host/home.h"

#define WHOLE_HOME "a mount of a whole home folder is never offered"

static const char *const kernel_folders[] = { "/proc", "/sys", "/dev" };

int policy_check_target(const char *target, struct vitro_error *err)
{
	bool is_refused = strcmp(target, "/") == 0;

	for (size_t i = 0; i < ARRAY_SIZE(kernel_folders); i++)
		is_refused |= path_is_within(target, kernel_folders[i]);
	if (!is_refused || path_is_within(target, "/dev/shm"))
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "a mount at %s is refused: /, /proc, /sys and /dev are the sandbox's own",
			  target),
		err, "mount it elsewhere, such as at /sandbox");
}

/* Whether `source` is, or holds, what `path` resolves to. */
static bool holds(const char *source, const char *path)
{
	AUTO_FREE char *resolved = path && path[0] == '/' ? realpath(path, NULL) : NULL;

	return resolved && path_is_within(resolved, source);
}

/* Some systems make /home a link. */
static bool is_in_homes_folder(const char *source)
{
	AUTO_FREE char *homes = realpath("/home", NULL);
	AUTO_FREE char *parent = path_clean(source, "..");

	return !parent || strcmp(parent, homes ? homes : "/home") == 0;
}

static bool holds_a_home(const char *source)
{
	struct passwd *found = NULL;
	struct passwd entry;
	char space[4096];

	if (holds(source, "/root") || holds(source, "/home") || is_in_homes_folder(source))
		return true;
	getpwuid_r(geteuid(), &entry, space, sizeof(space), &found);
	return found && holds(source, found->pw_dir);
}

static bool is_engine_socket_name(const char *name)
{
	static const char *const names[] = { "docker.sock", "podman.sock", "containerd.sock",
					     "crio.sock" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

/* Those that are configured, and those that have the usual names near its top. */
static bool holds_an_engine_socket(const char *source)
{
	static const char *const variables[] = { "DOCKER_HOST", "CONTAINER_HOST" };
	static const char *const usual[] = { "docker.sock", "podman.sock", "podman/podman.sock",
					     "run/docker.sock", "desktop/docker.sock" };
	struct stat st;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *address = getenv(variables[i]);

		if (address && strncmp(address, "unix://", 7) == 0 && holds(source, address + 7))
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		char path[PATH_MAX + 32];

		snprintf(path, sizeof(path), "%s/%s", source, usual[i]);
		if (lstat(path, &st) == 0 && S_ISSOCK(st.st_mode))
			return true;
	}
	return is_engine_socket_name(path_last_name(source));
}

static bool touches_vitro_home(const char *source)
{
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *resolved = NULL;

	if (home_path(&home, NULL) < 0)
		return false;
	resolved = realpath(home, NULL);
	if (!resolved)
		resolved = path_clean("/", home);
	return !resolved || path_is_within(resolved, source) || path_is_within(source, resolved);
}

/* A mount takes along all that is mounted below it, such as the /proc of a chroot. */
static bool holds_a_kernel_mount(const char *source)
{
	static const char *const types[] = { "proc",   "sysfs",	 "devtmpfs",
					     "devpts", "cgroup", "cgroup2" };
	FILE *table = setmntent("/proc/self/mounts", "re");
	char space[2 * PATH_MAX];
	struct mntent mount;
	bool found = false;

	while (table && !found && getmntent_r(table, &mount, space, sizeof(space)))
		for (size_t i = 0; i < ARRAY_SIZE(types); i++)
			found |= strcmp(mount.mnt_type, types[i]) == 0 &&
				 (path_is_within(mount.mnt_dir, source) ||
				  path_is_within(source, mount.mnt_dir));
	if (table)
		endmntent(table);
	return found;
}

/* Returns the rule that `source` breaks as a mount or as a root folder, or NULL. */
static const char *broken_rule(const char *source)
{
	if (strcmp(source, "/") == 0)
		return "a mount of / is never offered";
	if (path_is_within(source, "/run") && !is_engine_socket_name(path_last_name(source)))
		return "a mount of /run is never offered";
	for (size_t i = 0; i < ARRAY_SIZE(kernel_folders); i++)
		if (path_is_within(source, kernel_folders[i]))
			return "a mount of /proc, /sys or /dev is never offered";
	if (holds(source, getenv("HOME")))
		return WHOLE_HOME;
	if (touches_vitro_home(source))
		return "a mount of VITRO_HOME, which has the sockets of sandboxes, is never offered";
	return NULL;
}

static const char *broken_mount_rule(const char *source)
{
	const char *rule = broken_rule(source);
	struct stat st;

	if (rule)
		return rule;
	if (holds_a_home(source))
		return WHOLE_HOME;
	if (holds_an_engine_socket(source))
		return "a mount of an engine's socket is never offered";
	if (stat(source, &st) == 0 && (S_ISCHR(st.st_mode) || S_ISBLK(st.st_mode)))
		return "devices are never offered";
	if (holds_a_kernel_mount(source))
		return "it has a /proc, /sys or /dev mounted in it, and those are never offered";
	return NULL;
}

static bool is_allowed(const char *source, const struct strlist *allowed)
{
	AUTO_FREE char *here = getcwd(NULL, 0);

	return path_is_within_any(source, allowed) || (here && path_is_within(source, here));
}

int policy_resolve_source(const char *given, char **source, struct vitro_error *err)
{
	AUTO_FREE char *resolved = realpath(given, NULL);
	const char *rule = NULL;
	int cause = errno;

	/* A rule is named even where what it guards does not exist. */
	if (resolved || given[0] == '/')
		rule = broken_mount_rule(resolved ? resolved : given);
	if (rule)
		return with_hint(
			error_set(err, VITRO_E_REFUSED, "cannot mount %s: %s", given, rule), err,
			"mount or --copy only the folder that the program needs");
	errno = cause;
	if (!resolved)
		return with_hint(error_from_path(err, "cannot mount %s", given), err,
				 "the source is a path on this machine");
	*source = take_pointer(&resolved);
	return 0;
}

static int check_share(const struct share *share, const struct strlist *allowed,
		       struct vitro_error *err)
{
	AUTO_FREE char *source = NULL;

	TRY(policy_resolve_source(share->source, &source, err));
	if (strcmp(source, share->source) != 0)
		return error_set(err, VITRO_E_REFUSED, "cannot mount %s: it now leads to %s",
				 share->source, source);
	if (allowed && !is_allowed(source, allowed))
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "cannot mount %s: it is outside the current folder",
					   source),
				 err, "allow its folder with --allow-path");
	return 0;
}

int policy_apply(struct blueprint *blueprint, const struct strlist *allowed,
		 struct vitro_error *err)
{
	const char *rootfs = blueprint->rootfs;
	const char *rule = rootfs ? broken_rule(rootfs) : NULL;

	if (rule)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "cannot use %s as the root folder: %s", rootfs, rule),
				 err, "for this machine's programs, use --image host");
	for (size_t i = 0; i < blueprint->share_count; i++)
		TRY(check_share(&blueprint->shares[i], allowed, err));
	return 0;
}

void policy_drop_unusable_shares(struct blueprint *blueprint)
{
	for (size_t i = blueprint->share_count; i-- > 0;) {
		struct share *share = &blueprint->shares[i];

		if (check_share(share, NULL, NULL) == 0)
			continue;
		free(share->source);
		free(share->target);
		*share = blueprint->shares[--blueprint->share_count];
	}
}
