/* Finds the credentials in URLs. */
#pragma once

#include "base/text/slice.h"

/* Finds the next URL in `text` that has a USER[:PASSWORD]@ part, and stores that without the @. */
bool find_url_userinfo(const char *text, struct slice *userinfo);
