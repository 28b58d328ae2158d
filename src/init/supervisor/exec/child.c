#include "init/supervisor/exec/child.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "fs/path.h"
#include "init/supervisor/exec/drop_privileges.h"
#include "init/supervisor/exec/execve.h"
#include "init/supervisor/exec/user_directories.h"
#include "init/supervisor/network/proxy_variables.h"
#include "init/supervisor/notify/install_filter.h"
#include "init/supervisor/state.h"
#include "proto/launch.h"
#include "proto/request.h"

/* Returns 1 if the command has a seccomp listener. */
static int prepare_child(const struct supervisor *sup, const struct child *child,
			 struct vitro_error *err)
{
	const int keep[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, child->channel,
			     child->listener_socket };
	int status = command_cgroup_enter(&child->cgroup, err);
	sigset_t none;

	/*
	 * Close them on failure too, since this process lingers and would hold other commands'
	 * pipes open.
	 */
	if (close_other_fds(keep, ARRAY_SIZE(keep)) < 0)
		return error_from_errno(err, "cannot close descriptors");
	TRY(status);
	sigemptyset(&none);
	if (setsid() < 0 || signal(SIGPIPE, SIG_DFL) == SIG_ERR ||
	    sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return error_from_errno(err, "cannot start a session");
	TRY(confine_resources(sup, child->tag, err));
	if (!sup->options.is_confining)
		return 0;
	return install_filter(child->shared_page, sup->settings, child->listener_socket, err);
}

/* A container's root can replace /dev/null. Stdin then stays the empty pipe that it is. */
static void take_null_input(void)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;

	if (fstat(null, &st) == 0 && is_null_device(&st) && fcntl(null, F_SETFL, 0) == 0)
		dup2(null, STDIN_FILENO);
}

/*
 * Opening /dev/stdout checks the stream's owner and mode, also after the program has changed its
 * user. Only processes that may trace the program reach its pipes. A terminal has a name, so it is
 * opened up only in a sandbox that has no other command.
 */
static int take_streams(const struct supervisor *sup, const int streams[3],
			const struct spawn *spawn, const struct account *account,
			struct vitro_error *err)
{
	for (int i = 0; i < 3; i++) {
		if (dup2(streams[i], i) < 0)
			return error_from_errno(err, "cannot give the program its streams");
		if (!spawn->terminal || (sup->options.is_confining && !sup->settings->persistent))
			fchmod(i, 0666);
		/* If the ID is not mapped, a later step reports that. */
		if (account->uid != geteuid() && fchown(i, account->uid, (gid_t)-1) < 0)
			continue;
	}
	if (spawn->terminal && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
		return error_from_errno(err, "cannot give the program its terminal");
	if (spawn->no_input && !spawn->terminal)
		take_null_input();
	return 0;
}

/* `env` has already been deduplicated, so it has each name once. */
static void unset_variable(struct strlist *env, const char *name)
{
	const size_t length = strlen(name);

	for (size_t i = 0; i < env->count; i++) {
		if (strncmp(env->items[i], name, length) != 0 || env->items[i][length] != '=')
			continue;
		free(env->items[i]);
		memmove(env->items + i, env->items + i + 1, (env->count-- - i) * sizeof(char *));
		return;
	}
}

static int make_environment(const struct supervisor *sup, const struct spawn *spawn,
			    const struct account *account, bool has_listener, struct strlist *env)
{
	TRY(strlist_add(env, "PATH=" DEFAULT_PATH));
	TRY(strlist_take(env, format_text("HOME=%s", account->home)));
	if (sup->options.is_confining)
		TRY(strlist_add(env, "HOSTNAME=" HOSTNAME));
	if (sup->settings->is_login) {
		TRY(strlist_take(env, format_text("USER=%s", account->name)));
		TRY(strlist_take(env, format_text("LOGNAME=%s", account->name)));
		TRY(strlist_take(env, format_text("SHELL=%s", account->shell)));
	}
	if (spawn->terminal)
		TRY(strlist_add(env, "TERM=xterm"));
	TRY(strlist_extend(env, &sup->settings->env));
	TRY(proxy_variables_add(sup->settings, has_listener && sup->settings->redirects, env));
	TRY(strlist_extend(env, &spawn->env));
	TRY(env_deduplicate(env));
	for (size_t i = 0; i < spawn->unset.count; i++)
		unset_variable(env, spawn->unset.items[i]);
	return 0;
}

static int enter_workdir(const struct supervisor *sup, const struct spawn *spawn,
			 struct vitro_error *err)
{
	AUTO_FREE char *path =
		path_clean(sup->settings->workdir, spawn->workdir ? spawn->workdir : ".");

	if (!path)
		return error_no_memory(err);
	if (chdir(path) < 0)
		return error_from_path(err, "cannot enter the working directory %s", path);
	return 0;
}

/* Returns only if the program could not be run. The process ends then, so nothing is freed. */
static int exec_job(const struct supervisor *sup, const struct child *child, bool has_listener,
		    int fds[MAX_PASSED_FDS], struct termination *termination,
		    struct vitro_error *err)
{
	AUTO_STRLIST struct strlist env = { 0 };
	AUTO_BUFFER struct buffer body = { 0 };
	struct account account = sup->account;
	struct spawn spawn = { 0 };
	int is_observed;

