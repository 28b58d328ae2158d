/*
 * The local engine's launcher. There is no isolation: the supervisor is a plain child of the
 * keeper.
 */
#pragma once

#include "init/keeper/keeper.h"

extern const struct launcher local_launcher;
