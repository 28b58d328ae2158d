/* Sends the JSON-RPC response to a request. */
#pragma once

#include "frontend/mcp/rpc/revision.h"
#include "frontend/mcp/rpc/writer.h"

enum rpc_code {
	RPC_PARSE_ERROR = -32700,
	RPC_INVALID_REQUEST = -32600,
	RPC_METHOD_NOT_FOUND = -32601,
	RPC_INVALID_PARAMS = -32602,
	RPC_INTERNAL_ERROR = -32603,
	RPC_UNSUPPORTED_VERSION = -32022,
};

/* Collects responses, and sends them as one array when the last reference is released. */
struct batch;

struct reply {
	struct rpc_writer *writer;
	struct batch *batch;		 /* usually NULL */
	json_t *id;			 /* NULL if it could not be parsed */
	const struct revision *revision; /* NULL until the client has named one */
};

/* These take ownership of `result` and `data`. A NULL result means that memory ran out. */
void reply_result(const struct reply *reply, json_t *result);
__attribute__((format(printf, 4, 5))) void
reply_error(const struct reply *reply, enum rpc_code code, json_t *data, const char *format, ...);

/* Returns a copy that stays valid after the request's line is gone, until it is released. */
struct reply reply_keep(const struct reply *reply);
void reply_release(struct reply *reply);

struct batch *batch_new(struct rpc_writer *writer);
void batch_release(struct batch *batch);

json_t *server_info(void);
