#include "init/supervisor/exec/execve.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "fs/program.h"

static bool read_loader(int fd, char *name, size_t size)
{
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	for (unsigned i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;

		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) != sizeof(segment))
			break;
		if (segment.p_type == PT_INTERP)
			return pread(fd, name, size - 1, (off_t)segment.p_offset) > 0;
	}
	return false;
}

/* The kernel says ENOENT alike for a missing program and for a missing interpreter of it. */
static void explain_missing_interpreter(const char *path, char *reason, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char name[SHEBANG_MAX + 1] = "";

	snprintf(reason, size, "its interpreter is not in the sandbox");
	if (fd < 0)
		return;
	if (read_shebang(fd, name)) {
		int length = (int)strcspn(name, "\r");

		snprintf(
			reason, size,
			name[length] == '\r'
				? "its interpreter is %.*s with a carriage return after it: the file has CRLF line ends"
				: "its interpreter %.*s is not in the sandbox",
			length, name);
	} else if (read_loader(fd, name, sizeof(name))) {
		snprintf(reason, size, "its interpreter %s is not in the sandbox", name);
	}
}

/* Unless its mount is nosuid, such a program starts only if it can get all of its capabilities. */
static bool has_file_capabilities(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char interpreter[SHEBANG_MAX];

	return getxattr(fd >= 0 && read_shebang(fd, interpreter) ? interpreter : path,
			"security.capability", NULL, 0) > 0;
}

static void explain_exec_failure(const char *path, int cause, struct termination *termination)
{
	char reason[380];
	struct stat st;

	if (cause == ENOENT)
		explain_missing_interpreter(path, reason, sizeof(reason));
	else if (stat(path, &st) == 0 && S_ISDIR(st.st_mode))
		snprintf(reason, sizeof(reason), "it is a directory");
	else if (cause == EPERM && has_file_capabilities(path))
		snprintf(
			reason, sizeof(reason),
			"it needs file capabilities that the sandbox does not grant; run a copy of "
			"the program, which has none, or use the native engine, which ignores them");
	else if (cause == ENOEXEC)
		snprintf(reason, sizeof(reason),
			 "it is not a program for this machine, nor a script with a #! line");
	else
		snprintf(reason, sizeof(reason), "%s", strerror(cause));
	termination->outcome = VITRO_NOT_EXECUTABLE;
	snprintf(termination->message, sizeof(termination->message), "cannot execute %.230s: %s",
		 path, reason);
}

/* Returns 0 if the search may go on. The first file that is there but will not run is noted. */
static int try_exec(const char *path, bool searching, const struct strlist *argv,
		    const struct strlist *env, struct termination *termination,
		    struct vitro_error *err)
{
	struct stat st;
	int cause;

	execve(path, argv->items, env->items);
	cause = errno;
	if (cause == E2BIG)
		return error_set(
			err, VITRO_E_TOO_LARGE,
			"the arguments and the environment are more than the kernel takes: "
			"128 KiB each, and normally 2 MiB in all");
	if (cause == EAGAIN || cause == ENOMEM || cause == EMFILE || cause == ENFILE)
		return error_from_errno(err, "cannot start %s", path);
	if (stat(path, &st) < 0 ? searching || errno != EACCES : searching && S_ISDIR(st.st_mode))
		return 0;
	if (termination->outcome == VITRO_NOT_FOUND)
		explain_exec_failure(path, cause, termination);
	return 0;
}

int program_exec(const struct strlist *argv, const struct strlist *env, char *trying,
		 struct termination *termination, struct vitro_error *err)
{
	const char *name = argv->items[0];
	const char *dirs = env_get(env, "PATH");
	char own[PATH_MAX];
	char *path = trying ? trying : own;

	termination->outcome = VITRO_NOT_FOUND;
	snprintf(termination->message, sizeof(termination->message), "%.400s is not in the sandbox",
		 name);
	snprintf(path, PATH_MAX, "%s", name);
	if (strchr(name, '/') || !name[0])
		return try_exec(name, false, argv, env, termination, err);
	while (search_path_next(&dirs, name, path, PATH_MAX))
		TRY(try_exec(path, true, argv, env, termination, err));
	return 0;
}

int program_exec_from_stdin(const struct strlist *argv, size_t size, struct vitro_error *err)
{
	AUTO_CLOSE int file = make_program_memfd(argv->items[0]);
	AUTO_FREE char *bytes = malloc(size);

	if (file >= 0 && bytes && read_full(STDIN_FILENO, bytes, size) == (ssize_t)size &&
	    write_all(file, bytes, size) == 0)
		fexecve(file, argv->items, (char *[]){ NULL });
	return error_from_errno(err, "cannot start %s", argv->items[0]);
}
