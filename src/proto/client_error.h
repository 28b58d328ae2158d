/* The exit statuses of the engines' clients tell nothing apart, so their words have to. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/*
 * For a client's stderr, and never for a message of vitro's. A client quotes the names and paths
 * that it was `given`, so a phrase that is in one of those says nothing.
 */
enum complaint complaint_in(const char *errors, const struct strlist *given, bool uses_registry);
