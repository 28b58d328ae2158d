#include "sandbox/spec/mount_policy.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "engine/submounts.h"
#include "fs/mount_table.h"
#include "fs/path.h"
#include "host/home.h"

#define WHOLE_HOME "a mount of a whole home directory is never offered"
#define PROJECT_HAS_HOME "that would give the sandbox a whole home directory"
#define WHOLE_RUN "a mount of /run is never offered"
#define ENGINE_SOCKET "a mount of an engine's socket is never offered"
#define VITRO_HOME "a mount of VITRO_HOME, which has the sockets of sandboxes, is never offered"

static const char *const kernel_directories[] = { "/proc", "/sys", "/dev" };

int mount_policy_check_target(const char *target, struct vitro_error *err)
{
	bool is_refused = strcmp(target, "/") == 0;

	for (size_t i = 0; i < ARRAY_SIZE(kernel_directories); i++)
		is_refused |= path_is_within(target, kernel_directories[i]);
	if (!is_refused || path_is_within(target, "/dev/shm"))
		return 0;
	return with_hint(
		error_set(err, VITRO_E_REFUSED,
			  "a mount at %s is refused: /, /proc, /sys and /dev are the sandbox's own",
			  target),
		err, "mount it elsewhere, such as at /sandbox");
}

/*
 * A mount source that is being checked. Each check sets `rule` if the source violates one, and
 * fails if it cannot tell.
 */
struct candidate {
	const char *source;
	const char *rule;
	struct strlist mounts; /* mount points below it whose files would be exposed */
	struct vitro_error *err;
};

static void candidate_release(struct candidate *candidate)
{
	strlist_release(&candidate->mounts);
}

static int apply_rule(struct candidate *candidate, bool is_broken, const char *rule)
{
	if (is_broken && !candidate->rule)
		candidate->rule = rule;
	return 0;
}

static int cannot_check(const struct candidate *candidate, const char *what)
{
	return error_from_errno(candidate->err, "cannot check whether %s is safe to mount: %s",
				candidate->source, what);
}

static bool is_missing(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ELOOP || cause == ENAMETOOLONG;
}

/* Like realpath(), but trailing components that are missing or inaccessible are kept as written. */
static char *resolve_existing_prefix(const char *path)
{
	AUTO_FREE char *start = strdup(path);

	while (start) {
		AUTO_FREE char *resolved = realpath(start[0] ? start : "/", NULL);
		char *slash = strrchr(start, '/');

		if (resolved) {
			const char *rest = path + strlen(start);

			return path_clean(resolved, rest + strspn(rest, "/"));
		}
		if (!slash || (!is_missing(errno) && errno != EACCES))
			break;
		*slash = '\0';
	}
	return NULL;
}

/* Returns 1 on success, or 0 if the path is missing or inaccessible to the caller. */
static int stat_if_accessible(const struct candidate *candidate, const char *path, struct stat *st)
{
	if (fstatat(AT_FDCWD, path, st, AT_NO_AUTOMOUNT) == 0)
		return 1;
	return is_missing(errno) || errno == EACCES ? 0 : cannot_check(candidate, path);
}

/* A bind mount gives a directory a second path, which only its device and inode numbers reveal. */
static int protect_from_bind_mounts(struct candidate *candidate, char *path, const char *rule)
{
	for (char *end = strchr(path, '\0'); end && candidate->mounts.count > 0;
	     end = strrchr(path, '/')) {
		struct stat protected_st;
		int found;

		*end = '\0';
		TRY(found = stat_if_accessible(candidate, path[0] ? path : "/", &protected_st));
		for (size_t i = 0; found && i < candidate->mounts.count; i++) {
			struct stat st;
			int is_there;

			TRY(is_there =
				    stat_if_accessible(candidate, candidate->mounts.items[i], &st));
			apply_rule(candidate, is_there && is_same_file(&st, &protected_st), rule);
		}
	}
	return 0;
}

/* The source must not be, or contain, what `path` resolves to. */
static int protect_path(struct candidate *candidate, const char *path, const char *rule)
{
	AUTO_FREE char *resolved = NULL;

	if (!path || path[0] != '/' || (access(path, F_OK) < 0 && is_missing(errno)))
		return 0;
	if (!(resolved = resolve_existing_prefix(path)))
		return cannot_check(candidate, path);
	apply_rule(candidate, path_is_within(resolved, candidate->source), rule);
	return protect_from_bind_mounts(candidate, resolved, rule);
}

