#include "init/container/select_supervisor.h"

#include <dirent.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/lease.h"
#include "fs/path.h"
#include "proto/launch.h"

/* The further argument tells the next program that the choice has been made. */
static void execute(const char *volume, const char *name, char **argv)
{
	char *const words[] = { argv[0], argv[1], "selected", NULL };
	AUTO_FREE char *path = format_text("%s/%s", volume, name);

	if (path)
		execv(path, words);
}

/* Several processes may have installed it, and one that was killed leaves a shorter copy. */
static bool find_original(const char *volume, char name[ID_DIGITS + 1])
{
	DIR *entries = opendir(volume);
	const struct dirent *entry;
	off_t largest = 0;
	struct stat st;

	if (!entries)
		return false;
	while ((entry = readdir(entries))) {
		if (!is_id(entry->d_name) || fstatat(dirfd(entries), entry->d_name, &st, 0) < 0 ||
		    st.st_size <= largest)
			continue;
		largest = st.st_size;
		memcpy(name, entry->d_name, ID_DIGITS + 1);
	}
	closedir(entries);
	return largest > 0;
}

/* A wrong choice is harmless: a supervisor exits if the host speaks another protocol. */
void select_supervisor(int argc, char **argv)
{
	char name[NAME_MAX + 1] = "";
	char program[PATH_MAX];
	const char *volume;

	if (argc > 2 || readlink(argv[0], name, NAME_MAX) < 0 || is_id(name))
		return;
	snprintf(program, sizeof(program), "%s", argv[0]);
	volume = dirname(program);
	execute(volume, path_last_name(volume), argv);
	if (find_original(volume, name))
		execute(volume, name, argv);
}
