/* Removes image names, and collects the blobs and layers that no name or pin refers to. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/io.h"
#include "fs/path.h"
#include "host/home.h"
#include "host/scratch.h"
#include "image/image.h"
#include "image/store/store.h"
#include "json/io.h"

struct collection {
	const struct store *store;
	json_t *used; /* a set of paths in the store */
	/* If these are set, the unused paths are only listed. See image_list_unused(). */
	const struct strlist *gone;
	struct strlist *unused;
	size_t layers;
	uint64_t bytes;
};

static int mark(struct collection *collection, struct store_path path)
{
	errno = ENOMEM;
	return json_object_set_new(collection->used, path.text, json_true());
}

static int mark_image(struct collection *collection, int dir, const char *path)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };

	TRY(stored_image_read(dir, path, &image));
	if (collection->gone && dir == collection->store->dir &&
	    strlist_has(collection->gone, image.name))
		return 0;
	for (size_t i = 0; i < image.layer_count; i++) {
		TRY(mark(collection, blob_path(&image.layers[i].blob.digest)));
		TRY(mark(collection, layer_path(&image.layers[i].diff_id, "")));
	}
	TRY(mark(collection, layer_path(&image.config.digest, "")));
	TRY(mark(collection, blob_path(&image.config.digest)));
	return mark(collection, blob_path(&image.manifest.digest));
}

/* No sandbox can start from a damaged record, so it keeps nothing alive. */
static int mark_names(struct collection *collection, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist names = { 0 };
	int dir = collection->store->dir;

	if (directory_entries(dir, STORE_NAMES, &names) < 0)
		return error_from_errno(err, "cannot list the images");
	for (size_t i = 0; i < names.count; i++)
		if (mark_image(collection, dir, name_path(names.items[i]).text) < 0 &&
		    errno != EBADMSG && errno != ENOENT)
			return error_from_errno(err, "cannot read the image %s", names.items[i]);
	return 0;
}

/* A damaged pin stops the collection: its sandbox may be running on any of the layers. */
static int mark_pins(struct collection *collection, const char *part, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist ids = { 0 };
	AUTO_CLOSE int dir = home_open(part, err);

	TRY(dir);
	if (directory_entries(dir, ".", &ids) < 0)
		return error_from_errno(err, "cannot list the sandboxes");
	for (size_t i = 0; i < ids.count; i++) {
		char pin[NAME_MAX + sizeof("/" IMAGE_PIN_FILE)];

		if (collection->gone && strlist_has(collection->gone, ids.items[i]))
			continue;
		snprintf(pin, sizeof(pin), "%s/" IMAGE_PIN_FILE, ids.items[i]);
		if (mark_image(collection, dir, pin) < 0 && errno != ENOENT && errno != ENOTDIR)
			return with_hint(error_from_errno(err,
							  "cannot tell which layers the sandbox "
							  "%.12s uses, so none was removed",
							  ids.items[i]),
					 err, "remove that sandbox, and run `vitro image prune`");
	}
	return 0;
}

static int list_unused(struct collection *collection, const char *path, struct vitro_error *err)
{
	return strlist_take(collection->unused, format_text(STORE_PART "/%s", path)) < 0
		       ? error_no_memory(err)
		       : 0;
}

static int drop_layer(struct collection *collection, const char *path, struct vitro_error *err)
{
	char size_path[sizeof(struct store_path) + sizeof("/" LAYER_SIZE)];
	int64_t size;

	if (collection->unused)
		return list_unused(collection, path, err);
	snprintf(size_path, sizeof(size_path), "%s/" LAYER_SIZE, path);
	size = read_number(collection->store->dir, size_path, "");
	collection->layers++;
	collection->bytes += size < 0 ? 0 : (uint64_t)size;
	return scratch_discard(collection->store->dir, path, err);
}

static int drop_replaced_layer(struct collection *collection, const char *path,
			       struct vitro_error *err)
{
	return strchr(path, '.') ? drop_layer(collection, path, err) : 0;
}

static int drop_blob(struct collection *collection, const char *path, struct vitro_error *err)
{
	int dir = collection->store->dir;
	struct stat st;

	if (collection->unused)
		return list_unused(collection, path, err);
	if (fstatat(dir, path, &st, AT_SYMLINK_NOFOLLOW) < 0 || unlinkat(dir, path, 0) < 0)
		return error_from_errno(err, "cannot remove the blob sha256:%s",
					path_last_name(path));
	collection->bytes += (uint64_t)st.st_size;
	return 0;
}

