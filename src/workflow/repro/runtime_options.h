/* Sets the options of Python, Node, Rust, Go and the JVM, so that their crashes can be confirmed.
 */
#pragma once

#include "base/text/slice.h"
#include "sandbox/pool/stage.h"
#include "sandbox/process/capture.h"

/* A control run has backtraces turned off, so any that it still prints is not the runtime's. */
enum control {
	NO_CONTROL,
	CONTROL_BACKTRACES,
	CONTROL_JVM_HANDLER, /* the JVM also logs whether an exception went uncaught */
};

enum handler_call { HANDLER_UNKNOWN, HANDLER_NOT_CALLED, HANDLER_CALLED };

/* The hooks to stage, and the variables whose values runtime_options_apply() extends. */
extern const struct stage_extras runtime_stage_extras;

int runtime_options_apply(const struct stage *stage, enum control control, struct spawn *spawn,
			  struct vitro_error *err);
/* Reads the log of a run with CONTROL_JVM_HANDLER. */
enum handler_call jvm_handler_call(struct slice log);
/* Removes vitro's options from the lines in which a JVM announces JAVA_TOOL_OPTIONS. */
void jvm_hide_options(const struct stage *stage, struct output *output);
