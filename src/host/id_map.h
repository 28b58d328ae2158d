/* Which of the host's ids a sandbox gets. Root inside is never root outside. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

#define SANDBOX_IDS 65536

/*
 * `uid` and `gid` are those of the sandbox's user. An ordinary caller is root inside, unless there
 * is only the one id to give, or `as_user` asks that shared directories be that user's.
 */
int ids_choose(uid_t uid, gid_t gid, bool as_user, struct id_maps *maps, struct vitro_error *err);
