/* Finds and pins a sandbox's image. Everything here except pulling runs at every start. */
#include <sys/stat.h>

#include "fs/transfer/overlay.h"
#include "host/home.h"
#include "image/image.h"
#include "image/registry/pull.h"
#include "image/store/assemble.h"
#include "image/store/layer_check.h"
#include "image/store/unpack.h"

int image_reference_check(const char *name, struct vitro_error *err)
{
	struct reference reference;

	return reference_parse(name, &reference, err);
}

void image_release(struct image *image)
{
	strlist_release(&image->layers);
	strlist_release(&image->env);
	strlist_release(&image->entrypoint);
	strlist_release(&image->cmd);
	free(image->user);
	free(image->workdir);
	free(image->host_mark);
	free(image->committed_from);
	*image = (struct image){ 0 };
}

static int pin(const struct store *store, const char *name, enum pull_policy policy,
	       vitro_progress *progress, void *context, int sandbox_dir, struct vitro_error *err)
{
	struct reference reference;

	TRY(reference_parse(name, &reference, err));
	if (policy != PULL_ALWAYS) {
		int code = store_pin(store, &reference, sandbox_dir, err);

		if (code != VITRO_E_NO_SUCH_IMAGE || policy == PULL_NEVER)
			return code;
	}
	TRY(pull_reference(&reference, policy == PULL_MISSING, progress, context, err));
	return store_pin(store, &reference, sandbox_dir, err);
}

/* Overlayfs rejects a repeated directory. The upper of two copies hides all of the lower anyway. */
static int add_layer(const char *home, const struct digest *id, struct strlist *layers)
{
	AUTO_FREE char *path =
		format_text("%s/" STORE_PART "/%s", home, layer_path(id, LAYER_ROOT).text);

	return !path ? -1 : strlist_has(layers, path) ? 0 : strlist_add(layers, path);
}

static bool needs_inherited_layer(const struct strlist *layers)
{
	for (size_t i = 0; i + 1 < layers->count; i++)
		if (getxattr(layers->items[i], IMPLICIT_ATTRIBUTE, NULL, 0) >= 0)
			return true;
	return false;
}

/* It is made again after any layer was repaired. */
static bool has_inherited_layer(const struct store *store, const struct stored_image *stored)
{
	const struct digest *id = &stored->config.digest;

	for (size_t i = 0; i < stored->layer_count; i++)
		if (!layer_predates_check(store, &stored->layers[i].diff_id, id))
			return false;
	return layer_predates_check(store, id, id);
}

static int list_layers(const struct store *store, const struct stored_image *stored,
		       struct strlist *layers, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist own = { 0 };
	AUTO_FREE char *home = NULL;

	TRY(home_path(&home, err));
	for (size_t i = stored->layer_count; i-- > 0;)
		if (add_layer(home, &stored->layers[i].diff_id, &own) < 0)
			return error_no_memory(err);
	if (needs_inherited_layer(&own)) {
		if (!has_inherited_layer(store, stored))
			TRY(layer_make_inherited(&stored->config.digest, &own, err));
		if (add_layer(home, &stored->config.digest, layers) < 0)
			return error_no_memory(err);
	}
	return strlist_extend(layers, &own) < 0 ? error_no_memory(err) : 0;
}

static int check_layers(const struct store *store, const struct stored_image *stored,
			vitro_progress *progress, void *context, struct vitro_error *err)
{
	AUTO_PROGRESS_TRACKER struct progress_tracker tracker =
		PROGRESS_TRACKER_INIT(progress, context);

	for (size_t i = 0; i < stored->layer_count; i++)
		if (!layer_predates_check(store, &stored->layers[i].diff_id,
					  &stored->layers[i].diff_id))
			return repair_image(stored, &tracker, err);
	return 0;
}

int image_acquire(const char *reference, enum pull_policy policy, vitro_progress *progress,
		  void *context, int sandbox_dir, struct image *image, struct vitro_error *err)
{
	AUTO_STORED_IMAGE struct stored_image stored = { 0 };
	AUTO_STORE struct store store = STORE_INIT;

	TRY(store_open(&store, err));
	if (faccessat(sandbox_dir, IMAGE_PIN_FILE, F_OK, 0) < 0)
		TRY(pin(&store, reference, policy, progress, context, sandbox_dir, err));
	TRY(pin_read(sandbox_dir, reference, &stored, err));
	TRY(check_layers(&store, &stored, progress, context, err));
	*image = stored.defaults;
	stored.defaults = (struct image){ 0 };
	return list_layers(&store, &stored, &image->layers, err);
}

int image_share_pin(int from_dir, int to_dir, struct vitro_error *err)
{
	AUTO_STORE struct store store = STORE_INIT;

	if (faccessat(from_dir, IMAGE_PIN_FILE, F_OK, 0) < 0 && errno == ENOENT)
		return 0;
	TRY(store_open(&store, err));
	TRY(store_lock(&store, STORE_PINNING, err));
	if (linkat(from_dir, IMAGE_PIN_FILE, to_dir, IMAGE_PIN_FILE, 0) < 0)
		return error_from_errno(err, "cannot pin the sandbox's image");
	return 0;
}

bool image_is_pinned(const char *reference, int sandbox_dir)
{
	AUTO_STORE struct store store = STORE_INIT;
	struct reference parsed;
	struct store_path path;
	struct stat named, pinned;

	return reference_parse(reference, &parsed, NULL) == 0 && store_open(&store, NULL) == 0 &&
	       store_find(&store, &parsed, &path, NULL) == 0 &&
	       fstatat(store.dir, path.text, &named, 0) == 0 &&
	       fstatat(sandbox_dir, IMAGE_PIN_FILE, &pinned, 0) == 0 &&
	       named.st_ino == pinned.st_ino;
}
