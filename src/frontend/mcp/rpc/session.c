#include "frontend/mcp/rpc/session.h"

#include <stdio.h>
#include <string.h>

#include "frontend/mcp/rpc/lenient_json.h"
#include "frontend/mcp/tools/text.h"
#include "frontend/mcp/tools/tools.h"
#include "json/limits.h"
#include "json/members.h"

#define VERSION_KEY "io.modelcontextprotocol/protocolVersion"
#define CAPABILITIES_KEY "io.modelcontextprotocol/clientCapabilities"
#define SUBSCRIPTION_KEY "io.modelcontextprotocol/subscriptionId"

enum { CACHE_MS = 60 * 60 * 1000, VALUE_OVERHEAD = 256 };

struct request {
	struct reply reply;
	json_t *params; /* an object or NULL */
	size_t memory_size;
};

static json_t *server_description(const struct mcp_config *config)
{
	char limit[64] = "Commands have no time limit";

	if (config->timeout_ms)
		snprintf(limit, sizeof(limit), "A command may take at most %g s",
			 (double)config->timeout_ms / 1000);
	return json_pack(
		"{s{s{}} so}", "capabilities", "tools", "instructions",
		json_sprintf("run_command runs a shell command in a fresh sandbox. For "
			     "multi-step work, call create_sandbox first and pass its name "
			     "to the other tools. %s.",
			     limit));
}

static void reply_cacheable(const struct reply *reply, json_t *result)
{
	if (reply->revision->is_stateless)
		json_object_update_new(
			result, json_pack("{si ss}", "ttlMs", CACHE_MS, "cacheScope", "private"));
	reply_result(reply, result);
}

static void initialize(struct session *session, struct request *request)
{
	const char *asked = string_at(request->params, "protocolVersion");

	/* The rest of its batch would be answered in another revision. */
	if (request->reply.batch) {
		reply_error(&request->reply, RPC_INVALID_REQUEST, NULL,
			    "Invalid request: initialize cannot be part of a batch");
		return;
	}
	if (!asked) {
		reply_error(&request->reply, RPC_INVALID_PARAMS, NULL,
			    "protocolVersion must be a string");
		return;
	}

	json_t *result = server_description(session->config);

	session->agreed = session->latest = revision_for_handshake(asked);
	json_object_set_new(result, "protocolVersion", json_string(session->agreed->name));
	json_object_set_new(result, "serverInfo", server_info());
	reply_result(&request->reply, result);
}

static void ping(struct session *session, struct request *request)
{
	(void)session;
	reply_result(&request->reply, json_object());
}

static void discover(struct session *session, struct request *request)
{
	json_t *result = server_description(session->config);

	json_object_set_new(result, "supportedVersions", revision_names());
	reply_cacheable(&request->reply, result);
}

static void list_tools(struct session *session, struct request *request)
{
	(void)session;
	if (json_string_length(member(request->params, "cursor")) > 0)
		reply_error(&request->reply, RPC_INVALID_PARAMS, NULL,
			    "Invalid cursor: the list has one page");
	else
		reply_cacheable(&request->reply,
				json_pack("{so}", "tools", tools_list(request->reply.revision)));
}

/*
 * The tools never change, so no notification is acknowledged and the open request needs no state.
 */
static void subscribe(struct session *session, struct request *request)
{
	json_auto_t *notification = NULL;

	if (!json_is_object(member(request->params, "notifications"))) {
		reply_error(&request->reply, RPC_INVALID_PARAMS, NULL,
			    "notifications must be an object");
		return;
	}
	notification = json_pack("{ss ss s{s{sO} s{}}}", "jsonrpc", "2.0", "method",
				 "notifications/subscriptions/acknowledged", "params", "_meta",
				 SUBSCRIPTION_KEY, request->reply.id, "notifications");
	if (notification)
		rpc_writer_send(&session->writer, notification);
	else
		reply_result(&request->reply, NULL);
}

