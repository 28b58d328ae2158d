/* Just enough of RFC 1035 to tell what a question asks for. A pure function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DNS_PORT 53
#define DNS_NAME_SIZE 256

/* Whether this is a standard query, with or without TCP's length in front. */
bool dns_read_question(const uint8_t *message, size_t size, char name[DNS_NAME_SIZE]);
