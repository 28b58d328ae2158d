/*
 * Extracts the keys and strings from TOML. It neither builds a tree nor validates the input, which
 * is enough to find package names. Distributions package no TOML library for C.
 */
#pragma once

/*
 * Is called for each key with a NULL `string`, and then for each string anywhere in its value.
 * Tables and keys are dotted, without quotes or blanks. Escapes in strings are left as they are.
 */
typedef int toml_callback(void *context, const char *table, const char *key, const char *string);

int toml_scan(const char *text, toml_callback *callback, void *context);
