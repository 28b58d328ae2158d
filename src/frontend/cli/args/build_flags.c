#include "frontend/cli/args/build_flags.h"

#include "frontend/cli/args/configure.h"

int configure_build(const struct invocation *call, const char *target, struct vitro_build **build,
		    struct vitro_error *err)
{
	const char *type = invocation_value(call, FLAG_TYPE);
	const char *base = invocation_value(call, FLAG_BASE);

	TRY(vitro_build_new(target, build, err));
	if (type && vitro_build_set_type(*build, type, err) < 0)
		return configure_flag_error(call, FLAG_TYPE, err);
	if (base && vitro_build_set_base(*build, base, err) < 0)
		return configure_flag_error(call, FLAG_BASE, err);
	return 0;
}
