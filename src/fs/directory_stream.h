/* Closes a DIR at the end of its scope. */
#pragma once

#include <dirent.h>

#include "base/cleanup.h"

static inline void close_directory(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

#define AUTO_DIR AUTO(close_directory)
