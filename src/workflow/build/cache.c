#include "workflow/build/cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/io.h"
#include "fs/path.h"
#include "fs/walk.h"
#include "host/home.h"
#include "host/scratch.h"
#include "sandbox/accessors/spec.h"
#include "workflow/build/dockerignore.h"

#define ENTRY_FILE "entry"
#define BUILD_LOG "build-log.txt"
#define SPOOL_FILE "spool"
#define MAX_FILE_SIZE (64U << 20)
#define KEY_DIGITS (sizeof(struct build_key) - 1)
#define MAX_AGE_MS (UINT64_C(30) * 24 * 60 * 60 * 1000)

static void cache_codec(struct wire *wire, void *object)
{
	struct build_cache *cache = object;
	struct build_cache_entry *entry = &cache->last;
	struct digest *digests[] = { &entry->recipe, &entry->stamp, &entry->content, &entry->base,
				     &entry->image };
	uint32_t role = cache->resolved.type.role;

	for (size_t i = 0; i < ARRAY_SIZE(digests); i++)
		wire_text(wire, digests[i]->hex, sizeof(digests[i]->hex));
	wire_u32(wire, &role);
	cache->resolved.type.role = role <= ROLE_WEB ? (enum target_role)role : ROLE_UNKNOWN;
	wire_string(wire, &cache->resolved.evidence);
	wire_strlist(wire, &cache->resolved.notes);
	wire_strlist(wire, &cache->resolved.command);
	wire_string(wire, &cache->resolved.module);
	/* The engine comes last, so that a truncated entry has none and is not used. */
	wire_text(wire, entry->engine, sizeof(entry->engine));
}

static int read_entry(int dir, struct build_cache *found)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	TRY(read_file(dir, ENTRY_FILE, MAX_FILE_SIZE, &bytes));
	return wire_decode_stored(cache_codec, found, bytes.data, bytes.size);
}

const struct engine *build_cache_engine(int dir)
{
	AUTO_BUILD_CACHE struct build_cache found = { .dir = -1 };
	const struct engine *engine = NULL;

	if (read_entry(dir, &found) == 0 && found.last.engine[0])
		engine_find(found.last.engine, &engine, NULL);
	return engine;
}

int build_key_of(const char *engine, const char *image, struct build_key *key,
		 struct vitro_error *err)
{
	AUTO_FREE char *text = format_text("%s %s", engine, image);
	struct digest digest;

	TRY(text ? digest_of(text, strlen(text), &digest, err) : error_no_memory(err));
	*key = (struct build_key){ 0 };
	memcpy(key->text, digest.hex, KEY_DIGITS);
	return 0;
}

bool is_build_key(const char *text)
{
	return strspn(text, "0123456789abcdef") == KEY_DIGITS && !text[KEY_DIGITS];
}

