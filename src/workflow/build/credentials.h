/* The files of a project that hold its owner's credentials, and so stay out of an image. */
#pragma once

#include <stdbool.h>

#include "fs/walk.h"

/* By its path, and for a name that harmless files also have, by its text. */
bool holds_credentials(const struct walk_entry *entry);
