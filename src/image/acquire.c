/* Finds and pins a sandbox's image. Everything here except pulling runs at every start. */
#include <sys/stat.h>

#include "host/home.h"
#include "image/image.h"
#include "image/registry/pull.h"
#include "image/store/assemble.h"
#include "image/store/layer_check.h"
#include "image/store/store.h"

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
static int list_layers(const struct stored_image *stored, struct strlist *layers,
		       struct vitro_error *err)
{
	AUTO_FREE char *home = NULL;

	TRY(home_path(&home, err));
	for (size_t i = stored->layer_count; i-- > 0;) {
		AUTO_FREE char *path =
			format_text("%s/" STORE_PART "/%s", home,
				    layer_path(&stored->layers[i].diff_id, LAYER_ROOT).text);

		if (!path || (!strlist_has(layers, path) && strlist_add(layers, path) < 0))
			return error_no_memory(err);
	}
	return 0;
}

static int check_layers(const struct store *store, const struct stored_image *stored,
			vitro_progress *progress, void *context, struct vitro_error *err)
{
	AUTO_PROGRESS_TRACKER struct progress_tracker tracker =
		PROGRESS_TRACKER_INIT(progress, context);

	for (size_t i = 0; i < stored->layer_count; i++)
		if (!layer_was_checked(store, &stored->layers[i].diff_id))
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
	return list_layers(&stored, &image->layers, err);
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
