/* Creates an image from a sandbox. */
#pragma once

#include "image/image.h"
#include "proto/messages.h"

struct commit_request {
	int control_fd;
	int sandbox_dir;
	/* These supply the working directory and extra variables, unless there are `overrides`. */
	const struct settings *settings;
	const struct image_overrides *overrides;
	const struct image_loader *loader; /* if NULL, the image goes to vitro's own store */
	bool has_live_base; /* its lowest layer is a directory that the host can change */
};

/* Commits a sandbox as the image `name`, on top of its last commit or of its own image. */
int files_commit(const char *name, const struct commit_request *request, struct vitro_error *err);
/*
 * Writes an archive of the image `name` with one layer, which has everything that a new, idle
 * sandbox of that image can read. `loader` only supplies the configuration.
 */
int files_export_image(const char *name, int control_fd, int sandbox_dir,
		       const struct image_loader *loader, int fd, struct vitro_error *err);
