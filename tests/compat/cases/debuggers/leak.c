/* Leaks one block, for the debuggers to find. */
#include <stdlib.h>

static void *volatile block;

static void allocate(size_t size)
{
	block = malloc(size);
}

int main(void)
{
	allocate(42);
	allocate(1);
	return 0;
}
