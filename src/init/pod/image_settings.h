/*
 * Recovers an image's configuration. A cluster does not report it, but starts PID 1 with part of
 * it.
 */
#pragma once

#include "proto/messages.h"

/*
 * Inherits the environment, the user unless it is root, and the working directory if the image sets
 * one.
 */
int image_settings_inherit(struct settings *settings, bool uses_image_workdir,
			   struct vitro_error *err);
