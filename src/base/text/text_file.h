/* Text as editors and shells save it. */
#pragma once

#include "base/buffer.h"

/* Makes it UTF-8 with no byte order mark, and ends its lines with LF. Fails on broken UTF-16. */
int saved_text_normalise(struct buffer *text);
