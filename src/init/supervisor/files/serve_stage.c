#include "init/supervisor/files/serve_stage.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/path.h"
#include "fs/program.h"
#include "init/supervisor/state.h"

#define NOBODY 65534

struct input_file {
	int dir;
	int file;
};

static void input_release(struct input_file *input)
{
	close_fd(&input->dir);
	close_fd(&input->file);
}

DEFINE_WIRE_RELEASE(request_release, struct stage_request, stage_request_codec)

/* A program may change user, so anyone can write a log. */
static int make_directory(const char *path, int *directory)
{
	TRY(mkdir(path, 0755));
	TRY(*directory = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
	return mkdirat(*directory, STAGE_LOGS, 01777);
}

static int write_hooks(int directory, const struct strlist *hooks)
{
	AUTO_CLOSE int dir = -1;

	TRY(mkdirat(directory, STAGE_HOOKS, 0755));
	TRY(dir = openat(directory, STAGE_HOOKS, O_PATH | O_CLOEXEC));
	for (size_t i = 0; i + 1 < hooks->count; i += 2) {
		AUTO_CLOSE int file =
			openat(dir, hooks->items[i], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);

		TRY(file);
		TRY(write_all(file, hooks->items[i + 1], strlen(hooks->items[i + 1])));
	}
	return 0;
}

/* On Docker and Podman, only the supervisor knows the image's variables. */
static int copy_variables(const struct strlist *env, const struct strlist *names,
			  struct strlist *copies)
{
	for (size_t i = 0; i < names->count; i++) {
		const char *value = env_get(env, names->items[i]);

		if (value)
			TRY(strlist_take(copies, format_text("%s=%s", names->items[i], value)));
	}
	return 0;
}

static int check_place(const struct supervisor *sup, const char *place, const char *path,
		       struct vitro_error *err)
{
	const struct strlist *foreign = &sup->options.files.foreign;

	for (size_t i = 0; i < foreign->count && !path_is_within(place, "/dev/shm"); i++)
		if (path_is_within(place, foreign->items[i]))
			return with_hint(error_set(err, VITRO_E_REFUSED,
						   "cannot put the input at %s: %s is a mount",
						   path, foreign->items[i]),
					 err, "name another place with --poc-mount");
	return 0;
}

static int create(struct input_file *input, const char *name)
{
	if (unlinkat(input->dir, name, 0) < 0 && errno != ENOENT)
		return -1;
	return input->file =
		       openat(input->dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
}

static int create_at_path(const struct supervisor *sup, const char *path, struct input_file *input,
			  struct vitro_error *err)
{
	AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *parent = path_clean(path, "..");
	char place[PATH_MAX] = "";

	TRY(check_place(sup, path, path, err));
	input->dir = parent ? make_dirs_in_root(root, parent, 0755) : -1;
	/* A symbolic link in the image may have led into a mount. */
	if (input->dir >= 0 && readlink(path_of_fd(input->dir).text, place, sizeof(place) - 1) > 0)
		TRY(check_place(sup, place, path, err));
	if (!place[0] || create(input, path_last_name(path)) < 0)
		return with_hint(error_from_errno(err, "cannot put the input at %s", path), err,
				 "name another place with --poc-mount, such as /tmp/poc");
	return 0;
}

static int create_in_directory(int directory, struct input_file *input)
{
	TRY(mkdirat(directory, STAGE_INPUTS, 0755));
	TRY(input->dir = openat(directory, STAGE_INPUTS, O_PATH | O_CLOEXEC));
	TRY(create(input, path_last_name(STAGE_INPUT)));
	return fchmodat(directory, STAGE_INPUTS, 0555, 0);
}

static int fill(int file, int pipe, uint64_t size)
{
	char bytes[1U << 16];

	while (size > 0) {
		const size_t wanted = size < sizeof(bytes) ? size : sizeof(bytes);

		errno = EPIPE;
		if (read_full(pipe, bytes, wanted) != (ssize_t)wanted)
			return -1;
		TRY(write_all(file, bytes, wanted));
		size -= wanted;
	}
	return 0;
}

/*
 * Whoever can write to a directory can replace what is in it, unless the directory is sticky and
 * another's. So the user keeps such a directory only through its group.
 */
static int chown_to_other_user(const struct supervisor *sup, const struct input_file *input)
{
	const struct account *user = &sup->account;
	const uid_t other = user->uid == 0 ? NOBODY : 0;
	struct stat st;

	TRY(fstat(input->dir, &st));
	TRY(fchown(input->file, other, (gid_t)-1));
	if (st.st_uid == user->uid) {
		/* gVisor does not take an O_PATH descriptor with AT_EMPTY_PATH. */
		TRY(fchownat(input->dir, ".", other, user->gid, 0));
		st.st_mode = (st.st_mode & ~(mode_t)S_IRWXG) | (st.st_mode & S_IRWXU) >> 3;
	}
	if (!(st.st_mode & (S_IWGRP | S_IWOTH)))
		return 0;
	return chmod(path_of_fd(input->dir).text, (st.st_mode & 0777) | S_ISVTX);
}

static int make_input_read_only(const struct supervisor *sup, const struct input_file *input,
				uint32_t *by)
{
	const struct supervisor_options *options = &sup->options;
	/* Without CAP_SETPCAP, root on the host would regain all its capabilities after an exec. */
	const bool can_drop_capabilities =
		options->is_confining || prctl(PR_CAPBSET_READ, CAP_SETPCAP) == 1;

	*by = options->make_read_only ? GUARD_MOUNT : GUARD_OWNER;
	if (options->make_read_only)
		return options->make_read_only(input->file);
	if (geteuid() == 0 && can_drop_capabilities) {
		if (chown_to_other_user(sup, input) == 0)
			return 0;
		/* There is no other id, or no right to use one. */
		if (errno != EINVAL && errno != EPERM)
			return -1;
	}
	*by = GUARD_MODE;
	return 0;
}

static bool find_on_path(const char *dirs, const char *name, char *path, size_t size)
{
	while (search_path_next(&dirs, name, path, size))
		if (path[0] == '/' && is_executable_file(path))
			return true;
	return false;
}

static void find_tool(const struct strlist *env, const struct stage_request *request,
		      struct staged *staged)
{
	const char *dirs = env_get(env, "PATH") ? env_get(env, "PATH") : DEFAULT_PATH;

	if (request->tool_variable && env_get(env, request->tool_variable))
		return;
	for (size_t i = 0; i < request->tools.count; i++)
		if (find_on_path(dirs, request->tools.items[i], staged->tool, sizeof(staged->tool)))
			return;
	staged->tool[0] = '\0';
}

int serve_stage(const struct supervisor *sup, const struct frame *frame, int pipe,
		struct staged *staged, struct vitro_error *err)
{
	AUTO(request_release) struct stage_request request = { 0 };
	AUTO(input_release) struct input_file input = { -1, -1 };
	AUTO_CLOSE int directory = -1;
	int status = 0;

	/* With these rights, no path may be followed that a workload could have made. */
	if (sup->settings->persistent || sup->busy || !LIST_EMPTY(&sup->commands) ||
	    frame_decode(frame, stage_request_codec, &request) < 0 || !request.directory ||
	    (request.path && !sup->options.is_confining))
		return error_set(err, VITRO_E_TRANSPORT,
				 "the request to stage an input is not valid");
	find_tool(&sup->settings->env, &request, staged);
	if (copy_variables(&sup->settings->env, &request.variables, &staged->variables) < 0)
		return error_no_memory(err);
	umask(0);
	if (make_directory(request.directory, &directory) < 0 ||
	    write_hooks(directory, &request.hooks) < 0)
		return error_from_errno(err, "cannot make %s for the logs", request.directory);
	if (!request.has_input)
		return 0;
	if (request.path)
		status = create_at_path(sup, request.path, &input, err);
	if (status < 0 && !(request.may_move && (err->cause == EROFS || err->cause == EACCES)))
		return status;
	staged->is_in_directory = input.file < 0;
	close_fd(staged->is_in_directory ? &input.dir : &directory);
	if ((staged->is_in_directory && create_in_directory(directory, &input) < 0) ||
	    fill(input.file, pipe, request.size) < 0)
		return error_from_errno(err, "cannot store the input in the sandbox");
	if (make_input_read_only(sup, &input, &staged->guard) < 0)
		return error_from_errno(err, "cannot make the input read-only");
	return 0;
}
