#include "git/libgit2.h"

#include <pthread.h>

#include "base/cleanup.h"

#define TEXT_OF(number) #number
/* Each minor version has an ABI of its own. */
#define FILE_OF(major, minor) "libgit2.so." TEXT_OF(major) "." TEXT_OF(minor)

static int load(struct libgit2 *git, struct vitro_error *err)
{
	TRY(dynamic_load(FILE_OF(LIBGIT2_VER_MAJOR, LIBGIT2_VER_MINOR),
			 LIBGIT2_FUNCTIONS(DYNAMIC_NAME), git, err));
	if (git->git_libgit2_init() < 0)
		return error_set(err, VITRO_E_IO, "cannot start libgit2: %s", libgit2_reason(git));
	return 0;
}

int libgit2_load(const struct libgit2 **git, struct vitro_error *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct libgit2 table;
	static bool is_loaded;
	int status;

	pthread_mutex_lock(&lock);
	status = is_loaded ? 0 : load(&table, err);
	is_loaded = status == 0;
	pthread_mutex_unlock(&lock);
	*git = &table;
	return status;
}

const char *libgit2_reason(const struct libgit2 *git)
{
	const git_error *error = git->git_error_last();

	return error && error->message ? error->message : "libgit2 gave no reason";
}
