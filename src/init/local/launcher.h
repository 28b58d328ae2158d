/* The local engine's sandbox, which is none: a supervisor that is a plain child of the keeper. */
#pragma once

#include "init/keeper/keeper.h"

extern const struct launcher local_launcher;
