#include "init/filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "filter_programs.h"

int filter_load(const struct settings *settings, struct vitro_error *err)
{
	struct sock_fprog program = { ARRAY_SIZE(plain_filter), (void *)plain_filter };

	if (settings->writes_to_host)
		program = (struct sock_fprog){ ARRAY_SIZE(no_setuid_filter),
					       (void *)no_setuid_filter };
	if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) < 0)
		return error_with_errno(err, VITRO_E_ENGINE_UNAVAILABLE,
					"cannot load the seccomp filter");
	return 0;
}
