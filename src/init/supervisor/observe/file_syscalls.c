/* Observes the system calls that name a file: exec, open, stat and escape attempts. */
#include <fcntl.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/path.h"
#include "fs/program.h"
#include "init/supervisor/observe/state.h"

#define ARGV_BYTES (32U << 10)
#define ARGV_WORDS 1024

static int open_path(int dir, const char *path)
{
	return open_resolved(dir, path, O_PATH, RESOLVE_NO_MAGICLINKS);
}

static bool means_absent(int cause)
{
	return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG;
}

bool path_exists(const char *path)
{
	AUTO_CLOSE int fd = open_path(AT_FDCWD, path);

	return fd >= 0 || !means_absent(errno);
}

static int directory_of(const struct task *task, const struct watched_call *call)
{
	return call->path > 0 ? (int)task_argument(task, 0) : AT_FDCWD;
}

/* Returns EVENT_CUT or 0. */
static unsigned read_argv(struct task *task, uint64_t address, struct strlist *argv)
{
	uint64_t words[ARGV_WORDS + 1];
	char text[ARGV_BYTES];
	size_t left = sizeof(text);
	size_t known = 0;

	for (size_t i = 0; address && i <= ARGV_WORDS; i++) {
		bool is_whole;

		if (i == known)
			known += task_read(task, address + i * sizeof(*words), words + i,
					   (i == 0 ? 32 : ARRAY_SIZE(words) - i) * sizeof(*words)) /
				 sizeof(*words);
		if (i < known && !words[i])
			break;
		if (i == known || i == ARGV_WORDS || left < 2)
			return EVENT_CUT;
		is_whole = task_read_text(task, words[i], text, left);
		if (strlist_add(argv, text) < 0 || !is_whole)
			return EVENT_CUT;
		left -= strlen(text) + 1;
	}
	return 0;
}

