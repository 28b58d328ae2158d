#include "proto/detached.h"

void detached_request_codec(struct wire *wire, void *object)
{
	struct detached_request *request = object;

	wire_i32(wire, &request->pid);
	wire_u32(wire, &request->number);
	wire_bool(wire, &request->from_start);
	wire_u64(wire, &request->timeout_ms);
	wire_buffer(wire, &request->input);
	wire_bool(wire, &request->ends_input);
}

void detached_row_codec(struct wire *wire, void *object)
{
	struct detached_row *row = object;

	wire_i32(wire, &row->pid);
	wire_string(wire, &row->name);
	wire_strlist(wire, &row->argv);
	wire_string(wire, &row->workdir);
	wire_bool(wire, &row->terminal);
	wire_i64(wire, &row->started);
	for (int i = 0; i < 2; i++) {
		wire_u64(wire, &row->first[i]);
		wire_u64(wire, &row->end[i]);
	}
	wire_bool(wire, &row->has_ended);
	wire_nested(wire, termination_codec, &row->termination);
}

void detached_table_codec(struct wire *wire, void *object)
{
	struct detached_table *table = object;

	WIRE_ARRAY(wire, detached_row_codec, table->rows, table->count);
}

void detached_output_codec(struct wire *wire, void *object)
{
	struct detached_output *output = object;

	wire_u64(wire, &output->first);
	wire_buffer(wire, &output->bytes);
	wire_bool(wire, &output->has_ended);
}