static int protect_homes(struct candidate *candidate, const char *rule)
{
	/* On some systems /home is a symbolic link. */
	AUTO_FREE char *homes = resolve_existing_prefix("/home");
	AUTO_FREE char *parent = homes ? path_clean(candidate->source, "..") : NULL;
	struct passwd *found = NULL;
	struct passwd entry;
	char space[16384];

	if (!parent)
		return cannot_check(candidate, "/home");
	apply_rule(candidate, strcmp(parent, homes) == 0, rule);
	TRY(protect_path(candidate, "/root", rule));
	TRY(protect_path(candidate, "/home", rule));
	errno = getpwuid_r(geteuid(), &entry, space, sizeof(space), &found);
	if (errno != 0 && errno != ENOENT && errno != ESRCH)
		return cannot_check(candidate, "your account");
	return found ? protect_path(candidate, found->pw_dir, rule) : 0;
}

static bool is_engine_socket_name(const char *name)
{
	static const char *const names[] = { "docker.sock", "podman.sock", "containerd.sock",
					     "crio.sock" };

	return MATCHES_ANY(name, names);
}

/* Checks the configured sockets, and the usual socket names near the top of the source. */
static int protect_engine_sockets(struct candidate *candidate)
{
	static const char *const variables[] = { "DOCKER_HOST", "CONTAINER_HOST" };
	static const char *const usual[] = { "docker.sock", "podman.sock", "podman/podman.sock",
					     "run/docker.sock", "desktop/docker.sock" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *address = getenv(variables[i]);

		if (address && starts_with(address, "unix://"))
			TRY(protect_path(candidate, address + strlen("unix://"), ENGINE_SOCKET));
	}
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++) {
		char path[PATH_MAX + 32];
		struct stat st;

		snprintf(path, sizeof(path), "%s/%s", candidate->source, usual[i]);
		if (lstat(path, &st) == 0)
			apply_rule(candidate, S_ISSOCK(st.st_mode), ENGINE_SOCKET);
		else if (!is_missing(errno) && errno != EACCES)
			return cannot_check(candidate, path);
	}
	return apply_rule(candidate, is_engine_socket_name(path_last_name(candidate->source)),
			  ENGINE_SOCKET);
}

static int protect_vitro_home(struct candidate *candidate)
{
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *resolved = NULL;

	TRY(home_path(&home, candidate->err));
	if (!(resolved = resolve_existing_prefix(home)))
		return cannot_check(candidate, home);
	apply_rule(candidate,
		   path_is_within(resolved, candidate->source) ||
			   path_is_within(candidate->source, resolved),
		   VITRO_HOME);
	return protect_from_bind_mounts(candidate, resolved, VITRO_HOME);
}

/* Applies the rules that hold for both a mount and a root directory. */
static int check_common_rules(struct candidate *candidate)
{
	const char *source = candidate->source;
	char run[] = "/run";

	apply_rule(candidate, strcmp(source, "/") == 0, "a mount of / is never offered");
	apply_rule(candidate,
		   path_is_within(source, run) && !is_engine_socket_name(path_last_name(source)),
		   WHOLE_RUN);
	for (size_t i = 0; i < ARRAY_SIZE(kernel_directories); i++)
		apply_rule(candidate, path_is_within(source, kernel_directories[i]),
			   "a mount of /proc, /sys or /dev is never offered");
	if (candidate->rule)
		return 0;
	TRY(protect_path(candidate, getenv("HOME"), WHOLE_HOME));
	TRY(protect_vitro_home(candidate));
	return protect_from_bind_mounts(candidate, run, WHOLE_RUN);
}

/* A mount includes everything that is mounted below it, such as the /proc of a chroot. */
static int check_mount_rules(struct candidate *candidate)
{
	AUTO(mount_table_release) struct mount_table table = { 0 };
	bool has_kernel_mount = false;
	struct stat st;
	int found;

	if (mount_table_read(&table) < 0)
		return with_hint(cannot_check(candidate, "cannot read the mount table"),
				 candidate->err, "vitro needs /proc to be mounted");
	for (size_t i = 0; i < table.count; i++) {
		const struct mount *mount = &table.mounts[i];
		const bool is_inside = path_is_within(mount->point, candidate->source);

		if (mount_is_kernel_interface(mount))
			has_kernel_mount |=
				is_inside || path_is_within(candidate->source, mount->point);
		else if (is_inside && strlist_add(&candidate->mounts, mount->point) < 0)
			return error_no_memory(candidate->err);
	}
	TRY(check_common_rules(candidate));
	if (candidate->rule)
		return 0;
	TRY(protect_homes(candidate, WHOLE_HOME));
	TRY(protect_engine_sockets(candidate));
	TRY(found = stat_if_accessible(candidate, candidate->source, &st));
	apply_rule(candidate, found && (S_ISCHR(st.st_mode) || S_ISBLK(st.st_mode)),
		   "devices are never offered");
	return apply_rule(
		candidate, has_kernel_mount,
		"it has a /proc, /sys or /dev mounted in it, and those are never offered");
}

