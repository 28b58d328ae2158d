/*
 * Reads a whole text file that a user wrote, as UTF-8 with LF line endings and no byte order mark.
 * Use base/text/line_reader.h for a stream.
 */
#pragma once

#include "base/buffer.h"

/*
 * Fills the empty buffer `text`, which then has no NUL byte. Errors call the file `name`. Returns 0
 * if the file was UTF-8, and 1 if it was converted from another encoding.
 */
int text_file_read(int fd, const char *name, size_t limit, struct buffer *text,
		   struct vitro_error *err);
/* Like text_file_read(), but opens the file. `kind` is for errors, such as "the env file". */
int text_file_load(const char *kind, const char *path, size_t limit, struct buffer *text,
		   struct vitro_error *err);

/*
 * Converts bytes that were already read and may not be text. Returns like text_file_read(), or -1
 * with EILSEQ if they are not in the encoding that they declare.
 */
int text_file_normalise(struct buffer *text);
