/*
 * The local engine, for trusted programs. It applies the supervisor's limits and deadlines, but no
 * isolation.
 */
#pragma once

#include "engine/engine.h"

extern const struct engine local_engine;
