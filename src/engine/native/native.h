/*
 * The library's half of the native engine. It plans the sandbox, and the keeper carries out the
 * plan.
 */
#pragma once

#include "engine/engine.h"

extern const struct engine native_engine;

void native_check_host(const struct engine *engine, struct doctor_report *report);
