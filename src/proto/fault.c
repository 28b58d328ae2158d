#include "proto/fault.h"

static void mapping_codec(struct wire *wire, void *object)
{
	struct mapping *mapping = object;

	wire_u64(wire, &mapping->start);
	wire_u64(wire, &mapping->end);
	wire_bool(wire, &mapping->is_executable);
	wire_string(wire, &mapping->path);
}

static void memory_copy_codec(struct wire *wire, void *object)
{
	struct memory_copy *copy = object;

	wire_u64(wire, &copy->address);
	wire_buffer(wire, &copy->bytes);
}

void fault_state_codec(struct wire *wire, void *object)
{
	struct fault_state *fault = object;

	wire_i32(wire, &fault->signal);
	wire_i32(wire, &fault->first_signal);
	wire_bool(wire, &fault->is_child);
	wire_bool(wire, &fault->is_stack_overflow);
	wire_i32(wire, &fault->cause);
	wire_i64(wire, &fault->time.tv_sec);
	wire_i64(wire, &fault->time.tv_nsec);
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		wire_u64(wire, &fault->registers[i]);
	WIRE_ARRAY(wire, mapping_codec, fault->mappings, fault->mapping_count);
	wire_nested(wire, memory_copy_codec, &fault->stack);
	wire_nested(wire, memory_copy_codec, &fault->vdso);
}
