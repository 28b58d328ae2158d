/*
 * Observes who opens and changes files. An install makes these calls by the ten thousand, so the
 * usual case here opens nothing in /proc.
 */
#include <fcntl.h>
#include <string.h>

#include "fs/path.h"
#include "init/supervisor/observe/state.h"

static pid_t thread_of(const struct task *task)
{
	return (pid_t)task->notification->pid;
}

/* With `has_dir`, the argument before `index` is the directory to start from. */
static bool resolve_argument(struct task *task, int index, bool has_dir, bool follows,
			     struct resolved *file)
{
	char given[PATH_MAX];

	return task_peek_text(task, task_argument(task, index), given, sizeof(given)) &&
	       resolve_path(thread_of(task),
			    has_dir ? (int)task_argument(task, index - 1) : AT_FDCWD, given,
			    follows, file);
}

static void report(struct observer *observer, const struct task *task, struct event event)
{
	event.command = process_mark(thread_of(task));
	if (notification_is_waiting(task->listener, task->notification))
		event_queue_add(&observer->queue, &event);
}

static void report_write(struct observer *observer, const struct task *task, enum write_kind kind,
			 char *path, char *source)
{
	if (observer->shared_page->observe == OBSERVE_CHANGES)
		report(observer, task,
		       (struct event){ .topic = TOPIC_WRITES,
				       .kind = kind,
				       .text = path,
				       .source = source });
}

static bool read_how(struct task *task, const struct watched_call *call, struct open_how *how)
{
	const uint64_t argument = task_argument(task, call->path + 1);

	if (call->kind == CALL_OPEN_HOW)
		return task_read(task, argument, how, sizeof(*how)) == sizeof(*how);
	how->flags = call->kind == CALL_CREATE ? O_WRONLY | O_CREAT | O_TRUNC : (uint32_t)argument;
	return true;
}

void observe_open(struct observer *observer, struct task *task, const struct watched_call *call)
{
	struct open_how how = { 0 };
	struct resolved file;
	char given[PATH_MAX];
	bool is_exclusive, reads;

	if (!read_how(task, call, &how) || (how.flags & (O_PATH | O_DIRECTORY)))
		return;
	if (!task_peek_text(task, task_argument(task, call->path), given, sizeof(given)) ||
	    !given[0]) {
		/* That leaves no gap if it only reads, since inotify reports a decoy anyway. */
		if (observer->shared_page->observe == OBSERVE_CHANGES &&
		    !(how.flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
			task->was_unreadable = false;
		return;
	}
	is_exclusive = (how.flags & O_CREAT) && (how.flags & O_EXCL);
	if (!resolve_path(thread_of(task), call->path > 0 ? (int)task_argument(task, 0) : AT_FDCWD,
			  given + (how.resolve & RESOLVE_IN_ROOT ? strspn(given, "/") : 0),
			  !is_exclusive && !(how.flags & O_NOFOLLOW), &file) ||
	    (file.exists ? is_exclusive || !S_ISREG(file.st.st_mode) : !(how.flags & O_CREAT)))
		return;
	reads = file.exists && (how.flags & O_ACCMODE) != O_WRONLY && !(how.flags & O_TRUNC);
	if (file.exists)
		decoys_see_open(observer, task, &file, reads);
	if (reads && path_is_within_any(file.path, &observer->decoys.directories))
		report(observer, task,
		       (struct event){ .topic = TOPIC_PATHS,
				       .flags = EVENT_OPENED | EVENT_EXISTS,
				       .text = file.path });
	if (file.path[0] == '/' && (!file.exists || (how.flags & (O_ACCMODE | O_TRUNC))))
		report_write(observer, task, WRITE_CONTENTS, file.path, NULL);
}

static void observe_new_name(struct observer *observer, struct task *task,
			     const struct watched_call *call)
{
	const bool has_dir = call->path > 0;
	const bool is_link = call->kind == CALL_LINK;
	const bool follows = is_link && has_dir && (task_argument(task, 4) & AT_SYMLINK_FOLLOW);
	struct resolved old, new;
	const bool has_old = resolve_argument(task, call->path, has_dir, follows, &old);

	if (!has_old || !resolve_argument(task, call->path + 1 + has_dir, has_dir, false, &new) ||
	    (is_link ? new.exists : !old.exists))
		return;
	/* A file that was made with O_TMPFILE gets its first name. */
	if (!old.exists && (old.path[0] != '/' || !strstr(old.path, " (deleted)")))
		return;
	if (!old.exists)
		report_write(observer, task, WRITE_CONTENTS, new.path, NULL);
	else
		report_write(observer, task, is_link ? WRITE_LINK : WRITE_RENAME, new.path,
			     old.path);
}

void observe_write(struct observer *observer, struct task *task, const struct watched_call *call)
{
	const bool makes = call->kind == CALL_MAKE || call->kind == CALL_SYMLINK;
	const bool follows = call->kind == CALL_CHMOD || call->kind == CALL_TRUNCATE;
	struct resolved file;

	if (observer->shared_page->observe != OBSERVE_CHANGES)
		return;
	if (call->kind == CALL_RENAME || call->kind == CALL_LINK) {
		observe_new_name(observer, task, call);
		return;
	}
	if (call->path == NO_ARGUMENT
		    ? !resolve_path(thread_of(task), (int)task_argument(task, 0), "", false, &file)
		    : !resolve_argument(task, call->path, call->path > (call->kind == CALL_SYMLINK),
					follows, &file))
		return;
	if (file.exists != makes)
		report_write(observer, task,
			     makes			? WRITE_MAKE
			     : call->kind == CALL_CHMOD ? WRITE_MODE
			     : follows			? WRITE_CONTENTS
							: WRITE_DELETE,
			     file.path, NULL);
}
