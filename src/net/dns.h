/* Just enough of RFC 1035 to read a query, and to answer it with one IPv4 address. */
#pragma once

#include "net/address.h"

#define DNS_PORT 53
#define DNS_NAME_SIZE 256
#define DNS_MAX_REPLY 512

struct dns_question {
	char name[DNS_NAME_SIZE];
	uint16_t type;
	bool is_internet; /* its class */
	size_t end;	  /* its offset in the query */
};

/* Returns whether this is a standard query. */
bool dns_parse_query(const uint8_t *message, size_t size, struct dns_question *question);
/* The same, with or without the TCP length prefix. */
bool dns_read_question(const uint8_t *message, size_t size, char name[DNS_NAME_SIZE]);
/* `address` is the name's only record, or NULL if there is no such name. Returns the size. */
size_t dns_format_reply(const uint8_t *query, const struct dns_question *question,
			const struct address *address, uint8_t reply[DNS_MAX_REPLY]);
