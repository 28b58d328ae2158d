#include "base/buffer.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void buffer_release(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

int buffer_reserve(struct buffer *buffer, size_t more)
{
	size_t capacity;
	char *data;

	if (more > SIZE_MAX / 4 - buffer->size) {
		errno = ENOMEM;
		return -1;
	}
	if (buffer->data && buffer->size + more < buffer->capacity)
		return 0;
	capacity = buffer->size + more + 1;
	if (capacity < 2 * buffer->capacity)
		capacity = 2 * buffer->capacity;
	if (capacity < 128)
		capacity = 128;
	data = realloc(buffer->data, capacity);
	if (!data)
		return -1;
	data[buffer->size] = '\0';
	buffer->data = data;
	buffer->capacity = capacity;
	return 0;
}

int buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	TRY(buffer_reserve(buffer, size));
	if (size > 0)
		memcpy(buffer->data + buffer->size, bytes, size);
	buffer_resize(buffer, buffer->size + size);
	return 0;
}

int buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list arguments;
	char *text;
	int size;

	va_start(arguments, format);
	size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0)
		return -1;
	size = buffer_append(buffer, text, (size_t)size);
	free(text);
	return size;
}

void buffer_resize(struct buffer *buffer, size_t size)
{
	buffer->size = size;
	if (buffer->data)
		buffer->data[size] = '\0';
}

void buffer_consume(struct buffer *buffer, size_t size)
{
	if (size == 0)
		return;
	memmove(buffer->data, buffer->data + size, buffer->size - size);
	buffer_resize(buffer, buffer->size - size);
}

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;
	int size;

	va_start(arguments, format);
	size = vasprintf(&text, format, arguments);
	va_end(arguments);
	return size < 0 ? NULL : text;
}

void *array_grow(void *items, size_t *count, size_t item_size)
{
	char *array = *(void **)items;

	/* The capacity is implied: it doubles whenever the count is a power of two. */
	if ((*count & (*count - 1)) == 0) {
		array = reallocarray(array, *count ? 2 * *count : 1, item_size);
		if (!array)
			return NULL;
		*(void **)items = array;
	}
	return memset(array + (*count)++ * item_size, 0, item_size);
}
