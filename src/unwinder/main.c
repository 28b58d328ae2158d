/*
 * vitro-unwind: reads a struct fault_state from stdin, and prints its stack as a sanitizer would.
 *
 * It parses the workload's binaries, so it runs in the workload's sandbox, as one more command with
 * the same user and limits. The library trusts its output no more than the workload's.
 */
#include <stdio.h>

#include "base/frame.h"
#include "base/io.h"
#include "unwinder/symbols.h"
#include "unwinder/unwind.h"

/* The linker sends libdw's calls here, so that it never loads the image's libdebuginfod. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__wrap_dlopen(const char *file, int flags);
void *__wrap_dlopen(const char *file, int flags)
{
	(void)file;
	(void)flags;
	return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static int fail(const char *why)
{
	fprintf(stderr, "%s\n", why);
	return EXIT_FAILURE;
}

int main(void)
{
	static struct fault_state fault;
	static struct buffer input;
	static struct call_stack stack;
	struct modules modules = { .fault = &fault };
	unsigned number = 0;

	if (read_to_end(STDIN_FILENO, FRAME_MAX_BODY, &input) < 0 ||
	    wire_decode(fault_state_codec, &fault, input.data, input.size) < 0)
		return fail("cannot read the thread's state");
	if (modules_open(&modules) < 0)
		return fail(dwfl_errmsg(-1));
	unwind(&modules, &stack);
	if (stack.was_scanned)
		puts(UNWINDER_SCANNED);
	for (size_t i = 0; i < stack.count; i++)
		print_frames(&modules, stack.addresses[i], &number);
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
