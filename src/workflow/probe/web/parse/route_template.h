/*
 * A route's path in one notation for all frameworks, with its parameters in braces, as in
 * /users/{id}. Each function that returns a string returns NULL if memory ran out.
 */
#pragma once

#include "base/text/slice.h"

/* Converts from :id, <int:id>, {id:path}, (?P<id>...) and *. */
char *template_from_pattern(struct slice pattern);
/* Joins two with one slash. A `path` of "/" adds its slash only if `keeps_slash` is set. */
char *template_join(const char *prefix, const char *path, bool keeps_slash);
/* Fills in each parameter with a plausible value. */
char *template_example(const char *template);

/* These three ignore the names of parameters, and a slash at the end. */
bool template_equals(const char *one, const char *other);
bool template_ends_with(const char *template, const char *end);
/* `path` may have a query. A component with a parameter matches any one component. */
bool template_matches(const char *template, const char *path);
