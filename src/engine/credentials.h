/* Strips credentials from package manager configuration files that have one setting per line. */
#pragma once

#include "base/buffer.h"

/*
 * Appends `text` to `kept`, without the lines that set a token, a password or a key, and without
 * the credentials in URLs. Comments are filtered too, because people leave old tokens in them.
 */
int credentials_remove(const char *text, struct buffer *kept);
