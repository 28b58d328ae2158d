/* Records what a program is started with: its directory, its streams and a few variables. */
#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "base/text/affix.h"
#include "fs/path.h"
#include "init/supervisor/observe/state.h"

#define MAX_VARIABLES 16384
#define MAX_KEPT_VARIABLES 32
#define MAX_VARIABLE_SIZE 1024
#define MAX_SETUP_SCRIPT (128U << 10)

/* Those by which package managers tell a script whose it is. No other value leaves the process. */
static const char *const kept_variables[] = {
	"npm_lifecycle_event=",
	"npm_lifecycle_script=",
	"npm_package_json=",
	"npm_package_name=",
	"npm_package_version=",
	"DPKG_MAINTSCRIPT_PACKAGE=",
	"DPKG_MAINTSCRIPT_NAME=",
	"APK_PACKAGE=",
	"APK_SCRIPT=",
	"CARGO_PKG_NAME=",
	"CARGO_PKG_VERSION=",
	"PEP517_BUILD_BACKEND=",
	"_PYPROJECT_HOOKS_BUILD_BACKEND=",
};
#define LONGEST_NAME 32

/* The strings of an environment mostly lie together, so one read serves many. */
struct window {
	uint64_t address;
	size_t size;
	char bytes[4096];
};

static bool is_wanted(struct task *task, struct window *window, uint64_t address)
{
	size_t offset = address - window->address;

	if (offset >= window->size || window->size - offset < LONGEST_NAME) {
		window->address = address;
		window->size = task_read(task, address, window->bytes, sizeof(window->bytes) - 1);
		window->bytes[window->size] = '\0';
		offset = 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kept_variables); i++)
		if (starts_with(window->bytes + offset, kept_variables[i]))
			return true;
	return false;
}

static int read_variables(struct task *task, uint64_t address, struct strlist *env)
{
	struct window window = { 0 };
	char text[MAX_VARIABLE_SIZE];
	uint64_t words[128];

	for (size_t done = 0, count = 1; address && count > 0 && done < MAX_VARIABLES;
	     done += count) {
		count = task_read(task, address + done * sizeof(*words), words, sizeof(words)) /
			sizeof(*words);
		for (size_t i = 0; i < count; i++) {
			if (!words[i] || env->count == MAX_KEPT_VARIABLES)
				return 0;
			/* One that was cut could end in the start of a secret. */
			if (is_wanted(task, &window, words[i]) &&
			    task_read_text(task, words[i], text, sizeof(text)))
				TRY(strlist_add(env, text));
		}
	}
	return 0;
}

static char *copy_link(pid_t thread, int fd)
{
	char link[PATH_MAX];

	return read_fd_link(thread, fd, link) ? strdup(link) : NULL;
}

static bool names_descriptor(const char *word)
{
	return starts_with(word, "/dev/fd/") ||
	       (starts_with(word, "/proc/") && strstr(word, "/fd/"));
}

/* A shell passes <(...) as /dev/fd/N. */
static char *find_input(pid_t thread, const struct strlist *argv)
{
	struct resolved file;

	for (size_t i = 1; i < argv->count; i++)
		if (names_descriptor(argv->items[i]) &&
		    resolve_path(thread, AT_FDCWD, argv->items[i], true, &file))
			return strdup(file.path);
	return copy_link(thread, STDIN_FILENO);
}

static bool is_python_build(const struct strlist *argv)
{
	for (size_t i = 1; i < argv->count && i < 4; i++)
		if (ends_with(argv->items[i], "/_in_process.py") ||
		    strstr(argv->items[i], "setuptools"))
			return true;
	return false;
}

/* A link could lead to a decoy, or to a file that blocks. One that is too long is left out. */
static char *read_setup_script(struct task *task)
{
	AUTO_CLOSE int dir = task_open_fd(task, AT_FDCWD);
	AUTO_CLOSE int file = openat(dir, "setup.py", O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int readable = -1;
	AUTO_BUFFER struct buffer text = { 0 };
	struct stat st;

	if (fstat(file, &st) < 0 || !S_ISREG(st.st_mode) || st.st_nlink != 1)
		return NULL;
	readable = open(path_of_fd(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return readable < 0 || read_to_end(readable, MAX_SETUP_SCRIPT, &text) < 0
		       ? NULL
		       : take_pointer(&text.data);
}

int read_exec_context(struct task *task, const struct watched_call *call, const char *given,
		      struct event *event)
{
	const pid_t thread = (pid_t)task->notification->pid;
	struct resolved file;

	if (resolve_path(thread, call->path > 0 ? (int)task_argument(task, 0) : AT_FDCWD, given,
			 true, &file))
		event->source = strdup(file.path);
	event->cwd = copy_link(thread, AT_FDCWD);
	event->input = find_input(thread, &event->argv);
	event->output = copy_link(thread, STDOUT_FILENO);
	if (is_python_build(&event->argv))
		event->setup_script = read_setup_script(task);
	return read_variables(task, task_argument(task, call->path + 2), &event->env);
}
