#include "workflow/project/base.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "fs/lease.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "host/home.h"

int base_open(struct base *base, int sandbox_dir, const struct project *project,
	      struct vitro_error *err)
{
	AUTO_FREE char *home = NULL;

	TRY(home_path(&home, err));
	for (size_t i = 0; i < project->layers.count; i++) {
		AUTO_FREE char *path = path_clean(home, project->layers.items[i]);
		AUTO_CLOSE int layer = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

		/* An apply reads the layers even if the sandbox, and with it the pin, is gone. */
		if (layer < 0 || directory_hold(layer) < 0 ||
		    lower_stack_open(&base->layers, &layer, 1) < 0)
			return error_from_errno(err, "cannot open the stored copy of %s",
						project->source);
	}
	return applied_load(sandbox_dir, &base->applied, err);
}

static void drop_file(struct base *base)
{
	if (base->mapping)
		munmap(take_pointer(&base->mapping), base->mapping_size);
}

void base_release(struct base *base)
{
	drop_file(base);
	buffer_release(&base->bytes);
	free(base->directory);
	lower_stack_release(&base->entered);
	applied_release(&base->applied);
	lower_stack_release(&base->layers);
}

static int cannot_read(const char *path, struct vitro_error *err)
{
	return error_from_errno(err, "cannot read the stored copy of ./%.600s", path);
}

static int enter(struct base *base, const char *directory)
{
	AUTO_FREE char *names = NULL;

	if (base->directory && strcmp(base->directory, directory) == 0)
		return 0;
	free(take_pointer(&base->directory));
	lower_stack_release(&base->entered);
	if (!(names = strdup(directory)))
		return -1;
	TRY(lower_stack_open(&base->entered, base->layers.directories, base->layers.count));
	for (char *rest = *directory ? names : NULL; rest;) {
		AUTO_LOWER_STACK struct lower_stack parent = base->entered;

		base->entered = (struct lower_stack){ 0 };
		TRY(lower_stack_enter(&parent, strsep(&rest, "/"), &base->entered));
	}
	base->directory = strdup(directory);
	return base->directory ? 0 : -1;
}

static int find(struct base *base, const char *path, int *dir, struct stat *st)
{
	AUTO_FREE char *parent = project_parent(path);
	int found;

	TRY(parent ? enter(base, parent) : -1);
	TRY(found = lower_stack_find(&base->entered, path_last_name(path), dir, st));
	if (!found)
		*st = (struct stat){ 0 };
	return 0;
}

int base_stat(struct base *base, const char *path, struct stat *st, struct vitro_error *err)
{
	int dir;

	return find(base, path, &dir, st) < 0 ? cannot_read(path, err) : 0;
}

int base_list(struct base *base, const char *directory, struct strlist *paths,
	      struct vitro_error *err)
{
	int found = enter(base, directory);

	for (size_t i = 0; found == 0 && i < base->entered.count; i++) {
		AUTO_WALK struct walk walk = { 0 };
		struct walk_entry entry;

		found = walk_start(&walk, base->entered.directories[i], ".");
		while (found == 0 && (found = walk_next(&walk, &entry)) > 0) {
			walk_skip(&walk);
			found = strlist_take(paths, project_path(directory, entry.name));
		}
	}
	return found < 0 ? cannot_read(directory, err) : 0;
}

static int read_layers(struct base *base, const char *path, struct version *version)
{
	AUTO_CLOSE int fd = -1;
	struct stat st;
	void *mapping;
	int dir = -1;

	TRY(find(base, path, &dir, &st));
	*version = version_of(st.st_mode, (uint64_t)st.st_size);
	if (S_ISLNK(version->mode)) {
		TRY(buffer_reserve(&base->bytes, PATH_MAX));
		version->data = base->bytes.data;
		return (int)readlinkat(dir, path_last_name(path), base->bytes.data, PATH_MAX);
	}
	if (version->size == 0)
		return 0;
	TRY(fd = openat(dir, path_last_name(path), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
	mapping = mmap(NULL, version->size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return -1;
	version->data = base->mapping = mapping;
	base->mapping_size = version->size;
	return 0;
}

int base_read(struct base *base, const char *path, struct version *version, struct vitro_error *err)
{
	const struct version *applied = applied_find(&base->applied, path);

	drop_file(base);
	if (applied)
		*version = *applied;
	else if (read_layers(base, path, version) < 0)
		return cannot_read(path, err);
	return 0;
}
