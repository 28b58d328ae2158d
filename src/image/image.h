/* The interface to the native engine's image store. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/strlist.h"
#include "image/oci/digest.h"

/* The file in a sandbox's directory that keeps its image from being collected. */
#define IMAGE_PIN_FILE "image"

enum pull_policy { PULL_MISSING, PULL_ALWAYS, PULL_NEVER };

struct image {
	/*
	 * The lower directories for an overlay with userxattr: absolute, topmost first, and without
	 * duplicates. The list may be empty.
	 */
	struct strlist layers;
	struct strlist env;
	struct strlist entrypoint;
	struct strlist cmd;
	char *user; /* this and `workdir` are NULL if the image does not set them */
	char *workdir;
	/* See host_mark.h. Both are NULL unless the image runs on host. */
	char *host_mark;
	char *committed_from;
};

#define AUTO_IMAGE AUTO(image_release)

int image_reference_check(const char *name, struct vitro_error *err);

/*
 * Opens the image that is pinned in `sandbox_dir`. If there is none yet, finds or pulls
 * `reference` and pins it there. `image` must be zeroed.
 */
int image_acquire(const char *reference, enum pull_policy policy, vitro_progress *progress,
		  void *context, int sandbox_dir, struct image *image, struct vitro_error *err);
/* Returns whether `reference` still names the image that is pinned in `sandbox_dir`. */
bool image_is_pinned(const char *reference, int sandbox_dir);
/* Pins the image of the sandbox in `from_dir`, if it has one, for another sandbox. */
int image_share_pin(int from_dir, int to_dir, struct vitro_error *err);
/* Frees the description. The pin lasts as long as the sandbox's directory. */
void image_release(struct image *image);

struct progress_tracker;

/* Loads an image into another engine instead of the store. Its layers are not unpacked. */
struct image_loader {
	/* `archive` is a file that holds what image_export() would write. */
	int (*load)(const void *context, int archive, struct progress_tracker *tracker,
		    struct vitro_error *err);
	/* For a commit. Returns whether the engine's image `name` has `diff_id` as its top layer.
	 */
	bool (*has_layer)(const void *context, const char *name, const struct digest *diff_id);
	const void *context;
	json_t *defaults; /* for a commit: the "config" of the sandbox's image, or NULL; owned */
};

/* How a built image differs from its base. */
struct image_overrides {
	const struct strlist *entrypoint;
	const struct strlist *env;
	const char *programs; /* a directory that comes first on PATH, or NULL */
	const char *workdir;  /* on host, the image holds nothing else */
	const char *user;
	bool is_on_host;
	struct digest *id; /* receives the new image's ID, if vitro determines it */
};

struct image_info {
	struct digest id;
	struct strlist command; /* Entrypoint followed by Cmd; the caller releases it */
	bool is_commit_on_host; /* it was committed here, and lacks this machine's /usr */
};

int image_describe(const char *name, struct image_info *info, struct vitro_error *err);

/*
 * These implement vitro_image_pull() and related functions for the native engine. `loader` may be
 * NULL.
 */
int image_pull(const char *name, vitro_progress *progress, void *context, struct vitro_error *err);
int image_import(const char *source, const char *name, vitro_progress *progress, void *context,
		 const struct image_loader *loader, struct vitro_error *err);
int image_export(const char *name, int fd, struct vitro_error *err);
int image_list(char **json, struct vitro_error *err);
int image_remove(const char *name, struct vitro_error *err);
int image_prune(char **json, struct vitro_error *err);

/* Removes `names` and then prunes, without waiting until large layers are deleted. */
int image_collect(const struct strlist *names, struct vitro_error *err);
/*
 * Adds the paths in VITRO_HOME that a prune would remove if the images and sandboxes whose names
 * and ids are in `gone` did not exist.
 */
int image_list_unused(const struct strlist *gone, struct strlist *paths, struct vitro_error *err);
