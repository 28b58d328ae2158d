/* Writes whole lines to the client, from any thread. All output goes through it. */
#pragma once

#include <jansson.h>
#include <pthread.h>
#include <stdbool.h>

struct rpc_writer {
	int fd;
	int signals; /* once this is readable, a client that does not read is not waited for */
	pthread_mutex_t lock;
	_Atomic int error; /* the errno of the write that failed. Nothing is sent after it. */
};

void rpc_writer_send(struct rpc_writer *writer, const json_t *message);
