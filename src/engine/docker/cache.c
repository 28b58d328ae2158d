#include "engine/docker/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/io.h"
#include "fs/pending_file.h"
#include "fs/transfer/fingerprint.h"
#include "fs/walk.h"
#include "host/home.h"
#include "host/scratch.h"

#define ENGINES_PART "engines"
#define OWNER_LINK "owner"
#define OWNER_DIGITS 32
#define MAX_ENTRY_SIZE (16U << 20)

struct entry_name {
	char text[17];
};

uint64_t name_hash(uint64_t so_far, const void *bytes, size_t size)
{
	static const struct fingerprint_key key = { { 0, 0 } };

	return fingerprint_bytes(&key, so_far, bytes, size);
}

/*
 * The owner is a random ID rather than a path, because machines that share a daemon often have the
 * same path. It is stored in a symbolic link, which is created atomically. The inode number
 * distinguishes a copy of the directory from the original.
 */
static int read_label(struct engine_cache *cache)
{
	char owner[ID_DIGITS + 1] = { 0 };
	struct stat st;

	while (readlinkat(cache->dir, OWNER_LINK, owner, OWNER_DIGITS) < 0)
		if (errno != ENOENT || random_id(owner) < 0 ||
		    (symlinkat(owner, cache->dir, OWNER_LINK) < 0 && errno != EEXIST))
			return -1;
	TRY(fstat(cache->dir, &st));
	snprintf(cache->label, sizeof(cache->label), OWNER_LABEL "=%.*s-%jx", OWNER_DIGITS, owner,
		 (uintmax_t)st.st_ino);
	return 0;
}

int engine_cache_open(struct engine_cache *cache, const char *engine, struct vitro_error *err)
{
	char part[64];

	snprintf(part, sizeof(part), ENGINES_PART "/%s", engine);
	TRY(cache->dir = home_open(part, err));
	if (read_label(cache) < 0)
		return error_from_errno(err, "cannot read %s/" OWNER_LINK " in vitro's home", part);
	return 0;
}

void engine_cache_close(struct engine_cache *cache)
{
	close_fd(&cache->dir);
}

bool engine_cache_exists(const char *engine)
{
	AUTO_FREE char *home = NULL;
	AUTO_FREE char *path = NULL;

	if (home_path(&home, NULL) == 0)
		path = format_text("%s/" ENGINES_PART "/%s", home, engine);
	return path && access(path, F_OK) == 0;
}

int engine_cache_write_file(const char *engine, const char *name, const char *text, char **path,
			    struct vitro_error *err)
{
	AUTO_ENGINE_CACHE struct engine_cache cache = ENGINE_CACHE_INIT;
	AUTO_BUFFER struct buffer old = { 0 };
	AUTO_FREE char *home = NULL;

	TRY(engine_cache_open(&cache, engine, err));
	if ((read_file(cache.dir, name, MAX_ENTRY_SIZE, &old) < 0 ||
	     strcmp(buffer_text(&old), text) != 0) &&
	    replace_file(cache.dir, name, text, strlen(text)) < 0)
		return error_from_errno(err, "cannot write %s in vitro's home", name);
	TRY(home_path(&home, err));
	*path = format_text("%s/" ENGINES_PART "/%s/%s", home, engine, name);
	return *path ? 0 : error_no_memory(err);
}

static struct entry_name name_of(const char *key)
{
	struct entry_name name;

	snprintf(name.text, sizeof(name.text), "%016" PRIx64, name_hash(0, key, strlen(key)));
	return name;
}

bool engine_cache_get(const struct engine_cache *cache, const char *key, struct buffer *text)
{
	return read_file(cache->dir, name_of(key).text, MAX_ENTRY_SIZE, text) == 0;
}

/* The write is neither synced nor atomic. Readers treat a truncated entry as missing. */
void engine_cache_put(const struct engine_cache *cache, const char *key, const char *text)
{
	AUTO_CLOSE int fd = -1;

	engine_cache_remove(cache, key);
	fd = openat(cache->dir, name_of(key).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0)
		write_all(fd, text, strlen(text));
}

void engine_cache_remove(const struct engine_cache *cache, const char *key)
{
	unlinkat(cache->dir, name_of(key).text, 0);
}

void engine_cache_clear(const struct engine_cache *cache)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (walk_start(&walk, cache->dir, ".") < 0)
		return;
	while (walk_next(&walk, &entry) > 0)
		if (S_ISREG(entry.st.st_mode) && !strchr(entry.name, '.'))
			unlinkat(entry.dir, entry.name, 0);
}
