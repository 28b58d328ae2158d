/* Jansson's reading and writing, made safe to use on any text, and when memory runs out. */
#pragma once

#include <jansson.h>

/*
 * As json_loadb(), within the bound of json_bound.h. Without a value, errno is ENOMEM, EFBIG past
 * that bound, or EBADMSG if the text is not JSON.
 */
json_t *json_read(const char *text, size_t size, size_t flags, json_error_t *problem);
/* As json_dumps(), which leaves out a piece of a key that it finds no room for. Takes NULL. */
char *json_write(const json_t *value, size_t flags);
