#include "proto/stage.h"

void stage_request_codec(struct wire *wire, void *object)
{
	struct stage_request *request = object;

	wire_string(wire, &request->directory);
	wire_bool(wire, &request->has_input);
	wire_u64(wire, &request->size);
	wire_string(wire, &request->path);
	wire_bool(wire, &request->may_move);
	wire_strlist(wire, &request->tools);
	wire_string(wire, &request->tool_variable);
	wire_strlist(wire, &request->hooks);
	wire_strlist(wire, &request->variables);
}

void staged_codec(struct wire *wire, void *object)
{
	struct staged *staged = object;

	wire_u32(wire, &staged->guard);
	wire_bool(wire, &staged->is_in_directory);
	wire_text(wire, staged->tool, sizeof(staged->tool));
	wire_strlist(wire, &staged->variables);
}