static int check_rootfs(const char *rootfs, struct vitro_error *err)
{
	AUTO(candidate_release) struct candidate candidate = { .source = rootfs, .err = err };
	AUTO_SUBMOUNTS struct submounts below = { 0 };

	if (submounts_find(rootfs, TREE_ROOT, &below) < 0)
		return cannot_check(&candidate, "cannot read the mount table");
	for (size_t i = 0; i < below.directories.count; i++)
		if (strlist_take(&candidate.mounts,
				 format_text("%s%s", rootfs, below.directories.items[i])) < 0)
			return error_no_memory(err);
	TRY(check_common_rules(&candidate));
	if (!candidate.rule)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED, "cannot use %s as the root directory: %s",
				   rootfs, candidate.rule),
			 err, "%s",
			 candidate.mounts.count > 0
				 ? "if that is mounted in it, unmount it"
				 : "for this machine's programs, use --image host");
}

int mount_policy_check_project(const char *source, struct vitro_error *err)
{
	AUTO(candidate_release) struct candidate candidate = { .source = source, .err = err };
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *resolved = NULL;

	TRY(home_path(&home, err));
	if (!(resolved = resolve_existing_prefix(home)))
		return cannot_check(&candidate, home);
	apply_rule(&candidate, strcmp(source, "/") == 0, "it is the whole machine");
	apply_rule(&candidate, path_is_within(source, resolved), "vitro keeps its sandboxes there");
	apply_rule(&candidate, is_kernel_interface(AT_FDCWD, source) || strcmp(source, "/dev") == 0,
		   "the kernel generates its files");
	TRY(protect_path(&candidate, getenv("HOME"), PROJECT_HAS_HOME));
	TRY(protect_homes(&candidate, PROJECT_HAS_HOME));
	if (!candidate.rule)
		return 0;
	return with_hint(error_set(err, VITRO_E_REFUSED, "cannot use %s as the project: %s", source,
				   candidate.rule),
			 err, "name the directory that you are working on");
}

static bool is_allowed(const char *source, const struct strlist *allowed)
{
	AUTO_FREE char *here = getcwd(NULL, 0);

	return path_is_within_any(source, allowed) || (here && path_is_within(source, here));
}

int mount_policy_resolve_source(const char *given, char **source, struct vitro_error *err)
{
	AUTO_FREE char *resolved = realpath(given, NULL);
	const int cause = errno;
	AUTO(candidate_release)
	struct candidate candidate = { .source = resolved ? resolved : given, .err = err };

	/* Report a violated rule even if the path that it protects does not exist. */
	if (resolved || given[0] == '/')
		TRY(check_mount_rules(&candidate));
	if (candidate.rule)
		return with_hint(error_set(err, VITRO_E_REFUSED, "cannot mount %s: %s", given,
					   candidate.rule),
				 err, "mount or --copy only the directory that the program needs");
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

	if (share->origin == SHARE_OF_MASK && access(share->target, F_OK) < 0)
		return with_hint(error_from_path(err, "cannot hide %s", share->target), err,
				 "put it back; an empty one will do");
	if (share->origin == SHARE_OF_MASK || share->origin == SHARE_OF_VITRO)
		return 0;
	TRY(mount_policy_resolve_source(share->source, &source, err));
	if (strcmp(source, share->source) != 0)
		return error_set(err, VITRO_E_REFUSED, "cannot mount %s: it now leads to %s",
				 share->source, source);
	if (allowed && share->origin == SHARE_OF_USER && !is_allowed(source, allowed))
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "cannot mount %s: it is outside the current directory",
					   source),
				 err, "allow its directory with --allow-path");
	return 0;
}

int mount_policy_check(struct sandbox_config *config, const struct strlist *allowed,
		       struct vitro_error *err)
{
	if (config->rootfs)
		TRY(check_rootfs(config->rootfs, err));
	for (size_t i = 0; i < config->share_count; i++)
		TRY(check_share(&config->shares[i], allowed, err));
	return 0;
}

void mount_policy_drop_unusable(struct sandbox_config *config, bool keeps_tools)
{
	for (size_t i = config->share_count; i-- > 0;) {
		struct share *share = &config->shares[i];

		if ((keeps_tools && share->origin != SHARE_OF_USER) ||
		    check_share(share, NULL, NULL) == 0)
			continue;
		free(share->source);
		free(share->target);
		*share = config->shares[--config->share_count];
	}
}
