#include "workflow/storage/old_builds.h"

#include "base/text/affix.h"
#include "host/home.h"
#include "image/store/store.h"
#include "workflow/build/cache.h"
#include "json/io.h"
#include "json/members.h"

bool has_own_store(const struct engine *engine)
{
	return engine->stores_images && !engine->may_be_remote;
}

void old_builds_release(struct old_builds *old)
{
	strlist_release(&old->keys);
	strlist_release(&old->images);
	strlist_release(&old->unnamed);
}

/* A build that failed, or that used the user's Dockerfile, has no entry and so no engine. */
static int find_keys(int cache, const struct engine *engine, uint64_t age_ms, struct strlist *keys)
{
	AUTO_STRLIST struct strlist all = { 0 };

	TRY(directory_entries(cache, ".", &all));
	for (size_t i = 0; i < all.count; i++) {
		const char *key = all.items[i];
		AUTO_CLOSE int dir =
			is_build_key(key) ? build_cache_lock_if_old(cache, key, age_ms) : -1;
		const struct engine *own = dir < 0 ? NULL : build_cache_engine(dir);

		if (dir >= 0 && (own ? own == engine : has_own_store(engine)))
			TRY(strlist_add(keys, key));
	}
	return 0;
}

static int find_unnamed(const struct engine *engine, struct strlist *names, struct vitro_error *err)
{
	AUTO_FREE char *text = NULL;
	json_auto_t *images = NULL;

	TRY(engine->list_images(engine, &text, err));
	images = json_read(text, strlen(text), 0, NULL);
	if (!images)
		return error_no_memory(err);
	FOR_EACH (image, images) {
		const char *name = text_at(image, "name");

		if (starts_with(name, UNNAMED_PREFIX) &&
		    is_build_key(name + strlen(UNNAMED_PREFIX)) && !member(image, "error") &&
		    strlist_add(names, name) < 0)
			return error_no_memory(err);
	}
	return 0;
}

/*
 * An image has a directory for each way to choose its engine. In another store, one that has no
 * directory at all may be that of another VITRO_HOME.
 */
static int is_old_image(int cache, const struct engine *engine, const char *name,
			const struct strlist *old_keys, struct vitro_error *err)
{
	const char *const choices[] = { engine->name, "auto", "" };
	bool is_old = has_own_store(engine);

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		struct build_key key;

		TRY(build_key_of(choices[i], name, &key, err));
		if (strlist_has(old_keys, key.text))
			is_old = true;
		else if (faccessat(cache, key.text, F_OK, 0) == 0 || errno != ENOENT)
			return 0;
	}
	return is_old;
}

static int find_builds(int cache, const struct engine *engine, uint64_t age_ms,
		       struct old_builds *old, struct vitro_error *err)
{
	if (find_keys(cache, engine, age_ms, &old->keys) < 0)
		return error_from_errno(err, "cannot list the builds");
	return old->keys.count > 0 || has_own_store(engine)
		       ? find_unnamed(engine, &old->unnamed, err)
		       : 0;
}

static int choose_images(int cache, const struct engine *engine, const struct strlist *old_keys,
			 struct old_builds *old, struct vitro_error *err)
{
	for (size_t i = 0; i < old->unnamed.count; i++) {
		const int is_old =
			is_old_image(cache, engine, old->unnamed.items[i], old_keys, err);

		TRY(is_old);
		if (is_old && strlist_add(&old->images, old->unnamed.items[i]) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int old_builds_find(const struct engine *engine, uint64_t age_ms, struct old_builds *old,
		    struct vitro_error *err)
{
	AUTO_CLOSE int cache = home_open(BUILDS_PART, err);

	TRY(cache);
	TRY(find_builds(cache, engine, age_ms, old, err));
	return choose_images(cache, engine, &old->keys, old, err);
}

/* The entries go first, so that no build decides to reuse an image that is about to go. */
int old_builds_remove(const struct engine *engine, uint64_t age_ms, struct vitro_error *err)
{
	AUTO_CLOSE int cache = home_open(BUILDS_PART, err);
	AUTO_OLD_BUILDS struct old_builds old = { 0 };
	AUTO_STRLIST struct strlist removed = { 0 };

	TRY(cache);
	TRY(find_builds(cache, engine, age_ms, &old, err));
	for (size_t i = 0; i < old.keys.count; i++) {
		AUTO_CLOSE int dir = build_cache_lock_if_old(cache, old.keys.items[i], age_ms);

		if (dir < 0)
			continue;
		TRY(scratch_discard(cache, old.keys.items[i], err));
		if (strlist_add(&removed, old.keys.items[i]) < 0)
			return error_no_memory(err);
	}
	TRY(choose_images(cache, engine, &removed, &old, err));
	if (has_own_store(engine))
		TRY(image_collect(&old.images, err));
	/* Another engine refuses to remove an image that a container uses. */
	for (size_t i = 0; i < old.images.count && !has_own_store(engine); i++)
		engine->remove_image(engine, old.images.items[i], NULL);
	return (int)removed.count;
}
