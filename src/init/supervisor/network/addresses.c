#include "init/supervisor/network/addresses.h"

#include <stdlib.h>
#include <string.h>

#define BLOCK_SIZE (1U << 22)
/* A wildcard lets a workload add any number of names. */
#define KEPT 8192U

int address_table_assign(struct address_table *table, const struct endpoint *endpoint,
			 uint32_t block, struct address *address)
{
	/* The older half is passed over, so that an address stays valid for long after it is given.
	 */
	const uint32_t oldest = table->count > KEPT / 2 ? table->count - KEPT / 2 : 0;
	uint32_t number = table->count;

	if (!table->entries && !(table->entries = calloc(KEPT, sizeof(*table->entries))))
		return -1;
	while (number > oldest && (table->entries[number % KEPT].port != endpoint->port ||
				   strcmp(table->entries[number % KEPT].host, endpoint->host) != 0))
		number--;
	if (number == oldest) {
		number = ++table->count;
		table->entries[number % KEPT] = *endpoint;
	}
	*address = address_from_ipv4(block + number % BLOCK_SIZE);
	return 0;
}

const struct endpoint *address_table_find(const struct address_table *table,
					  const struct address *address)
{
	const uint32_t number = address_to_ipv4(address);
	const uint32_t block = number - number % BLOCK_SIZE;
	const uint32_t age = (table->count - number) % BLOCK_SIZE;

	if (!address_is_ipv4(address) || (block != NAME_BLOCK && block != RELAY_BLOCK) ||
	    age >= KEPT || age >= table->count)
		return NULL;
	return &table->entries[number % KEPT];
}
