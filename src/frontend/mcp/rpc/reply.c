#include "frontend/mcp/rpc/reply.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <vitro.h>

#include "frontend/mcp/limits.h"
#include "frontend/mcp/tools/text.h"

struct batch {
	struct rpc_writer *writer;
	pthread_mutex_t lock;
	json_t *answers;
	_Atomic unsigned references;
	_Atomic size_t size; /* of the results, as JSON */
};

struct batch *batch_new(struct rpc_writer *writer)
{
	struct batch *batch = malloc(sizeof(*batch));

	if (batch)
		*batch = (struct batch){ writer, PTHREAD_MUTEX_INITIALIZER, json_array(), 1, 0 };
	return batch;
}

void batch_release(struct batch *batch)
{
	if (!batch || --batch->references > 0)
		return;
	if (json_array_size(batch->answers) > 0)
		rpc_writer_send(batch->writer, batch->answers);
	json_decref(batch->answers);
	free(batch);
}

struct reply reply_keep(const struct reply *reply)
{
	if (reply->batch)
		reply->batch->references++;
	json_incref(reply->id);
	return *reply;
}

void reply_release(struct reply *reply)
{
	batch_release(reply->batch);
	json_decref(reply->id);
}

static void send_response(const struct reply *reply, const char *key, json_t *body)
{
	const bool may_omit = reply->revision && reply->revision->omits_unknown_id;
	json_t *id = reply->id || may_omit ? reply->id : json_null();
	json_auto_t *message = json_pack("{ss sO* so}", "jsonrpc", "2.0", "id", id, key, body);

	if (!reply->batch) {
		rpc_writer_send(reply->writer, message);
		return;
	}
	pthread_mutex_lock(&reply->batch->lock);
	json_array_append(reply->batch->answers, message);
	pthread_mutex_unlock(&reply->batch->lock);
}

json_t *server_info(void)
{
	return json_pack("{ss ss}", "name", "vitro", "version", vitro_version());
}

/* Each tool keeps its own answer within the limit, but those of a batch share one line. */
static bool reserve_space(struct batch *batch, const json_t *result)
{
	const size_t size = json_dumpb(result, NULL, 0, JSON_COMPACT);

	if (atomic_fetch_add(&batch->size, size) + size <= MAX_REPLY_BYTES)
		return true;
	batch->size -= size;
	return false;
}

void reply_result(const struct reply *reply, json_t *result)
{
	if (!result) {
		reply_error(reply, RPC_INTERNAL_ERROR, NULL, "Out of memory");
		return;
	}
	if (reply->batch && !reserve_space(reply->batch, result)) {
		json_decref(result);
		reply_error(reply, RPC_INTERNAL_ERROR, NULL,
			    "The request was performed, but the batch has no room for its answer");
		return;
	}
	if (reply->revision && reply->revision->is_stateless)
		json_object_update_new(
			result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
					  "io.modelcontextprotocol/serverInfo", server_info()));
	send_response(reply, "result", result);
}

void reply_error(const struct reply *reply, enum rpc_code code, json_t *data, const char *format,
		 ...)
{
	char message[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	send_response(reply, "error",
		      json_pack("{si so so*}", "code", code, "message", text_escaped_line(message),
				"data", data));
}
