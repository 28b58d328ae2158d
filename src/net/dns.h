/* Parses just enough of RFC 1035 to extract the name from a DNS query. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DNS_PORT 53
#define DNS_NAME_SIZE 256

/* Returns whether this is a standard query, with or without the TCP length prefix. */
bool dns_read_question(const uint8_t *message, size_t size, char name[DNS_NAME_SIZE]);
