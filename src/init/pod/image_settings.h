/* A cluster does not tell what an image's settings are, but it starts PID 1 with some of them. */
#pragma once

#include "proto/messages.h"

/* Takes the environment; the user, unless it is root; and the working directory, if the image has
 * one. */
int inherit_from_image(struct settings *settings, bool takes_workdir, struct vitro_error *err);
