/* Normalises the encodings and line endings that editors and shells write. */
#pragma once

#include "base/buffer.h"

/* Converts to UTF-8 with LF line endings and no byte order mark. Fails on invalid UTF-16. */
int text_file_normalise(struct buffer *text);
