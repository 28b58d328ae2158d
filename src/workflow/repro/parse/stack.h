/* Parses the stack traces in a sanitizer report. */
#pragma once

#include "base/text/slice.h"
#include "json/text.h"

/* As many as a sanitizer unwinds. */
#define STACK_MAX_FRAMES 256

/* Unknown fields are NULL or 0. */
struct stack_frame {
	char *function;
	char *file;
	int64_t line;
	int64_t column;
	char *module;
	uint64_t offset; /* in the module */
};

struct stack {
	struct stack_frame *frames;
	size_t count;
};

void stack_release(struct stack *stack);

/* Whether the line is a frame. If so, gives its number and moves on to its description. */
bool stack_line_read(struct slice *line, int64_t *number);
/* Adds the frame that `description` stands for, unless the stack is full. */
int stack_add(struct stack *stack, struct slice description);
/* The same for a bare FILE:LINE:COLUMN. */
int stack_add_place(struct stack *stack, struct slice place);

/*
 * Whether the frame is the program's, and not from a sanitizer, the C or C++ library or libFuzzer.
 */
bool stack_frame_is_own(const struct stack_frame *frame);
/* Returns whether a frame is in a shared runtime library, as in no static program's stack. */
bool stack_has_shared_runtime(const struct stack *stack);
/* Returns the first frame that is the program's own, or NULL. */
const struct stack_frame *stack_site(const struct stack *stack);
/* Returns a function's name without its return type, parameters and compiler suffixes. */
struct slice function_name(const char *function);

json_t *stack_to_json(const struct stack *stack);
