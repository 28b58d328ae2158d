/* The supervisor in a container, where its only door is a tunnel over stdin and stdout. */
#pragma once

/* As PID 1 of a container that was made for it. */
int lodger_main(void);
/* Beside the processes of somebody else's container, which it leaves as it finds them. */
int visitor_main(void);
