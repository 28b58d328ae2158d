/* Makes TCP connections without blocking. */
#pragma once

#include "net/address.h"

/* Returns a non-blocking socket for the family of `address`. */
int tcp_socket(const struct address *address);
/* Succeeds if the attempt is under way. The socket becomes writable when it has a result. */
int tcp_connect_start(int fd, const struct address *address, uint16_t port);
/* Returns 0 if it connected, the errno value if it did not, or -1 if the result cannot be read. */
int tcp_connect_result(int fd);
