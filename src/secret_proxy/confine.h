/* Leaves the proxy with its open descriptors and a bounded heap, and nothing else. */
#pragma once

/* After this, no file can be opened, no socket made or connected, and no program run. */
int confine_proxy(void);
/* For the process of one connection, which must not fork or take another connection. */
int confine_connection(void);
