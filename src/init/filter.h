#pragma once

#include "protocol/messages.h"

/* Loads the seccomp filter that filter_rules.c describes. */
int filter_load(const struct settings *settings, struct vitro_error *err);