static char *missing_interpreter(int program)
{
	AUTO_CLOSE int fd = open(path_of_fd(program).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char name[SHEBANG_MAX];

	if (fd < 0 || !read_shebang(fd, name))
		return NULL;
	return name[0] == '/' && !path_exists(name) ? strdup(name) : NULL;
}

/*
 * The observer never sees a call's result, so this predicts it. If in doubt, it assumes that the
 * program runs.
 */
static bool can_run(int dir, const char *path, char **interpreter)
{
	AUTO_CLOSE int fd = open_path(dir, path);
	struct stat st;

	/* Making the path absolute for this process may have made it too long. */
	if (fd < 0 || fstat(fd, &st) < 0)
		return !means_absent(errno) || strlen(path) >= PATH_MAX;
	if (!S_ISREG(st.st_mode) || !(st.st_mode & 0111))
		return false;
	*interpreter = missing_interpreter(fd);
	return !*interpreter;
}

/*
 * Sets the event's topic and text. `path` is the name to report. If `lookup` is set, that is looked
 * up in `dir` to predict the result.
 */
static void predict_exec(struct event *event, const char *path, int dir, const char *lookup)
{
	char *interpreter = NULL;

	event->text = path ? path_clean("/", path) : NULL;
	if (!event->text || !lookup || can_run(dir, lookup, &interpreter))
		return;
	event->topic = TOPIC_MISSING;
	if (interpreter) {
		free(event->text);
		event->text = interpreter;
	} else if (event->argv.count > 0 &&
		   strcmp(event->argv.items[0], path_last_name(event->text)) == 0) {
		event->flags |= EVENT_SEARCHED;
	}
}

static void report_exec(struct observer *observer, struct task *task, struct event *event)
{
	if (event->topic == TOPIC_COMMANDS) {
		task_mark(task, observer->command_count);
		observer->command_count += observer->command_count < INT32_MAX;
	}
	event_queue_add(&observer->queue, event);
}

/* The first exec is made by vitro's own child, whose memory the supervisor cannot read. */
static void observe_first_exec(struct observer *observer, struct task *task)
{
	struct event event = task_event(task, TOPIC_COMMANDS);
	AUTO_FREE char *path =
		path_clean(observer->shared_page->workdir, observer->shared_page->program);
	struct resolved file;
	char input[PATH_MAX];

	event.command = NO_COMMAND;
	event.argv = observer->argv;
	if (observer->shared_page->workdir[0])
		event.cwd = observer->shared_page->workdir;
	if (path && resolve_path(task->pid, AT_FDCWD, path, true, &file))
		event.source = file.path;
	if (read_fd_link(task->pid, STDIN_FILENO, input))
		event.input = input;
	predict_exec(&event, path, AT_FDCWD, path);
	report_exec(observer, task, &event);
	free(event.text);
}

DEFINE_WIRE_RELEASE(release_event, struct event, event_codec)

void observe_exec(struct observer *observer, struct task *task, const struct watched_call *call)
{
	AUTO(release_event) struct event event = { 0 };
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int dir = -1;
	char given[PATH_MAX + 1];

	if (!observer->has_begun) {
		observe_first_exec(observer, task);
		return;
	}
	event = task_event(task, TOPIC_COMMANDS);
	if (task_read_text(task, task_argument(task, call->path), given, sizeof(given)))
		path = task_resolve_path(task, directory_of(task, call), given);
	/* A search of PATH is one command, and not one for each directory. */
	if (task->was_interrupted || (task->memory < 0 && !unread_exec_begin(observer, task->pid)))
		return;
	event.flags = read_argv(task, task_argument(task, call->path + 1), &event.argv);
	/* A directory that was removed still leads to its parent, and its name does not. */
	if (path && given[0] && given[0] != '/')
		dir = task_open_fd(task, directory_of(task, call));
	if (dir >= 0)
		predict_exec(&event, path, dir, given);
	else
		predict_exec(&event, path, AT_FDCWD, call->path > 0 && !given[0] ? NULL : path);
	if (path && event.topic == TOPIC_COMMANDS &&
	    read_exec_context(task, call, given, &event) < 0)
		observer->queue.has_lost_one = true;
	if (!task->was_interrupted)
		report_exec(observer, task, &event);
}

static unsigned access_flags(struct task *task, const struct watched_call *call)
{
	uint64_t flags = task_argument(task, call->path + 1);

	if (call->kind == CALL_STAT)
		return 0;
	if (call->kind == CALL_CREATE)
		return EVENT_OPENED | EVENT_WRITING;
	if (call->kind == CALL_OPEN_HOW && task_read(task, flags, &flags, sizeof(flags)) == 0)
		return 0;
	if (flags & O_PATH)
		return 0;
	return EVENT_OPENED | (flags & (O_ACCMODE | O_CREAT | O_TRUNC) ? EVENT_WRITING : 0);
}

void observe_path(struct observer *observer, struct task *task, const struct watched_call *call)
{
	AUTO_FREE char *clean = NULL;
	AUTO_FREE char *path = NULL;
	char given[PATH_MAX + 1];
	struct event event;
	bool exists;

	/* fstat() is implemented with an empty path. */
	if (!task_read_text(task, task_argument(task, call->path), given, sizeof(given)) ||
	    !given[0] || !(path = task_resolve_path(task, directory_of(task, call), given)))
		return;
	clean = path_clean("/", given[0] == '/' ? given : path);
	observer->queue.has_lost_one |= !clean;
	if (!clean)
		return;
	/* Before Linux 6.10, inotify takes even O_PATH for an open. */
	exists = strlist_has(&observer->decoys.paths, clean) ? access(clean, F_OK) == 0
							     : path_exists(path);
	event = task_event(task, TOPIC_PATHS);
	event.text = clean;
	event.flags = access_flags(task, call) | (exists ? EVENT_EXISTS : 0);
	event_queue_add(&observer->queue, &event);
}

static void name_namespaces(uint64_t flags, char *text)
{
	static const struct {
		uint32_t flag;
		const char *name;
	} kinds[] = {
		{ CLONE_NEWUSER, "user" },     { CLONE_NEWNS, "mount" },  { CLONE_NEWPID, "pid" },
		{ CLONE_NEWNET, "network" },   { CLONE_NEWIPC, "ipc" },	  { CLONE_NEWUTS, "uts" },
		{ CLONE_NEWCGROUP, "cgroup" }, { CLONE_NEWTIME, "time" },
	};
	char *at = text;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (flags & kinds[i].flag)
			at = stpcpy(stpcpy(at, at == text ? "" : ", "), kinds[i].name);
}

void observe_escape(struct observer *observer, struct task *task, const struct watched_call *call)
{
	struct event event = task_event(task, TOPIC_ESCAPES);
	char *name = (char *)call->name;
	char detail[PATH_MAX] = "";

	if (call->test == IF_ANY_BIT)
		name_namespaces(task_argument(task, call->argument) & call->operand, detail);
	else if (call->test == IF_EQUAL)
		stpcpy(detail, "vsock");
	else if (call->path != NO_ARGUMENT &&
		 !task_read_text(task, task_argument(task, call->path), detail, sizeof(detail)))
		detail[0] = '\0';
	/* The attempt is reported even if its detail could not be read. */
	task->was_unreadable = false;
	event.kind = call->escape;
	event.text = detail;
	event.argv = (struct strlist){ .items = &name, .count = 1 };
	event_queue_add(&observer->queue, &event);
}
