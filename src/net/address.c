#include "net/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/cleanup.h"

#define BLOCK(a, b, bits, scope)                                       \
	{                                                              \
		(uint32_t)(a) << 24 | (uint32_t)(b) << 16, bits, scope \
	}

static const uint8_t mapped[12] = { [10] = 0xff, 0xff };

const struct ipv4_block *ipv4_block_at(size_t index)
{
	static const struct ipv4_block blocks[] = {
		/* A connection to 0.0.0.0 reaches this machine. */
		BLOCK(0, 0, 8, SCOPE_LOOPBACK),	       BLOCK(10, 0, 8, SCOPE_PRIVATE),
		BLOCK(100, 64, 10, SCOPE_PRIVATE),     BLOCK(127, 0, 8, SCOPE_LOOPBACK),
		BLOCK(169, 254, 16, SCOPE_LINK_LOCAL), BLOCK(172, 16, 12, SCOPE_PRIVATE),
		BLOCK(192, 0, 24, SCOPE_PRIVATE),      BLOCK(192, 168, 16, SCOPE_PRIVATE),
		BLOCK(198, 18, 15, SCOPE_PRIVATE),     BLOCK(224, 0, 3, SCOPE_PRIVATE),
	};

	return index < ARRAY_SIZE(blocks) ? &blocks[index] : NULL;
}

bool address_parse(const char *text, struct address *address)
{
	memcpy(address->bytes, mapped, sizeof(mapped));
	return inet_pton(AF_INET, text, address->bytes + sizeof(mapped)) == 1 ||
	       inet_pton(AF_INET6, text, address->bytes) == 1;
}

bool address_is_ipv4(const struct address *address)
{
	return memcmp(address->bytes, mapped, sizeof(mapped)) == 0;
}

struct address address_from_ipv4(uint32_t number)
{
	struct address address;

	number = htonl(number);
	memcpy(address.bytes, mapped, sizeof(mapped));
	memcpy(address.bytes + sizeof(mapped), &number, sizeof(number));
	return address;
}

uint32_t address_to_ipv4(const struct address *address)
{
	uint32_t number;

	memcpy(&number, address->bytes + sizeof(mapped), sizeof(number));
	return ntohl(number);
}

struct address_text address_format(const struct address *address)
{
	struct address_text out;

	if (address_is_ipv4(address))
		inet_ntop(AF_INET, address->bytes + sizeof(mapped), out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, address->bytes, out.text, sizeof(out.text));
	return out;
}

static enum address_scope ipv4_scope(const uint8_t *bytes)
{
	const struct ipv4_block *block;
	uint32_t number;

	memcpy(&number, bytes, sizeof(number));
	for (size_t i = 0; (block = ipv4_block_at(i)); i++)
		if ((ntohl(number) ^ block->first) >> (32 - block->bits) == 0)
			return block->scope;
	return SCOPE_PUBLIC;
}

enum address_scope address_scope(const struct address *address)
{
	static const uint8_t nat64[12] = { 0, 0x64, 0xff, 0x9b };
	static const uint8_t teredo[4] = { 0x20, 0x01 };
	static const uint8_t zeros[15] = { 0 };
	const uint8_t *bytes = address->bytes;

	/* Gateways turn these into the IPv4 address that they hold. */
	if (address_is_ipv4(address) || memcmp(bytes, nat64, sizeof(nat64)) == 0)
		return ipv4_scope(bytes + 12);
	if (bytes[0] == 0x20 && bytes[1] == 0x02)
		return ipv4_scope(bytes + 2);
	if (memcmp(bytes, zeros, sizeof(zeros)) == 0 && bytes[15] <= 1)
		return SCOPE_LOOPBACK;
	if (bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80)
		return SCOPE_LINK_LOCAL;
	if ((bytes[0] & 0xe0) != 0x20 || memcmp(bytes, teredo, sizeof(teredo)) == 0)
		return SCOPE_PRIVATE;
	return SCOPE_PUBLIC;
}

const char *scope_name(enum address_scope scope)
{
	static const char *const names[] = { "public", "loopback", "link-local", "private" };

	return names[scope];
}
