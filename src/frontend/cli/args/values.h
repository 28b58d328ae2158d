/* Parses the values and operands that only the command has. */
#pragma once

#include "base/text/flag_value.h"

/* PATH:DST, where DST may hold colons. */
int value_parse_copy_out(const char *text, struct pair *paths, struct vitro_error *err);
/* Returns the colon of NAME:PATH, or NULL if the operand is a local path. */
const char *value_find_sandbox_colon(const char *operand);
