/* For programs that are trusted: the supervisor's limits and deadlines, and no isolation at all. */
#pragma once

#include "engine/engine.h"

extern const struct engine local_engine;
