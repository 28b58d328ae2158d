#include "proto/event.h"

void event_codec(struct wire *wire, void *object)
{
	struct event *event = object;

	wire_u32(wire, &event->topic);
	wire_u32(wire, &event->kind);
	wire_u32(wire, &event->flags);
	wire_u64(wire, &event->at_ns);
	wire_i32(wire, &event->pid);
	wire_i32(wire, &event->parent_pid);
	wire_i32(wire, &event->command);
	wire_string(wire, &event->text);
	wire_strlist(wire, &event->argv);
	wire_u32(wire, &event->port);
	wire_i64(wire, &event->memory_bytes);
	wire_i64(wire, &event->cpu_ns);
	wire_string(wire, &event->source);
	wire_string(wire, &event->cwd);
	wire_string(wire, &event->input);
	wire_string(wire, &event->output);
	wire_strlist(wire, &event->env);
	wire_string(wire, &event->setup_script);
}
