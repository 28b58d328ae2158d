/* The native engine's images, as the rest of the library sees them. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"
#include "image/oci/digest.h"

/* The file in a sandbox's directory that keeps its image from being collected. */
#define IMAGE_PIN_FILE "image"

enum pull_policy { PULL_MISSING, PULL_ALWAYS, PULL_NEVER };

struct image {
	/*
	 * Absolute directories, topmost first, with no duplicates: lowers for an overlay with
	 * userxattr. An image may have none.
	 */
	struct strlist layers;
	struct strlist env;
	struct strlist entrypoint;
	struct strlist cmd;
	char *user; /* these two are NULL if the image does not say */
	char *workdir;
	char *host_mark; /* NULL unless it was built on host: see host_mark.h */
};

#define AUTO_IMAGE AUTO(image_release)

int image_reference_check(const char *name, struct vitro_error *err);

/*
 * Opens the image that is pinned in `sandbox_dir`. If there is none yet, finds or pulls
 * `reference` and pins it there. `image` must be zeroed.
 */
int image_acquire(const char *reference, enum pull_policy policy, vitro_progress *progress,
		  void *context, int sandbox_dir, struct image *image, struct vitro_error *err);
/* Whether `reference` means the very image that is pinned in `sandbox_dir`. */
bool image_is_pinned(const char *reference, int sandbox_dir);
/* Frees the description. The pin lasts as long as the sandbox's directory. */
void image_release(struct image *image);

struct meter;
struct settings;

/* Takes an image that is for another engine, in place of the store. Nothing is unpacked for it. */
struct image_outlet {
	/* `archive` is a file that holds what image_export() would write. */
	int (*take)(const void *context, int archive, struct meter *meter, struct vitro_error *err);
	const void *context;
	const char
		*defaults; /* for a commit: the "config" of the sandbox's image as JSON, or NULL */
};

/* How a built image differs from its base. */
struct image_design {
	const struct strlist *entrypoint;
	const struct strlist *env;
	const char *programs; /* a directory that comes first on PATH, or NULL */
	const char *workdir;  /* on host, the image holds nothing else */
	const char *user;
	bool is_on_host;
	struct digest *id; /* receives the new image's, if that is vitro's to choose */
};

/*
 * Makes the image `name` of the sandbox behind `door`, on top of what is pinned in
 * `sandbox_dir`, if anything is. Of `settings`, it takes the working directory, and the variables
 * to add to those of the base; or nothing, if there is a `design`.
 */
int image_commit(const char *name, int door, int sandbox_dir, const struct settings *settings,
		 const struct image_design *design, const struct image_outlet *outlet,
		 struct vitro_error *err);

struct image_facts {
	struct digest id;
	struct strlist command; /* its Entrypoint and Cmd; the caller's to release */
};

int image_describe(const char *name, struct image_facts *facts, struct vitro_error *err);

/* These are vitro_image_pull() and its kin, for the native engine. An outlet may be NULL. */
int image_pull(const char *name, vitro_progress *progress, void *context, struct vitro_error *err);
int image_import(const char *source, const char *name, vitro_progress *progress, void *context,
		 const struct image_outlet *outlet, struct vitro_error *err);
int image_export(const char *name, int fd, struct vitro_error *err);
int image_list(char **json, struct vitro_error *err);
int image_remove(const char *name, struct vitro_error *err);
int image_prune(char **json, struct vitro_error *err);
