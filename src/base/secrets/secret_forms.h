/* The texts that give a secret away: its value as programs lay it out, its parts, and base64. */
#pragma once

#include "base/strlist.h"

/* Appends them. Escapes are not among them, since the mask undoes those in what it reads. */
int secret_forms(const char *value, struct strlist *forms);
/* A copy without the white space around it, unless that is all there is; or NULL. */
char *secret_trimmed(const char *value);