static int drop_unused(struct collection *collection, const char *part,
		       int (*drop)(struct collection *, const char *path, struct vitro_error *),
		       struct vitro_error *err)
{
	AUTO_STRLIST struct strlist entries = { 0 };

	if (directory_entries(collection->store->dir, part, &entries) < 0)
		return error_from_errno(err, "cannot list the store's %s", part);
	for (size_t i = 0; i < entries.count; i++) {
		const char *entry = entries.items[i];
		struct store_path path, used;

		snprintf(path.text, sizeof(path.text), "%s/%s", part, entry);
		snprintf(used.text, sizeof(used.text), "%s/%.*s", part, (int)strcspn(entry, "."),
			 entry);
		if (digest_is_hex(path_last_name(used.text)) &&
		    !json_object_get(collection->used, used.text))
			TRY(drop(collection, path.text, err));
	}
	return 0;
}

/* A starting sandbox's directory moves from scratch to the sandboxes, so they are read in that
 * order.
 */
static int mark_and_drop(struct collection *collection, struct vitro_error *err)
{
	TRY(mark_pins(collection, SCRATCH_PART, err));
	TRY(mark_pins(collection, SANDBOXES_PART, err));
	/* Only a sandbox can need a tree that was replaced, so names do not count for those. */
	TRY(drop_unused(collection, STORE_LAYERS, drop_replaced_layer, err));
	TRY(mark_names(collection, err));
	TRY(drop_unused(collection, STORE_BLOBS, drop_blob, err));
	return drop_unused(collection, STORE_LAYERS, drop_layer, err);
}

static int remove_name(const struct store *store, const char *name, struct vitro_error *err)
{
	struct reference reference;
	struct store_path path;

	TRY(reference_parse(name, &reference, err));
	TRY(store_find(store, &reference, &path, err));
	if (unlinkat(store->dir, path.text, 0) < 0)
		return error_from_errno(err, "cannot remove the image %s", reference.name);
	return 0;
}

/* A name's removal must be durable before its layers go, or a crash could restore it without them.
 */
static int remove_names(const struct store *store, const struct strlist *names,
			struct vitro_error *err)
{
	AUTO_CLOSE int dir = openat(store->dir, STORE_NAMES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (size_t i = 0; i < names->count; i++)
		TRY(remove_name(store, names->items[i], err));
	return dir < 0 || fsync(dir) < 0 ? error_from_errno(err, "cannot sync the image store") : 0;
}

/* Removes `names` first. `sweep` deletes the layers. */
static int collect(const struct strlist *names, int (*sweep)(struct vitro_error *),
		   struct collection *collection, struct vitro_error *err)
{
	AUTO_STORE struct store store = STORE_INIT;
	json_auto_t *used = json_object();
	int code;

	*collection = (struct collection){ .store = &store, .used = used };
	if (!used)
		return error_no_memory(err);
	TRY(store_open(&store, err));
	/* The directories of killed runs still hold pins, so they are swept first. */
	sweep(NULL);
	TRY(store_lock(&store, STORE_COLLECTING, err));
	TRY(remove_names(&store, names, err));
	code = mark_and_drop(collection, err);
	store_unlock(&store);
	if (code < 0)
		sweep(NULL);
	TRY(code < 0 ? code : sweep(err));
	return 0;
}

int image_remove(const char *name, struct vitro_error *err)
{
	const struct strlist names = { .items = (char **)WORDS(name), .count = 1 };
	struct collection collection;

	return collect(&names, scratch_sweep, &collection, err);
}

int image_prune(char **json, struct vitro_error *err)
{
	struct collection collection;
	json_auto_t *report = NULL;

	TRY(collect(&(struct strlist){ 0 }, scratch_sweep, &collection, err));
	report = json_pack("{s:I, s:I}", "layers", (json_int_t)collection.layers, "freed_bytes",
			   (json_int_t)collection.bytes);
	*json = json_write(report, JSON_COMPACT);
	return *json ? 0 : error_no_memory(err);
}

int image_collect(const struct strlist *names, struct vitro_error *err)
{
	struct collection collection;

	return collect(names, scratch_sweep_deferring, &collection, err);
}

int image_list_unused(const struct strlist *gone, struct strlist *paths, struct vitro_error *err)
{
	AUTO_STORE struct store store = STORE_INIT;
	json_auto_t *used = json_object();

	if (!used)
		return error_no_memory(err);
	TRY(store_open(&store, err));
	return mark_and_drop(&(struct collection){ &store, used, gone, .unused = paths }, err);
}
