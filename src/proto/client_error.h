/*
 * Classifies errors of the engines' clients by their text, since their exit statuses are all alike.
 */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/*
 * Pass a client's stderr, never one of vitro's own messages. A client quotes the names and paths
 * that it was `given`, so a phrase that also occurs in one of those is ignored.
 */
enum client_error client_error_classify(const char *errors, const struct strlist *given,
					bool uses_registry);
