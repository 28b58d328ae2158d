#include "init/supervisor/exec/pause.h"

#include <signal.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

#define STOP_POLL_TRIES 20
#define STOP_POLL_INTERVAL (MILLISECOND / 20)
/* After this many passes, enforcing the CPU limit matters more than hiding the pause. */
#define WAITING_PASSES 10

void pause_workload(const struct supervisor *sup, struct pause *pause)
{
	/* All processes share these tries, so that a large workload cannot stall the event loop. */
	int tries = 10 * STOP_POLL_TRIES;
	const bool may_wait = pause->passes++ < WAITING_PASSES;
	AUTO_PROCESS_SCAN struct process_scan scan = process_scan_begin(sup);
	struct process process;

	while (process_scan_next(&scan, &process)) {
		pid_t *slot;

		if (process.state == 'T' || process.state == 't' || process.state == 'Z')
			continue;
		if (may_wait && parent_is_awake(sup, &process))
			continue;
		slot = ARRAY_ADD(pause->pids, pause->count);
		if (!slot)
			return;
		*slot = process.pid;
		kill(process.pid, SIGSTOP);
		for (int i = 0; process.state == 'S' && i < STOP_POLL_TRIES && tries > 0;
		     i++, tries--) {
			clock_sleep(STOP_POLL_INTERVAL);
			if (process_state(process.task) == 'T')
				break;
		}
	}
}

void pause_end(struct pause *pause)
{
	while (pause->count > 0)
		kill(pause->pids[--pause->count], SIGCONT);
	free(take_pointer(&pause->pids));
	pause->passes = 0;
}
