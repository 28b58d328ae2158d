#include "host/home.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/call_scope.h"
#include "fs/path.h"

char *user_home_path(const char *name)
{
	const char *home = secure_getenv("HOME");
	struct passwd *found = NULL;
	struct passwd entry;
	char space[4096];

	if (!home || home[0] != '/') {
		getpwuid_r(geteuid(), &entry, space, sizeof(space), &found);
		home = found ? found->pw_dir : NULL;
	}
	errno = ENOENT;
	return home ? path_clean(home, name) : NULL;
}

static char *default_home(void)
{
	const char *data = getenv("XDG_DATA_HOME");

	return data && data[0] == '/' ? path_clean(data, "vitro")
				      : user_home_path(".local/share/vitro");
}

char *home_make_absolute(const char *path)
{
	AUTO_FREE char *here = NULL;

	if (path[0] == '/')
		return format_text("%s", path);
	here = getcwd(NULL, 0);
	return here ? format_text("%s/%s", here, path) : NULL;
}

int home_path(char **path, struct vitro_error *err)
{
	const struct vitro_context *context = call_scope_current().context;
	const char *chosen = context ? context->home : getenv("VITRO_HOME");

	*path = chosen && chosen[0] ? home_make_absolute(chosen) : default_home();
	if (!*path)
		return with_hint(error_from_errno(err, "cannot find a directory for vitro's files"),
				 err, "set VITRO_HOME to one");
	return 0;
}

int home_open(const char *part, struct vitro_error *err)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int dir = -1;
	struct stat st;

	TRY(home_path(&home, err));
	path = format_text("%s/%s", home, part);
	if (!path)
		return error_no_memory(err);
	dir = open(path, flags);
	if (dir < 0 && errno == ENOENT) {
		AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);
		AUTO_CLOSE int made = make_dirs_in_root(root, path, 0700);

		dir = made < 0 ? -1 : openat(made, ".", flags);
	}
	if (dir < 0 || fstat(dir, &st) < 0)
		return with_hint(error_from_errno(err, "cannot open %s", path), err,
				 "set VITRO_HOME to a directory that you can write");
	if (st.st_uid != geteuid())
		return with_hint(
			error_set(err, VITRO_E_REFUSED, "%s belongs to another user", path), err,
			"set VITRO_HOME to a directory of your own");
	if ((st.st_mode & 0777) != 0700 && fchmod(dir, 0700) < 0)
		return error_from_errno(err, "cannot make %s private", path);
	return take_fd(&dir);
}
