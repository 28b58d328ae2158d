/* The kubernetes engine, which runs sandboxes as pods through the user's kubectl. */
#pragma once

#include "engine/engine.h"

extern const struct engine kubernetes_engine;
