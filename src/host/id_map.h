/* Chooses the host ids that a sandbox maps. Root inside is never root outside. */
#pragma once

#include <sys/types.h>

#include "proto/launch.h"

#define SANDBOX_IDS 65536

/*
 * `uid` and `gid` are those of the sandbox's user. An unprivileged caller is mapped to root inside.
 * It is mapped to that user instead if only one id is available, or if `as_user` asks for shared
 * directories to belong to that user.
 */
int id_maps_choose(uid_t uid, gid_t gid, bool as_user, struct id_maps *maps,
		   struct vitro_error *err);
