/*
 * Libraries that are loaded on first use, because linking them would cost every start more than
 * a sandbox does. A user lists the functions once:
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
