#include <vitro.h>

#include "version.h"

const char *vitro_version(void)
{
	return VITRO_VERSION;
}