	if (lseek(fds[3], 0, SEEK_SET) < 0 || read_to_end(fds[3], FRAME_MAX_BODY, &body) < 0 ||
	    wire_decode(spawn_codec, &spawn, body.data, body.size) < 0)
		return error_from_errno(err, "cannot read the command");
	if (spawn.user || !sup->has_account) {
		AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

		TRY(account_load(spawn.user ? spawn.user : sup->settings->user, &root, 1, &account,
				 err));
		user_add_missing(sup, root, &account);
	}
	TRY(take_streams(sup, fds, &spawn, &account, err));
	close_fds(fds, MAX_PASSED_FDS);
	TRY(confine_user(sup, &account, spawn.obeys_modes, err));
	TRY(enter_workdir(sup, &spawn, err));
	TRY(is_observed = install_observer_filter(child->shared_page, sup->settings,
						  child->listener_socket, err));
	if (make_environment(sup, &spawn, &account, has_listener || is_observed, &env) < 0)
		return error_no_memory(err);
	if (spawn.program_size)
		return program_exec_from_stdin(&spawn.argv, spawn.program_size, err);
	if (child->shared_page && !sup->settings->persistent &&
	    (spawn.trace == TRACE_ALWAYS || (spawn.trace && (has_listener || is_observed))))
		tracer_await(child->shared_page);
	return program_exec(&spawn.argv, &env,
			    child->shared_page ? child->shared_page->program : NULL, termination,
			    err);
}

static _Noreturn void child_main(const struct supervisor *sup, const struct child *child)
{
	struct termination termination = { 0 };
	struct vitro_error err;
	int fds[MAX_PASSED_FDS];
	int status = prepare_child(sup, child, &err);
	char go;

	/* A failure waits for the job too, so that there is someone to tell. */
	if (receive_with_fds(child->channel, &go, sizeof(go), fds, 0) <= 0)
		_exit(EXIT_FAILURE);
	if (status >= 0)
		status = exec_job(sup, child, status > 0, fds, &termination, &err);
	answer_send(child->channel, status, termination_codec, &termination, &err);
	_exit(EXIT_FAILURE);
}

int child_prepare(struct supervisor *sup, struct child *child, struct shared_page *shared_page,
		  struct vitro_error *err)
{
	AUTO_CLOSE int near = -1;
	AUTO_CLOSE int far = -1;
	AUTO_CLOSE int listener_near = -1;
	AUTO_CLOSE int listener_far = -1;
	pid_t pid;

	if (make_socket_pair(SOCK_SEQPACKET, &near, &far) < 0 ||
	    make_socket_pair(SOCK_SEQPACKET, &listener_near, &listener_far) < 0)
		return error_from_errno(err, "cannot make a socket");
	TRY(command_cgroup_create(&child->cgroup, &sup->options.sandbox_cgroup,
				  limit_of(sup, VITRO_MEMORY)->value, err));
	child->tag = --sup->last_tag;
	child->channel = far;
	child->listener_socket = listener_far;
	child->shared_page = shared_page;
	pid = command_cgroup_fork(&child->cgroup);
	if (pid == 0)
		child_main(sup, child);
	if (pid < 0) {
		int status = error_from_errno(err, "cannot start a process in the sandbox");

		if (errno == EAGAIN)
			error_hint(
				err,
				"it is at its --pids-limit; restart it, or wait for some to end");
		command_cgroup_remove(&child->cgroup);
		return status;
	}
	child->pid = pid;
	child->channel = take_fd(&near);
	child->listener_socket = take_fd(&listener_near);
	oom_watch_add(sup, &child->cgroup);
	return 0;
}

int child_launch(struct supervisor *sup, const struct child *child, const struct frame *spawn,
		 const int streams[3])
{
	/* The job goes in a file, because a long argv would fill the socket of a stopped child. */
	AUTO_CLOSE int job = memfd_create("job", MFD_CLOEXEC);
	const int fds[] = { streams[0], streams[1], streams[2], job };

	/* Send SIGCONT first: afterwards the child may be a program that has stopped itself. */
	if (job < 0 || write_all(job, spawn->body, spawn->size) < 0 ||
	    continue_after_freeze(sup, child->pid) < 0)
		return -1;
	return send_with_fds(child->channel, "", 1, fds, ARRAY_SIZE(fds));
}

bool child_has_execed(const struct child *child)
{
	char byte;

	return recv(child->channel, &byte, sizeof(byte), MSG_DONTWAIT | MSG_PEEK) == 0;
}

int child_report(const struct child *child, struct termination *termination,
		 struct vitro_error *err)
{
	char bytes[sizeof(*err) + 64];
	ssize_t got = recv(child->channel, bytes, sizeof(bytes), MSG_DONTWAIT);
	struct inbox inbox = { .bytes = { .data = bytes, .size = got > 0 ? (size_t)got : 0 } };
	struct frame frame;

	if (inbox_next(&inbox, &frame) <= 0)
		return 0;
	TRY(answer_decode(&frame, termination_codec, termination, err));
	return 1;
}

void child_discard(struct supervisor *sup, struct child *child)
{
	if (!child->pid)
		return;
	kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	child->pid = 0;
	child_release(sup, child);
}

int child_release(struct supervisor *sup, struct child *child)
{
	int64_t oom_kills;

	close_fd(&child->channel);
	close_fd(&child->listener_socket);
	if (!child->cgroup.name[0])
		return 0;
	oom_kills = command_cgroup_oom_kills(&child->cgroup);
	TRY(command_cgroup_remove(&child->cgroup));
	sup->oom.removals++;
	if (oom_kills > 0)
		sup->retired_oom_kills += oom_kills;
	return 0;
}
