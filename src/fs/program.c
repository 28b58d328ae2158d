#include "fs/program.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool search_path_next(const char **dirs, const char *name, char *path, size_t size)
{
	while (*dirs) {
		const char *dir = *dirs;
		const int length = (int)strcspn(dir, ":");

		*dirs = dir[length] ? dir + length + 1 : NULL;
		if ((size_t)snprintf(path, size, "%.*s/%s", length ? length : 1, length ? dir : ".",
				     name) < size)
			return true;
	}
	return false;
}

bool is_executable_file(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0;
}

bool read_shebang(int fd, char interpreter[SHEBANG_MAX])
{
	char line[SHEBANG_MAX + 1] = "";
	const char *name;

	if (pread(fd, line, SHEBANG_MAX, 0) < 2 || memcmp(line, "#!", 2) != 0)
		return false;
	name = line + 2 + strspn(line + 2, " \t");
	snprintf(interpreter, SHEBANG_MAX, "%.*s", (int)strcspn(name, " \t\n"), name);
	return true;
}
