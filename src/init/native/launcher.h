/* The native engine's launcher: namespaces, overlays and cgroups, with no daemon. */
#pragma once

#include "init/keeper/keeper.h"

extern const struct launcher native_launcher;
