/* Prepares a user's name, home directory and working directory. */
#pragma once

#include "base/error.h"

struct account;
struct supervisor;

/* Finds the sandbox's user, and makes the home directory and the working directory. */
int user_directories_create(struct supervisor *sup, struct vitro_error *err);
/* Gives a numeric user or group a name, and such a user a home, where that is possible. */
void user_add_missing(const struct supervisor *sup, int root, const struct account *account);
/* Ends the set-up: if the sandbox is to be read-only, it is from now on. */
int seal(struct supervisor *sup, struct vitro_error *err);
