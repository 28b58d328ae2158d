#include "host/init_binary.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "base/missing.h"
#include "proto/launch.h"
#include "proto/secret_proxy.h"

extern const char vitro_init_start[];
extern const char vitro_init_end[];
extern const char vitro_secrets_start[];
extern const char vitro_secrets_end[];
extern const char vitro_unwind_start[];
extern const char vitro_unwind_end[];

const void *init_binary(size_t *size)
{
	*size = (size_t)((uintptr_t)vitro_init_end - (uintptr_t)vitro_init_start);
	return vitro_init_start;
}

const void *unwinder_binary(size_t *size)
{
	*size = (size_t)((uintptr_t)vitro_unwind_end - (uintptr_t)vitro_unwind_start);
	return vitro_unwind_start;
}

/*
 * The copy is sealed so that nothing in a sandbox can rewrite its supervisor. It has never been
 * mapped, so F_SEAL_WRITE would add nothing, and that seal fails while the kernel holds a page.
 */
static int copy_program(const char *name, const char *start, const char *end)
{
	AUTO_CLOSE int file = make_program_memfd(name);

	if (file < 0 || write_all(file, start, (size_t)((uintptr_t)end - (uintptr_t)start)) < 0 ||
	    fcntl(file, F_ADD_SEALS,
		  F_SEAL_FUTURE_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		return -1;
	return take_fd(&file);
}

int init_binary_copy(void)
{
	return copy_program(INIT_NAME, vitro_init_start, vitro_init_end);
}

int secret_proxy_binary_copy(void)
{
	return copy_program(SECRET_PROXY_NAME, vitro_secrets_start, vitro_secrets_end);
}
