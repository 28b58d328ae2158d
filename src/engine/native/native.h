/* The native engine, on the library's side: it decides, and the keeper does. */
#pragma once

#include "engine/engine.h"

extern const struct engine native_engine;

void native_examine(struct checkup *checkup);
