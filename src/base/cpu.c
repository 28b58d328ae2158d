#include "base/cpu.h"

#include <sched.h>

void move_to_another_cpu(pid_t pid)
{
	const int here = sched_getcpu();
	cpu_set_t allowed;
	cpu_set_t others;

	if (here < 0 || sched_getaffinity(pid, sizeof(allowed), &allowed) < 0)
		return;
	others = allowed;
	CPU_CLR(here, &others);
	if (CPU_COUNT(&others) > 0 && sched_setaffinity(pid, sizeof(others), &others) == 0)
		sched_setaffinity(pid, sizeof(allowed), &allowed);
}
