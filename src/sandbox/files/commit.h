/* Creates an image from a sandbox. */
#pragma once

#include "image/image.h"
#include "proto/messages.h"

/*
 * Commits the sandbox behind the control socket as the image `name`, on top of the image that is
 * pinned in `sandbox_dir`, if any. `settings` supplies the working directory and extra environment
 * variables, unless there are `overrides`. Without a `loader`, the image goes to vitro's own store.
 */
int files_commit(const char *name, int control_fd, int sandbox_dir, const struct settings *settings,
		 const struct image_overrides *overrides, const struct image_loader *loader,
		 struct vitro_error *err);
