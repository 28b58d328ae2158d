/*
 * A fault is a signal such as SIGSEGV that has killed a process of a traced command. The supervisor
 * saves the state of the thread, FRAME_FAULT fetches it, and vitro-unwind makes a stack trace of
 * it.
 */
#pragma once

#include <signal.h>
#include <time.h>

#include "base/wire.h"

#define UNWINDER_NAME "vitro-unwind"
/* vitro-unwind starts its output with this line if it had to search the stack for a caller. */
#define UNWINDER_SCANNED "scanned"
#define FAULT_VDSO "[vdso]"

/* Registers are kept in the order of their DWARF numbers. */
#if defined(__x86_64__)
enum { REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT };
#elif defined(__aarch64__)
enum { REGISTER_LINK = 30, REGISTER_SP, REGISTER_PC, REGISTER_COUNT };
#else
#error "the registers of this architecture are not known"
#endif

/* A thread has only one tracer, and LeakSanitizer or a debugger may want to be it. */
enum trace {
	TRACE_NEVER,
	TRACE_IF_DETACHABLE, /* only where the supervisor sees ptrace() calls, and can make way */
	TRACE_ALWAYS,
};

/* One that is executable or has a file. */
struct mapping {
	uint64_t start;
	uint64_t end;
	bool is_executable;
	char *path; /* NULL if it has none */
};

struct memory_copy {
	uint64_t address;
	struct buffer bytes;
};

struct fault_state {
	int32_t signal;	      /* what killed the process; 0 if there has been no fault */
	int32_t first_signal; /* differs if the handler of that one raised `signal` */
	bool is_child;	      /* the process is not the command's own */
	bool is_stack_overflow;
	int32_t cause; /* the errno if the rest could not be read */
	struct timespec time;
	uint64_t registers[REGISTER_COUNT];
	struct mapping *mappings;
	size_t mapping_count;
	struct memory_copy stack;
	struct memory_copy vdso;
};

wire_codec fault_state_codec;
DEFINE_WIRE_RELEASE(fault_state_release, struct fault_state, fault_state_codec)
#define AUTO_FAULT_STATE AUTO(fault_state_release)

static inline bool is_fault_signal(int number)
{
	return number == SIGSEGV || number == SIGABRT || number == SIGBUS || number == SIGFPE ||
	       number == SIGILL || number == SIGTRAP;
}
