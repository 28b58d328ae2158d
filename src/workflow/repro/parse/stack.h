/* Holds the stack traces of a report, and parses those that sanitizers write. */
#pragma once

#include "base/text/slice.h"
#include "json/text.h"

/* As many as a sanitizer unwinds. */
#define STACK_MAX_FRAMES 256

/* A native frame is told apart by its names. Other runtimes' readers decide for themselves. */
enum frame_origin { FRAME_NATIVE, FRAME_OF_PROGRAM, FRAME_OF_RUNTIME };

/* Unknown fields are NULL or 0. */
struct stack_frame {
	char *function;
	char *file;
	int64_t line;
	int64_t column;
	char *module;
	uint64_t offset; /* in the module, or in the page if the module is unknown */
	enum frame_origin origin;
};

struct stack {
	struct stack_frame *frames;
	size_t count;
};

void stack_release(struct stack *stack);
/* Replaces `to`, and leaves `from` empty. */
void stack_move(struct stack *to, struct stack *from);
void stack_reverse(struct stack *stack);
void stack_drop_first(struct stack *stack, size_t count);
/* Moves the one frame of `from` to the top of `stack`. */
int stack_take_first(struct stack *stack, struct stack *from);

/* Sets an empty field to a copy of `text`, unless that stands for an unknown value. */
int stack_set_field(char **field, struct slice text);
/* These two give a file, a line and a column to a frame that has none. */
int stack_frame_set_place(struct stack_frame *frame, struct slice place);
int stack_frame_copy_place(struct stack_frame *frame, const struct stack_frame *from);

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
/* The same for a frame of any language. It is empty if the function is unknown. */
struct slice stack_frame_name(const struct stack_frame *frame);

json_t *stack_to_json(const struct stack *stack);
