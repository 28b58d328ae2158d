/* Sets the options of Python, Node, Rust, Go and the JVM, so that their crashes can be confirmed.
 */
#pragma once

#include "sandbox/pool/stage.h"

/* The hooks to stage, and the variables whose values runtime_options_apply() extends. */
extern const struct stage_extras runtime_stage_extras;

/* A control run has backtraces turned off, so any that it still prints is not the runtime's. */
int runtime_options_apply(const struct stage *stage, bool is_control, struct spawn *spawn,
			  struct vitro_error *err);
