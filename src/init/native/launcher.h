/* The native engine's way to make a sandbox: namespaces, overlays and cgroups, with no daemon. */
#pragma once

#include "init/keeper/keeper.h"

extern const struct launcher native_launcher;
