#include "net/no_proxy.h"

#include <stdlib.h>
#include <string.h>

static bool is_in_block(const char *entry, const char *slash, const struct address *address)
{
	const size_t digits = strspn(slash + 1, "0123456789");
	unsigned long bits = strtoul(slash + 1, NULL, 10);
	struct endpoint start;
	struct address first;

	if (digits == 0 || digits > 3 || slash[1 + digits] ||
	    !endpoint_parse(entry, (size_t)(slash - entry), false, &start) ||
	    !address_parse(start.host, &first))
		return false;
	bits += address_is_ipv4(&first) ? 96 : 0;
	if (bits > 128 || memcmp(first.bytes, address->bytes, bits / 8) != 0)
		return false;
	return bits % 8 == 0 ||
	       (first.bytes[bits / 8] ^ address->bytes[bits / 8]) >> (8 - bits % 8) == 0;
}

bool no_proxy_covers(const char *entry, const struct endpoint *target)
{
	const char *slash = strchr(entry, '/');
	const char *tail = target->host;
	struct address address;
	const bool is_address = address_parse(target->host, &address);
	struct endpoint exempt;

	if (strcmp(entry, "*") == 0)
		return true;
	if (slash)
		return is_address && is_in_block(entry, slash, &address);
	entry += strspn(entry, "*.");
	if (!endpoint_parse(entry, strlen(entry), false, &exempt) ||
	    (exempt.port && exempt.port != target->port))
		return false;
	if (!is_address && strlen(tail) > strlen(exempt.host))
		tail += strlen(tail) - strlen(exempt.host);
	return strcmp(tail, exempt.host) == 0 && (tail == target->host || tail[-1] == '.');
}
