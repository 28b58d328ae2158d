#include "init/supervisor/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "init/supervisor/exec/drop_privileges.h"
#include "init/supervisor/exec/outcome.h"
#include "init/supervisor/files/serve_files.h"
#include "init/supervisor/files/serve_stage.h"
#include "init/supervisor/serve_status.h"
#include "init/supervisor/state.h"
#include "proto/request.h"
#include "proto/stop_reason.h"

struct worker {
	LIST_ENTRY(worker) link;
	pid_t pid;
	int request_fd; /* to answer in its place if it is killed */
	enum kill_reason kill_reason;
};

struct fd_list {
	int *fds;
	size_t count;
};

static int keep_fd(struct fd_list *list, int fd)
{
	int *slot = ARRAY_ADD(list->fds, list->count);

	if (!slot)
		return -1;
	*slot = fd;
	return 0;
}

/* A worker that resolves a workload's paths holds nothing that leads out of the sandbox. */
static int close_unneeded_fds(const struct supervisor *sup, const struct incoming_request *call,
			      uint32_t type)
{
	const struct file_view *files = &sup->options.files;
	struct fd_list list = { 0 };
	int status = keep_fd(&list, call->request_fd) | keep_fd(&list, call->pipes[0]);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		status |= keep_fd(&list, fd);
	for (size_t i = 0; i < files->layer_count && (type == FRAME_DIFF || type == FRAME_STATS);
	     i++) {
		status |= keep_fd(&list, files->layers[i].upper);
		for (size_t j = 0; j < files->layers[i].snapshot_count; j++)
			status |= keep_fd(&list, files->layers[i].snapshots[j]);
		for (size_t j = 0; j < files->layers[i].lower_count; j++)
			status |= keep_fd(&list, files->layers[i].lowers[j]);
	}
	for (size_t i = 0; i < sup->watchdog.tmpfs_count && type == FRAME_STATS; i++)
		status |= keep_fd(&list, sup->watchdog.tmpfs[i]);
	for (size_t i = 0; i < CONTROLLER_COUNT && type == FRAME_STATS; i++)
		status |= keep_fd(&list, sup->options.sandbox_cgroup.dirs[i]);
	if (status == 0)
		status = close_other_fds(list.fds, list.count);
	free(list.fds);
	return status;
}

static int serve_files(const struct supervisor *sup, const struct frame *frame, int pipe,
		       struct vitro_error *err)
{
	const struct file_view *files = &sup->options.files;

	TRY(confine_worker(sup, err));
	umask(0);
	if (frame->type == FRAME_PUT)
		return serve_put(files, frame, pipe, err);
	if (frame->type == FRAME_GET)
		return serve_get(files, frame, pipe, err);
	return serve_diff(files, frame, pipe, err);
}

/* The process ends after the answer, so nothing is freed. */
static void worker_main(const struct supervisor *sup, struct incoming_request *call,
			const struct frame *frame, bool starts_frozen)
{
	struct stats stats = { .oom_kills = status_oom_kills(sup) };
	struct process_table table = { 0 };
	struct staged staged = { 0 };
	struct vitro_error err;
	int status = close_unneeded_fds(sup, call, frame->type);

	/* The supervisor's own SIGSTOP may come too late. */
	if (starts_frozen)
		raise(SIGSTOP);
	if (status < 0 || fcntl(call->request_fd, F_SETFL, 0) < 0) {
		answer_send(call->request_fd, error_from_errno(&err, "cannot start a worker"), NULL,
			    NULL, &err);
	} else if (frame->type == FRAME_SECRETS) {
		answer_send(call->request_fd, 0, strlist_codec, &sup->settings->secrets, &err);
	} else if (frame->type == FRAME_FAULT) {
		answer_send(call->request_fd, 0, fault_state_codec, &sup->tracer.fault, &err);
	} else if (frame->type == FRAME_DETACHED_LIST || frame->type == FRAME_DETACHED_OUTPUT) {
		detached_answer_query(sup, frame, call->request_fd);
	} else if (frame->type == FRAME_TOP) {
		status = status_list_processes(sup, &table, &err);
		answer_send(call->request_fd, status, process_table_codec, &table, &err);
	} else if (frame->type == FRAME_STATS) {
		status_read_usage(sup, &stats);
		answer_send(call->request_fd, 0, stats_codec, &stats, &err);
	} else if (frame->type == FRAME_STAGE) {
		status = serve_stage(sup, frame, call->pipes[0], &staged, &err);
		answer_send(call->request_fd, status, staged_codec, &staged, &err);
		wire_free(staged_codec, &staged);
	} else {
		status = serve_files(sup, frame, call->pipes[0], &err);
		answer_send(call->request_fd, status, NULL, NULL, &err);
	}
}

int worker_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		 struct vitro_error *err)
{
	const bool writes = frame->type == FRAME_PUT || frame->type == FRAME_STAGE;
	AUTO_FREE struct worker *worker = calloc(1, sizeof(*worker));
	const pid_t pid = worker ? fork() : -1;

	if (pid < 0)
		return error_from_errno(err, "cannot start a process in the sandbox");
	sup->file_readers += frame->type == FRAME_GET || frame->type == FRAME_DIFF;
	if (pid == 0) {
		if (frame->type == FRAME_PUT && sup->disk.is_on)
			sup->options.files.disk_used = (uint64_t)disk_used(sup);
		worker_main(sup, call, frame, writes && freeze_is_on(sup));
		_exit(EXIT_SUCCESS);
	}
	if (writes && freeze_add_writer(sup, pid) < 0) {
		kill(pid, SIGKILL);
		return error_no_memory(err);
	}
	worker->pid = pid;
	worker->request_fd = take_fd(&call->request_fd);
	LIST_INSERT_HEAD(&sup->workers, worker, link);
	take_pointer(&worker);
	return 0;
}

void workers_note_kill(struct supervisor *sup, enum kill_reason kill_reason)
{
	struct worker *worker;

	LIST_FOREACH (worker, &sup->workers, link)
		worker->kill_reason = kill_reason;
}

static int explain_kill(const struct supervisor *sup, const struct worker *worker, int number,
			struct vitro_error *err)
{
	if (worker->kill_reason != KILL_REASON_NONE)
		return error_set(err, VITRO_E_TRANSPORT, "the request was cut short: %s",
				 describe_mass_kill(sup, worker->kill_reason).text);
	if (sup->stopping)
		return error_stopped(&sup->exit_reason, err);
	return error_set(err, VITRO_E_TRANSPORT,
			 "the request was cut short: signal %d ended the process that served it",
			 number);
}

void workers_reaped(struct supervisor *sup, pid_t pid, int status)
{
	struct worker *worker;
	struct vitro_error err;

	LIST_FOREACH (worker, &sup->workers, link) {
		if (worker->pid != pid)
			continue;
		if (WIFSIGNALED(status) && set_nonblocking(worker->request_fd) == 0)
			answer_send(worker->request_fd,
				    explain_kill(sup, worker, WTERMSIG(status), &err), NULL, NULL,
				    &err);
		LIST_REMOVE(worker, link);
		close_fd(&worker->request_fd);
		free(worker);
		return;
	}
}
