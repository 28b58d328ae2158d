#include "host/init_binary.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/missing.h"
#include "proto/launch.h"

extern const char vitro_init_start[];
extern const char vitro_init_end[];

const void *init_binary(size_t *size)
{
	*size = (size_t)((uintptr_t)vitro_init_end - (uintptr_t)vitro_init_start);
	return vitro_init_start;
}

/*
 * The copy is sealed so that nothing in a sandbox can rewrite its supervisor. It has never been
 * mapped, so F_SEAL_WRITE would add nothing, and that seal fails while the kernel holds a page.
 */
int init_binary_copy(void)
{
	const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	AUTO_CLOSE int file = memfd_create(INIT_NAME, flags | MFD_EXEC);
	size_t size;
	const void *image = init_binary(&size);

	if (file < 0 && errno == EINVAL)
		file = memfd_create(INIT_NAME, flags);
	if (file < 0 || write_all(file, image, size) < 0 ||
	    fcntl(file, F_ADD_SEALS,
		  F_SEAL_FUTURE_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		return -1;
	return take_fd(&file);
}
