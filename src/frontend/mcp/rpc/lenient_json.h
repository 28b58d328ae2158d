/* Parses well-formed JSON that Jansson rejects. */
#pragma once

#include <jansson.h>

/* As json_loadb(), but a lone surrogate becomes U+FFFD, and a number out of range a real. */
json_t *lenient_json_load(const char *text, size_t size, json_error_t *problem);
