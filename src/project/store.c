#include "project/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/fnv.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "host/home.h"
#include "host/scratch.h"
#include "project/project.h"

#define LOCK_FILE "lock"

static int set_lock(const struct project_cache *cache, short type)
{
	const uint64_t byte = digest_add(DIGEST_START, cache->key, strlen(cache->key)) >> 33;
	struct flock lock = { .l_type = type, .l_start = (off_t)byte, .l_len = 1 };

	return fcntl(cache->lock, F_OFD_SETLK, &lock);
}

int project_cache_try_lock(struct project_cache *cache, struct vitro_error *err)
{
	if (cache->parent < 0)
		TRY(cache->parent = home_open(PROJECTS_PART, err));
	if (cache->lock < 0)
		cache->lock = openat(cache->parent, LOCK_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (cache->lock < 0 || set_lock(cache, F_WRLCK) < 0)
		return errno == EAGAIN ? 0 : error_from_errno(err, "cannot lock the project cache");
	cache->dir = tree_open(cache->parent, cache->key, O_RDONLY | O_DIRECTORY);
	if (cache->dir < 0 && errno != ENOENT)
		return error_from_errno(err, "cannot open the project cache");
	return 1;
}

/* A child of another thread may share the descriptor, so closing it might not release the lock. */
void project_cache_close(struct project_cache *cache)
{
	if (cache->lock >= 0)
		set_lock(cache, F_UNLCK);
	close_fd(&cache->dir);
	close_fd(&cache->lock);
	close_fd(&cache->parent);
}

static int list_pins_in(const char *part, const struct strlist *gone, struct strlist *pins,
			struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 }, abandoned = { 0 };
	AUTO_CLOSE int parent = home_open(part, err);

	TRY(parent);
	if ((strcmp(part, SCRATCH_PART) == 0 && list_unowned(parent, &abandoned) < 0) ||
	    directory_entries(parent, ".", &ids) < 0)
		return error_from_errno(err, "cannot list the sandboxes");
	for (size_t i = 0; i < ids.count; i++) {
		AUTO_PROJECT struct project project = { 0 };
		AUTO_CLOSE int dir = -1;

		if (strlist_has(&abandoned, ids.items[i]) || strlist_has(gone, ids.items[i]))
			continue;
		dir = tree_open(parent, ids.items[i], O_PATH | O_DIRECTORY);
		if (dir < 0 && tree_is_gone(errno))
			continue;
		if (dir < 0)
			return error_from_errno(err, "cannot list the sandboxes");
		if (project_load(dir, &project, err) < 0)
			return with_hint(err ? (int)err->code : VITRO_E_IO, err,
					 "remove that sandbox with `vitro rm %.12s`", ids.items[i]);
		for (size_t j = 0; j < project.layers.count; j++)
			if (strlist_add(pins, path_last_name(project.layers.items[j])) < 0)
				return error_no_memory(err);
	}
	return 0;
}

/* A starting sandbox's directory moves from the first of these to the second. */
static int list_pins(const struct strlist *gone, struct strlist *pins, struct vitro_error *err)
{
	TRY(list_pins_in(SCRATCH_PART, gone, pins, err));
	return list_pins_in(SANDBOXES_PART, gone, pins, err);
}

int project_cache_collect(const struct project_cache *cache, const struct strlist *current,
			  struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 }, pins = { 0 };
	bool has_layers = false;
	int count = 0;

	if (directory_entries(cache->dir, ".", &names) < 0)
		return error_from_errno(err, "cannot list the project cache");
	TRY(list_pins(&(struct strlist){ 0 }, &pins, err));
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (!is_id(name))
			continue;
		if (strlist_has(&pins, name) || (current && strlist_has(current, name)) ||
		    directory_is_held(cache->dir, name)) {
			has_layers = true;
			continue;
		}
		TRY(scratch_discard(cache->dir, name, err));
		count++;
	}
	if (!has_layers)
		TRY(scratch_discard(cache->parent, cache->key, err));
	return count;
}

bool is_project_key(const char *name)
{
	return strspn(name, "0123456789abcdef") == CACHE_KEY_DIGITS && !name[CACHE_KEY_DIGITS];
}

static bool is_orphan(int parent, const char *key)
{
	char link[NAME_MAX + sizeof("/" CACHE_SOURCE_LINK)];

	snprintf(link, sizeof(link), "%s/" CACHE_SOURCE_LINK, key);
	return faccessat(parent, link, F_OK, 0) < 0 && tree_is_gone(errno);
}

int project_caches_collect(bool only_orphans, struct vitro_error *err)
{
	AUTO_CLOSE int parent = home_open(PROJECTS_PART, err);
	AUTO_STRLIST struct strlist keys = { 0 };
	int count = 0;

	TRY(parent);
	if (directory_entries(parent, ".", &keys) < 0)
		return error_from_errno(err, "cannot list the project caches");
	for (size_t i = 0; i < keys.count; i++) {
		AUTO_PROJECT_CACHE struct project_cache cache = PROJECT_CACHE_INIT;
		int status;

		if (!is_project_key(keys.items[i]) ||
		    (only_orphans && !is_orphan(parent, keys.items[i])))
			continue;
		memcpy(cache.key, keys.items[i], CACHE_KEY_DIGITS);
		TRY(project_cache_try_lock(&cache, err));
		if (cache.dir < 0)
			continue;
		TRY(status = project_cache_collect(&cache, NULL, err));
		count += status;
	}
	return count;
}

static int list_unused_in(int parent, const char *key, const struct strlist *pins,
			  struct strlist *paths)
{
	AUTO_CLOSE int dir = tree_open(parent, key, O_PATH | O_DIRECTORY);
	AUTO_STRLIST struct strlist names = { 0 };
	bool has_layers = false;

	TRY(directory_entries(parent, key, &names));
	for (size_t i = 0; i < names.count; i++) {
		if (strlist_has(pins, names.items[i]) ||
		    (is_id(names.items[i]) && directory_is_held(dir, names.items[i])))
			has_layers = true;
		else if (is_id(names.items[i]))
			TRY(strlist_take(paths,
					 format_text(PROJECTS_PART "/%s/%s", key, names.items[i])));
	}
	return has_layers ? 0 : strlist_take(paths, format_text(PROJECTS_PART "/%s", key));
}

int project_list_unused(const struct strlist *gone, struct strlist *paths, struct vitro_error *err)
{
	AUTO_CLOSE int parent = home_open(PROJECTS_PART, err);
	AUTO_STRLIST struct strlist keys = { 0 }, pins = { 0 };
	int status;

	TRY(parent);
	TRY(list_pins(gone, &pins, err));
	status = directory_entries(parent, ".", &keys);
	for (size_t i = 0; i < keys.count && status == 0; i++)
		if (is_project_key(keys.items[i]))
			status = list_unused_in(parent, keys.items[i], &pins, paths);
	return status < 0 ? error_from_errno(err, "cannot list the project caches") : 0;
}
