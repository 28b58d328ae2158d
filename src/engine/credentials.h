/* Credentials in the settings of package managers, which have one setting a line. */
#pragma once

#include "base/buffer.h"

/*
 * Appends `text` to `kept`, less each line that sets a token, a password or a key, and less the
 * login in each URL. Comments count too, since old tokens are left in them.
 */
int credentials_remove(const char *text, struct buffer *kept);
