#include "init/userns.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "init/host_program.h"

#define APPARMOR_SWITCH "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

static bool is_in_container(void)
{
	return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
	       access("/var/run/secrets/kubernetes.io", F_OK) == 0;
}

void userns_explain_refusal(struct vitro_error *err)
{
	/* Nobody should be told to lift a protection because descriptors or memory ran out. */
	if (err->cause != EPERM && err->cause != EACCES && err->cause != ENOSYS)
		return;
	if (read_number(AT_FDCWD, APPARMOR_SWITCH, "") == 1)
		error_hint(
			err,
			"AppArmor restricts user namespaces here, as on Ubuntu 24.04. To allow them, run "
			"`sudo DIR/apparmor/load PROGRAM`, where DIR is /usr/share/vitro, "
			"/usr/local/share/vitro or a checkout's data, and PROGRAM is this program's path");
	else if (is_in_container())
		error_hint(
			err,
			"this is a container: start it with --security-opt seccomp=unconfined "
			"--security-opt apparmor=unconfined --security-opt systempaths=unconfined");
}

int userns_namespace_error(struct vitro_error *err)
{
	int status = error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot set up namespaces");

	if (errno == ENOSPC)
		error_hint(err, "raise the sysctls user.max_{mnt,net,ipc,uts}_namespaces");
	else
		userns_explain_refusal(err);
	return status;
}

static int explain_no_namespace(struct vitro_error *err)
{
	int cause = errno;
	int status =
		error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot make a user namespace");

	if (cause == ENOSPC)
		error_hint(err, "they are turned off or used up: sudo sysctl -w "
				"user.max_user_namespaces=15000");
	else if (read_number(AT_FDCWD, "/proc/sys/kernel/unprivileged_userns_clone", "") == 0)
		error_hint(
			err,
			"they are turned off: sudo sysctl -w kernel.unprivileged_userns_clone=1");
	else if (cause == EINVAL)
		error_hint(err, "the kernel was built without them (CONFIG_USER_NS)");
	else
		userns_explain_refusal(err);
	if (cause == EPERM && !err->hint[0])
		error_hint(err,
			   "a seccomp filter, a security module or a chroot forbids them here");
	return status;
}

int userns_fork(uint64_t flags, int cgroup, pid_t *pid, struct vitro_error *err)
{
	struct clone_args args = {
		.flags = flags | CLONE_NEWUSER | CLONE_INTO_CGROUP,
		.exit_signal = SIGCHLD,
		.cgroup = (uint64_t)cgroup,
	};

	/*
	 * Container engines' filters tend to refuse clone3, so it is used only where it is needed.
	 */
	if (cgroup >= 0)
		*pid = (pid_t)syscall(SYS_clone3, &args, sizeof(args));
	else
		*pid = (pid_t)syscall(SYS_clone, flags | CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
	return *pid < 0 ? explain_no_namespace(err) : 0;
}

static int write_proc(pid_t pid, const char *file, const char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	return write_text(AT_FDCWD, path, text);
}

static int write_map(pid_t pid, const char *file, const struct id_map *map)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (size_t i = 0; i < map->count; i++)
		TRY(buffer_printf(&text, "%u %u %u\n", map->ranges[i].inside,
				  map->ranges[i].outside, map->ranges[i].count));
	return write_proc(pid, file, buffer_text(&text));
}

static pid_t start_mapper(pid_t pid, const struct id_map *map, int errors)
{
	AUTO_STRLIST struct strlist argv = { 0 };
	int status = strlist_add(&argv, map->program) | strlist_take(&argv, format_text("%d", pid));

	for (size_t i = 0; i < map->count; i++)
		status |= strlist_take(&argv, format_text("%u", map->ranges[i].inside)) |
			  strlist_take(&argv, format_text("%u", map->ranges[i].outside)) |
			  strlist_take(&argv, format_text("%u", map->ranges[i].count));
	return status < 0 ? -1 : host_program_start(argv.items, NULL, (int[]){ -1, -1, errors }, 3);
}

static bool succeeds(pid_t pid)
{
	int status;

	return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static int run_mappers(pid_t pid, const struct id_maps *maps, struct vitro_error *err)
{
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	char message[256] = "";
	pid_t for_users;
	pid_t for_groups;
	int good;

	if (make_pipe(&reader, &writer) < 0)
		return error_from_errno(err, "cannot make a pipe");
	for_users = start_mapper(pid, &maps->users, writer);
	for_groups = start_mapper(pid, &maps->groups, writer);
	close_fd(&writer);
	read_full(reader, message, sizeof(message) - 1);
	good = succeeds(for_users);
	good += succeeds(for_groups);
	if (good == 2)
		return 0;
	return with_hint(
		error_set(err, VITRO_E_ENGINE_UNAVAILABLE, "cannot map your subuid range: %.*s",
			  (int)strcspn(message, "\n"), message[0] ? message : "newuidmap failed"),
		err, "check your lines in /etc/subuid and /etc/subgid, and that %s is setuid",
		maps->users.program);
}

int userns_map(pid_t pid, const struct id_maps *maps, struct vitro_error *err)
{
	int status;

	if (maps->users.program)
		return run_mappers(pid, maps, err);
	if ((maps->privileged || write_proc(pid, "setgroups", "deny") == 0) &&
	    write_map(pid, "uid_map", &maps->users) == 0 &&
	    write_map(pid, "gid_map", &maps->groups) == 0)
		return 0;
	status = error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
				  "cannot map ids into a user namespace");
	userns_explain_refusal(err);
	return status;
}

int userns_open(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/user", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}

int userns_create(const struct id_maps *maps, struct vitro_error *err)
{
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	int status;
	pid_t pid;
	char byte;

	if (make_pipe(&reader, &writer) < 0)
		return error_from_errno(err, "cannot make a pipe");
	TRY(userns_fork(0, -1, &pid, err));
	if (pid == 0) {
		close_other_fds(&reader, 1);
		_exit(read(reader, &byte, 1) != 0);
	}
	status = userns_map(pid, maps, err);
	if (status == 0 && (status = userns_open(pid)) < 0)
		status = error_from_errno(err, "cannot open a user namespace");
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return status;
}

int userns_take_root(const struct id_maps *maps, struct vitro_error *err)
{
	if (!has_one_id(maps) &&
	    (setgroups(0, NULL) < 0 || setresgid(0, 0, 0) < 0 || setresuid(0, 0, 0) < 0))
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot become root of a user namespace");
	return 0;
}
