#include "base/dlopen.h"

#include <dlfcn.h>
#include <string.h>

int dynamic_load(const char *file, const char *names, void *table, struct vitro_error *err)
{
	void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
	char *slot = table;

	if (!library)
		return with_hint(error_set(err, VITRO_E_IO, "cannot load %s", dlerror()), err,
				 "install the package that has %s", file);
	for (const char *name = names; *name; name += strlen(name) + 1) {
		void *function = dlsym(library, name);

		if (!function)
			return error_set(err, VITRO_E_IO, "%s is too old: it lacks %s", file, name);
		memcpy(slot, &function, sizeof(function));
		slot += sizeof(function);
	}
	return 0;
}
