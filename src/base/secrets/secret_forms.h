/* Lists the strings that would reveal a secret: its reformatted value, parts, base64 and hex. */
#pragma once

#include "base/strlist.h"

/* Appends the forms of `value`. Escaped forms are omitted, because the mask decodes its input. */
int secret_forms(const char *value, struct strlist *forms);
/* Returns a copy without surrounding white space, or NULL. A blank value is copied unchanged. */
char *secret_trimmed(const char *value);
