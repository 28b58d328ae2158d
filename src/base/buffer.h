/*
 * A growable byte buffer. A zeroed buffer is empty. Once allocated, `data` always has a NUL after
 * `size` bytes.
 */
#pragma once

#include <stddef.h>

#include "base/cleanup.h"
#include "base/error.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
};

#define AUTO_BUFFER AUTO(buffer_release)

void buffer_release(struct buffer *buffer);
/* Makes room for `more` bytes after `size`. */
int buffer_reserve(struct buffer *buffer, size_t more);
int buffer_append(struct buffer *buffer, const void *bytes, size_t size);
PRINTF(2) int buffer_printf(struct buffer *buffer, const char *format, ...);
/* Sets the size, either to truncate the buffer or to include bytes written into reserved space. */
void buffer_resize(struct buffer *buffer, size_t size);
/* Drops bytes from the front. */
void buffer_consume(struct buffer *buffer, size_t size);

static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

/* Returns a newly allocated string, or NULL if memory runs out. */
PRINTF(1) char *format_text(const char *format, ...);

/* Appends a zeroed element to the array that `items` points to. Returns it, or NULL. */
void *array_grow(void *items, size_t *count, size_t item_size);
#define ARRAY_ADD(items, count) \
	((__typeof__(items))array_grow(&(items), &(count), sizeof(*(items))))