static int open_directory(struct build_cache *cache, const struct build_job *job)
{
	const char *engine = spec_config(job->spec)->engine ? spec_config(job->spec)->engine
							    : getenv("VITRO_ENGINE");
	AUTO_CLOSE int parent = home_open(BUILDS_PART, job->err);
	AUTO_FREE char *home = NULL;
	struct build_key key;

	TRY(parent);
	TRY(home_path(&home, job->err));
	TRY(build_key_of(engine ? engine : "auto", job->name, &key, job->err));
	free(job->outcome->directory);
	close_fd(&cache->dir);
	job->outcome->directory = format_text("%s/" BUILDS_PART "/%s", home, key.text);
	if (!job->outcome->directory)
		return error_no_memory(job->err);
	while ((cache->dir = openat(parent, key.text,
				    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
		if (errno != ENOENT || (mkdirat(parent, key.text, 0700) < 0 && errno != EEXIST))
			return error_from_errno(job->err,
						"cannot make a directory in %s/" BUILDS_PART, home);
	return 0;
}

static int lock_directory(const struct build_cache *cache, const struct build_job *job)
{
	while (flock(cache->dir, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_from_errno(job->err, "cannot lock %s",
						job->outcome->directory);
		TRY(job_progress(job, "waiting for another build of the same name"));
		clock_sleep(100 * MILLISECOND);
	}
	return 0;
}

/* Whether `path` no longer names the directory that is open as `dir`. */
static bool was_pruned(int dir, int parent, const char *path)
{
	struct stat held, named;

	if (fstatat(parent, path, &named, 0) < 0)
		return errno == ENOENT;
	return fstat(dir, &held) == 0 && held.st_ino != named.st_ino;
}

static bool is_older(const struct stat *st, uint64_t age_ms)
{
	return st->st_mtime <= time(NULL) - (time_t)(age_ms / 1000);
}

int build_cache_lock_if_old(int cache, const char *key, uint64_t age_ms)
{
	AUTO_CLOSE int dir = openat(cache, key, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	/*
	 * Until we hold the lock, a build may use the directory or another process may remove it.
	 */
	if (dir < 0 || flock(dir, LOCK_EX | LOCK_NB) < 0 || was_pruned(dir, cache, key) ||
	    directory_is_held(cache, key) || fstat(dir, &st) < 0 || !is_older(&st, age_ms))
		return -1;
	return take_fd(&dir);
}

static void remove_if_idle(int parent, const char *key)
{
	AUTO_CLOSE int dir = build_cache_lock_if_old(parent, key, MAX_AGE_MS);

	if (dir >= 0 && scratch_discard(parent, key, NULL) == 0)
		scratch_sweep(NULL);
}

/* Prunes by age, because we are not told when an image is removed with `docker rmi`. */
static void prune(const struct build_cache *cache)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	if (walk_start(&walk, cache->dir, "..") < 0)
		return;
	while (walk_next(&walk, &entry) > 0) {
		if (entry.event != WALK_ENTRY || !S_ISDIR(entry.st.st_mode))
			continue;
		walk_skip(&walk);
		/* VITRO_HOME may be a directory in which the user already had "builds". */
		if (is_build_key(entry.name) && is_older(&entry.st, MAX_AGE_MS))
			remove_if_idle(entry.dir, entry.name);
	}
}

int build_cache_open(struct build_cache *cache, const struct build_job *job)
{
	struct build_cache found = { 0 };

	do {
		TRY(open_directory(cache, job));
		TRY(lock_directory(cache, job));
	} while (was_pruned(cache->dir, AT_FDCWD, job->outcome->directory));
	job->outcome->hold = opendir(job->outcome->directory);
	if (!job->outcome->hold || directory_hold(dirfd(job->outcome->hold)) < 0)
		return error_from_errno(job->err, "cannot lock %s", job->outcome->directory);
	futimens(cache->dir, NULL);
	prune(cache);
	if (read_entry(cache->dir, &found) == 0) {
		cache->last = found.last;
		cache->resolved = found.resolved;
	}
	return 0;
}

void build_cache_close(struct build_cache *cache)
{
	close_fd(&cache->dir);
	target_clear(&cache->resolved);
}

int build_cache_temp_file(const struct build_cache *cache, struct vitro_error *err)
{
	AUTO_CLOSE int fd =
		openat(cache->dir, SPOOL_FILE, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	if (fd < 0 || unlinkat(cache->dir, SPOOL_FILE, 0) < 0)
		return error_from_errno(err, "cannot make a file in VITRO_HOME");
	return take_fd(&fd);
}

static int store_text(int dir, const char *name, const struct buffer *text)
{
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return fd < 0 ? -1 : write_all(fd, buffer_text(text), text->size);
}

static int store_files(int dir, const struct build_job *job, const struct build_cache_entry *entry)
{
	const struct build_outcome *outcome = job->outcome;
	AUTO_BUFFER struct buffer ignored = { 0 }, bytes = { 0 };

	if (unlinkat(dir, ENTRY_FILE, 0) < 0 && errno != ENOENT)
		return -1;
	for (size_t i = 0; i < job->recipe.ignored.count && !outcome->target.file; i++)
		TRY(buffer_printf(&ignored, "%s\n", job->recipe.ignored.items[i]));
	for (size_t i = 0; i < job->recipe.credentials.count; i++)
		TRY(ignore_write_path(&ignored, job->recipe.credentials.items[i]));
	TRY(store_text(dir, "Dockerfile", &outcome->dockerfile));
	TRY(store_text(dir, "Dockerfile.dockerignore", &ignored));
	TRY(store_text(dir, BUILD_LOG, &outcome->log));
	if (!entry)
		return 0;
	TRY(wire_encode(cache_codec,
			&(struct build_cache){ .last = *entry, .resolved = outcome->target },
			&bytes));
	return store_text(dir, ENTRY_FILE, &bytes);
}

int build_cache_store(const struct build_cache *cache, const struct build_job *job,
		      const struct build_cache_entry *entry)
{
	if (store_files(cache->dir, job, entry) < 0)
		return error_from_errno(job->err, "cannot write to %s", job->outcome->directory);
	return 0;
}

int build_cache_restore(struct build_cache *cache, const struct build_job *job)
{
	struct target *target = &job->outcome->target, *resolved = &cache->resolved;
	const struct target detected = *target;

	if (read_file(cache->dir, BUILD_LOG, MAX_FILE_SIZE, &job->outcome->log) < 0 &&
	    errno != ENOENT)
		return error_from_errno(job->err, "cannot read %s/" BUILD_LOG,
					job->outcome->directory);
	target->type.role = resolved->type.role;
	target->evidence = resolved->evidence;
	target->notes = resolved->notes;
	target->command = resolved->command;
	target->module = resolved->module;
	*resolved = (struct target){ .evidence = detected.evidence,
				     .notes = detected.notes,
				     .command = detected.command,
				     .module = detected.module };
	return 0;
}
