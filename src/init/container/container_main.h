/* The supervisor in a container, where its only door is a tunnel over stdin and stdout. */
#pragma once

/* As PID 1 of a container that was made for it. */
int lodger_main(void);
/* Beside the processes of somebody else's container, which it leaves as it finds them. */
int visitor_main(void);
/* As PID 1 of a pod, once a porter has brought the stream. */
int pod_main(void);
/* The same, in the pod that others try to reach. It runs no programs. */
int listener_main(void);
