#include "support/fake_supervisor.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/io.h"
#include "fs/transfer/tree_copy.h"
#include "init/supervisor/files/serve_files.h"
#include "proto/request.h"

int fake_supervisor_unshare(void **state)
{
	AUTO_FREE char *users = format_text("0 %u 1", geteuid());
	AUTO_FREE char *groups = format_text("0 %u 1", getegid());

	(void)state;
	TRY(unshare(CLONE_NEWUSER | CLONE_NEWNS));
	TRY(write_text(AT_FDCWD, "/proc/self/setgroups", "deny"));
	TRY(write_text(AT_FDCWD, "/proc/self/uid_map", users));
	TRY(write_text(AT_FDCWD, "/proc/self/gid_map", groups));
	return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

int fake_supervisor_enter(void **state)
{
	struct fake_supervisor *supervisor = calloc(1, sizeof(*supervisor));

	*state = supervisor;
	if (!supervisor || temp_dir_enter(&supervisor->temp_dir) < 0)
		return -1;
	shell("mkdir -p top base/memory base/shared base/work upper scratch root shared");
	return 0;
}

int fake_supervisor_leave(void **state)
{
	AUTO_FREE struct fake_supervisor *supervisor = *state;

	fake_supervisor_stop(supervisor);
	return temp_dir_leave(&supervisor->temp_dir);
}

static int serve(const struct file_view *view, const struct frame *frame, int pipe,
		 struct vitro_error *err)
{
	if (frame->type == FRAME_FREEZE)
		return error_set(err, VITRO_E_REFUSED, "there is no workload");
	if (frame->type == FRAME_PUT)
		return serve_put(view, frame, pipe, err);
	return (frame->type == FRAME_GET ? serve_get : serve_diff)(view, frame, pipe, err);
}

static void answer_requests(int control_fd, const struct file_view *view)
{
	int fds[MAX_PASSED_FDS];
	char version;

	while (receive_with_fds(control_fd, &version, 1, fds, 0) > 0) {
		AUTO_INBOX struct inbox inbox = { 0 };
		struct vitro_error err;
		struct frame frame;

		if (inbox_wait(&inbox, fds[0], NEVER, &frame) == 0)
			answer_send(fds[0], serve(view, &frame, fds[1], &err), NULL, NULL, &err);
		close_fds(fds, MAX_PASSED_FDS);
	}
}

static void supervise(int control_fd, bool is_copy)
{
	int lowers[] = { open_directory("top"), open_directory("base") };
	struct file_layer layer = {
		.path = "/",
		.upper = open_directory("upper"),
		.lowers = lowers,
		.lower_count = ARRAY_SIZE(lowers),
		.is_copy = is_copy,
	};
	const struct file_view view = {
		.layers = &layer,
		.layer_count = 1,
		.tmpfs = { .items = (char *[]){ "/memory" }, .count = 1 },
		.foreign = { .items = (char *[]){ "/shared" }, .count = 1 },
		.workdir = "/work",
		.disk_limit = FAKE_SUPERVISOR_DISK_LIMIT,
	};

	signal(SIGPIPE, SIG_IGN);
	umask(0);
	if (chroot("root") == 0 && chdir("/") == 0)
		answer_requests(control_fd, &view);
}

static void mount_copy(void)
{
	AUTO_CLOSE int base = open_directory("base");
	AUTO_CLOSE int top = open_directory("top");
	AUTO_CLOSE int upper = open_directory("upper");

	assert_int_equal(tree_copy(base, upper, NULL), 0);
	assert_int_equal(tree_copy(top, upper, NULL), 0);
	assert_int_equal(mount("upper", "root", NULL, MS_BIND, NULL), 0);
}

int fake_supervisor_start(struct fake_supervisor *supervisor, bool is_copy)
{
	AUTO_CLOSE int far = -1;

	if (is_copy)
		mount_copy();
	else if (mount("overlay", "root", "overlay", 0,
		       "lowerdir=top:base,upperdir=upper,workdir=scratch,userxattr") < 0)
		fail_msg("cannot mount an overlay: errno %d", errno);
	assert_int_equal(mount("tmpfs", "root/memory", "tmpfs", 0, "size=1m"), 0);
	assert_int_equal(mount("shared", "root/shared", NULL, MS_BIND, NULL), 0);
	assert_int_equal(make_socket_pair(SOCK_SEQPACKET, &supervisor->control_fd, &far), 0);
	supervisor->pid = fork();
	if (supervisor->pid == 0) {
		close_fd(&supervisor->control_fd);
		supervise(far, is_copy);
		_exit(0);
	}
	assert_true(supervisor->pid > 0);
	return supervisor->control_fd;
}

void fake_supervisor_stop(struct fake_supervisor *supervisor)
{
	if (supervisor->pid > 0) {
		close_fd(&supervisor->control_fd);
		waitpid(supervisor->pid, NULL, 0);
	}
	supervisor->pid = 0;
	umount2("root", MNT_DETACH);
}