static void submit_call(struct session *session, struct tool_call *call)
{
	struct vitro_error *err = vitro_error_new();
	const int code = err ? tool_check_arguments(call->tool, call->arguments, err) : 0;

	if (!err)
		reply_result(&call->reply, NULL);
	else if (code < 0 && !call->reply.revision->tells_model_of_bad_arguments)
		reply_error(&call->reply, RPC_INVALID_PARAMS, NULL, "Invalid arguments: %s",
			    vitro_error_message(err));
	else if (code < 0 || rpc_workers_submit(&session->workers, call, err) < 0)
		call_fail(call, err);
	vitro_error_free(err);
}

static void call_tool(struct session *session, struct request *request)
{
	const char *name = string_at(request->params, "name");
	struct tool_call call = {
		.tool = name ? tools_find(name) : NULL,
		.arguments = member(request->params, "arguments"),
		.reply = request->reply,
		.config = session->config,
		.sandboxes = &session->sandboxes,
		.memory_size = request->memory_size,
	};

	if (!name)
		reply_error(&call.reply, RPC_INVALID_PARAMS, NULL, "name must be a string");
	else if (!call.tool)
		reply_error(&call.reply, RPC_INVALID_PARAMS, NULL, "Unknown tool: %.80s", name);
	else if (call.arguments && !json_is_object(call.arguments) && !json_is_null(call.arguments))
		reply_error(&call.reply, RPC_INVALID_PARAMS, NULL, "arguments must be an object");
	else
		submit_call(session, &call);
}

/* The protocol phase that a request belongs to. */
enum phase { BEFORE_HANDSHAKE = 1 << 0, AFTER_HANDSHAKE = 1 << 1, STATELESS = 1 << 2 };

static const struct method {
	const char *name;
	unsigned phases;
	void (*serve)(struct session *session, struct request *request);
} methods[] = {
	{ "initialize", BEFORE_HANDSHAKE | AFTER_HANDSHAKE, initialize },
	{ "ping", BEFORE_HANDSHAKE | AFTER_HANDSHAKE, ping },
	{ "server/discover", STATELESS, discover },
	{ "subscriptions/listen", STATELESS, subscribe },
	{ "tools/list", AFTER_HANDSHAKE | STATELESS, list_tools },
	{ "tools/call", AFTER_HANDSHAKE | STATELESS, call_tool },
	{ 0 },
};

/* A request's own _meta overrides the handshake. Returns false if it has replied with an error. */
static bool choose_revision(struct session *session, struct request *request)
{
	const json_t *meta = member(request->params, "_meta");
	const char *name = json_c_string(json_object_get(meta, VERSION_KEY));
	struct reply *reply = &request->reply;

	reply->revision = name ? revision_find(name) : session->agreed;
	if (!json_object_get(meta, VERSION_KEY))
		return true;
	if (!name) {
		reply_error(reply, RPC_INVALID_PARAMS, NULL, VERSION_KEY " must be a string");
	} else if (!reply->revision) {
		reply_error(reply, RPC_UNSUPPORTED_VERSION,
			    json_pack("{so ss}", "supported", revision_names(), "requested", name),
			    "Unsupported protocol version");
	} else if (!json_is_object(json_object_get(meta, CAPABILITIES_KEY))) {
		reply_error(reply, RPC_INVALID_PARAMS, NULL, "_meta needs " CAPABILITIES_KEY);
	} else {
		session->latest = reply->revision;
		return true;
	}
	return false;
}

static void serve(struct session *session, const char *name, struct request *request)
{
	const struct method *method = methods;

	if (!choose_revision(session, request))
		return;
	while (method->name && strcmp(method->name, name) != 0)
		method++;

	const struct revision *revision = request->reply.revision;
	const enum phase phase = !revision		  ? BEFORE_HANDSHAKE
				 : revision->is_stateless ? STATELESS
							  : AFTER_HANDSHAKE;

	if (method->phases & phase)
		method->serve(session, request);
	else if (method->name && phase == BEFORE_HANDSHAKE)
		reply_error(&request->reply, RPC_INVALID_PARAMS, NULL,
			    "Put " VERSION_KEY " in _meta, or send initialize first");
	else
		reply_error(&request->reply, RPC_METHOD_NOT_FOUND, NULL, "Method not found: %.80s",
			    name);
}

static void handle_notification(struct session *session, const char *name, const json_t *params)
{
	const json_t *id = member(params, "requestId");

	if (id && strcmp(name, "notifications/cancelled") == 0)
		rpc_workers_cancel(&session->workers, id);
}

