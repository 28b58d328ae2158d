/*
 * Entry points of the supervisor in a container, where requests come by a tunnel over stdin and
 * stdout.
 */
#pragma once

/* Runs as PID 1 of a container that vitro created. */
int container_main(void);
/* Runs in an attached container, and leaves that container's own processes alone. */
int attached_main(void);
/* Runs as PID 1 of a pod, once the stdio hand-off has delivered the stream. */
int pod_main(void);
/* Runs as PID 1 of the probe listener's pod, which other pods try to reach. It runs no programs. */
int listener_main(void);
