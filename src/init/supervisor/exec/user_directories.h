/* Prepares the home and working directories of the sandbox's user. */
#pragma once

#include "base/error.h"

struct supervisor;

/* Finds the sandbox's user, and makes the home directory and the working directory. */
int user_directories_create(struct supervisor *sup, struct vitro_error *err);
/* Ends the set-up: if the sandbox is to be read-only, it is from now on. */
int seal(struct supervisor *sup, struct vitro_error *err);
