/* Parses IP addresses and classifies them as public or not. These are pure functions. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* IPv4 is held as ::ffff:a.b.c.d, so that one address has one form. */
struct address {
	uint8_t bytes[16];
};

enum address_scope {
	SCOPE_PUBLIC,
	SCOPE_LOOPBACK,
	SCOPE_LINK_LOCAL, /* where clouds keep their metadata services */
	SCOPE_PRIVATE,	  /* also every other non-public range: multicast, reserved */
};

struct ipv4_block {
	uint32_t first;
	unsigned bits;
	enum address_scope scope;
};

struct address_text {
	char text[INET6_ADDRSTRLEN];
};

/* Accepts only dotted-decimal IPv4, or IPv6 without brackets or a zone. */
bool address_parse(const char *text, struct address *address);
struct address_text address_format(const struct address *address);
bool address_is_ipv4(const struct address *address);
/* The number is in the host's byte order. */
struct address address_from_ipv4(uint32_t number);
uint32_t address_to_ipv4(const struct address *address);
enum address_scope address_scope(const struct address *address);
const char *scope_name(enum address_scope scope);

/* Iterates over the non-public IPv4 blocks. Returns NULL after the last. */
const struct ipv4_block *ipv4_block_at(size_t index);
