/* Tells the program's own frames from those of the runtime around it. */
#include "base/text/search.h"
#include "data/repro/interceptors.list.h"
#include "data/repro/runtime_directories.list.h"
#include "data/repro/runtime_functions.list.h"
#include "data/repro/runtime_modules.list.h"
#include "data/repro/runtime_names.list.h"
#include "fs/path.h"
#include "workflow/repro/parse/stack.h"

static const char *const runtime_modules[] = { DATA_RUNTIME_MODULES, NULL };
static const char *const runtime_functions[] = { DATA_RUNTIME_FUNCTIONS, NULL };
static const char *const runtime_names[] = { DATA_RUNTIME_NAMES, NULL };
static const char *const runtime_directories[] = { DATA_RUNTIME_DIRECTORIES, NULL };

/*
 * clang links its interceptors for the C library into the program, without source information. So
 * these names belong to the runtime in a frame that has no line.
 */
static const char *const interceptor_prefixes[] = { "mem",  "str",    "wcs",   "wmem",	"pthread_",
						    "sem_", "__isoc", "__str", "__mem", NULL };
static const char *const interceptors[] = { DATA_INTERCEPTORS, NULL };

static bool starts_with_any(struct slice text, const char *const *list)
{
	for (; *list; list++)
		if (slice_starts(text, *list))
			return true;
	return false;
}

static bool is_any(struct slice text, const char *const *list)
{
	for (; *list; list++)
		if (slice_is(text, *list))
			return true;
	return false;
}

/* The C library's names have few words: strlen is one of them, and stream_read_header is not. */
static bool is_interceptor(struct slice name)
{
	const bool is_plain = !slice_find(name, "_") && !slice_find(name, ":") && name.size <= 11;
	struct slice bare = name;

	/* A static glibc has most of its functions under a second name, such as __free. */
	slice_skip(&bare, "__");
	return is_any(name, interceptors) || is_any(bare, interceptors) ||
	       (starts_with_any(name, interceptor_prefixes) &&
		(is_plain || name.at[0] == '_' || name.at[0] == 'p' || slice_starts(name, "sem_")));
}

static bool is_in_shared_runtime(const struct stack_frame *frame)
{
	return frame->module &&
	       starts_with_any(slice_of(path_last_name(frame->module)), runtime_modules);
}

bool stack_has_shared_runtime(const struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		if (is_in_shared_runtime(&stack->frames[i]))
			return true;
	return false;
}

bool stack_frame_is_own(const struct stack_frame *frame)
{
	struct slice name;

	if (frame->origin != FRAME_NATIVE)
		return frame->origin == FRAME_OF_PROGRAM;
	if (is_in_shared_runtime(frame))
		return false;
	if (frame->file && find_any(frame->file, runtime_directories))
		return false;
	/* A frame with no information at all is where a wild jump landed. */
	if (!frame->function)
		return frame->module || frame->file;
	name = function_name(frame->function);
	if (starts_with_any(name, runtime_functions))
		return false;
	if (is_any(name, runtime_names))
		return frame->module && frame->line > 0;
	return frame->line > 0 || !is_interceptor(name);
}

const struct stack_frame *stack_site(const struct stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack_frame_is_own(&stack->frames[i]))
			return &stack->frames[i];
	return NULL;
}
