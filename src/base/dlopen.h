/*
 * Loads libraries on first use, because linking them would add more to every program start than
 * creating a sandbox takes. The caller lists the functions once:
 *
 *	#define FUNCTIONS(X) X(zlibVersion) X(crc32)
 *	struct zlib { FUNCTIONS(DYNAMIC_POINTER) };
 *	dynamic_load("libz.so.1", FUNCTIONS(DYNAMIC_NAME), &zlib, err);
 */
#pragma once

#include "base/error.h"

#define DYNAMIC_POINTER(name) __typeof__(name) *(name);
#define DYNAMIC_NAME(name) #name "\0"

/* Fills `table` with a pointer for each of `names`. The library is never unloaded. */
int dynamic_load(const char *file, const char *names, void *table, struct vitro_error *err);