static const char *validate_message(const json_t *message, const struct request *request)
{
	const char *version = string_at(message, "jsonrpc");

	if (!json_is_object(message))
		return "a message must be an object";
	if (!version || strcmp(version, "2.0") != 0)
		return "jsonrpc must be \"2.0\"";
	if (!string_at(message, "method"))
		return "method must be a string";
	if (member(message, "id") && !request->reply.id)
		return "id must be a string or a number";
	return NULL;
}

/* Estimates the memory that a value uses. The parser has limited the depth. */
static size_t estimate_size(json_t *value) /* NOLINT(misc-no-recursion) */
{
	size_t memory_size = VALUE_OVERHEAD + json_string_length(value);
	const char *key;
	json_t *item;

	for (size_t i = 0; i < json_array_size(value); i++)
		memory_size += estimate_size(json_array_get(value, i));
	json_object_foreach (value, key, item)
		memory_size += strlen(key) + estimate_size(item);
	return memory_size;
}

static void handle_message(struct session *session, json_t *message, struct batch *batch)
{
	json_t *id = member(message, "id");
	struct request request = {
		.reply = { &session->writer, batch,
			   json_is_string(id) || json_is_number(id) ? id : NULL, session->latest },
		.params = member(message, "params"),
		.memory_size = estimate_size(message),
	};
	const char *invalid_reason = validate_message(message, &request);

	if (!invalid_reason)
		session->bad_lines = session->blank_lines = 0;
	/* The server sends no requests, and replying to a response could loop forever. */
	if (!member(message, "method") && (member(message, "result") || member(message, "error")))
		return;
	if (invalid_reason)
		reply_error(&request.reply, RPC_INVALID_REQUEST, NULL, "Invalid request: %s",
			    invalid_reason);
	else if (!id)
		handle_notification(session, string_at(message, "method"), request.params);
	else if (request.params && !json_is_object(request.params) && !json_is_null(request.params))
		reply_error(&request.reply, RPC_INVALID_PARAMS, NULL, "params must be an object");
	else
		serve(session, string_at(message, "method"), &request);
}

static struct reply reply_without_id(struct session *session)
{
	return (struct reply){ .writer = &session->writer, .revision = session->latest };
}

static void handle_batch(struct session *session, const json_t *messages)
{
	const struct reply reply = reply_without_id(session);
	const size_t count = json_array_size(messages);

	if (count == 0 || count > MAX_BATCH_MESSAGES) {
		reply_error(&reply, RPC_INVALID_REQUEST, NULL,
			    "Invalid request: a batch must have from 1 to %d messages",
			    MAX_BATCH_MESSAGES);
		return;
	}

	struct batch *batch = batch_new(&session->writer);

	if (!batch)
		reply_result(&reply, NULL);
	for (size_t i = 0; batch && i < count; i++)
		handle_message(session, json_array_get(messages, i), batch);
	batch_release(batch);
}

void session_handle_line(struct session *session, const char *line, size_t size)
{
	const struct reply reply = reply_without_id(session);
	json_error_t problem;

	if (size == 0) {
		session->blank_lines++;
		return;
	}
	session->bad_lines++;
	if (json_has_too_many_values(line, size)) {
		reply_error(&reply, RPC_INVALID_REQUEST, NULL,
			    "Invalid request: the line has more than %zu JSON values",
			    json_max_values(size));
		return;
	}

	json_auto_t *message = lenient_json_load(line, size, &problem);

	if (!message)
		reply_error(&reply, RPC_PARSE_ERROR, NULL, "Parse error at byte %d: %s",
			    problem.position, problem.text);
	else if (json_is_array(message) && session->agreed && session->agreed->has_batches)
		handle_batch(session, message);
	else
		handle_message(session, message, NULL);
}

void session_refuse_long_line(struct session *session)
{
	const struct reply reply = reply_without_id(session);

	session->bad_lines++;
	reply_error(&reply, RPC_INVALID_REQUEST, NULL,
		    "Invalid request: the line is longer than the limit of %d MiB",
		    MAX_LINE_BYTES / MIB);
}
