#include "unwinder/unwind.h"

#include <string.h>

#ifdef __aarch64__
/* The bits above an address may hold a pointer authentication code. */
#define ADDRESS_BITS (UINT64_MAX >> 16)
#else
#define ADDRESS_BITS UINT64_MAX
#endif

#define THREAD_ID 1

struct unwinder {
	const struct modules *modules;
	uint64_t registers[REGISTER_COUNT]; /* of the frame to start from */
	struct call_stack *stack;
};

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct memory_copy *stack = &((struct unwinder *)context)->modules->fault->stack;
	const uint64_t offset = address - stack->address;

	(void)dwfl;
	if (offset >= stack->bytes.size || stack->bytes.size - offset < sizeof(*word))
		return false;
	memcpy(word, stack->bytes.data + offset, sizeof(*word));
	*word &= ADDRESS_BITS;
	return true;
}

static pid_t next_thread(Dwfl *dwfl, void *context, void **thread_context)
{
	const bool is_first = !*thread_context;

	(void)dwfl;
	*thread_context = context;
	return is_first ? THREAD_ID : 0;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct unwinder *unwinder = context;
	Dwarf_Word words[REGISTER_PC];

	for (size_t i = 0; i < REGISTER_PC; i++)
		words[i] = unwinder->registers[i] & ADDRESS_BITS;
	dwfl_thread_state_register_pc(thread, unwinder->registers[REGISTER_PC]);
	return dwfl_thread_state_registers(thread, 0, REGISTER_PC, words);
}

/* An overwritten return address ends the stack, so that the input's bytes are never frames. */
static int add_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	struct call_stack *stack = unwinder->stack;
	bool is_interrupted;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, &is_interrupted))
		return DWARF_CB_ABORT;
	pc -= !is_interrupted;
	if (!modules_find_code(unwinder->modules, pc))
		return DWARF_CB_ABORT;
	stack->addresses[stack->count++] = pc;
	return stack->count < MAX_CALLS ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void add_frames(struct unwinder *unwinder)
{
	dwfl_getthread_frames(unwinder->modules->dwfl, THREAD_ID, add_frame, unwinder);
}

#ifdef __x86_64__

#define MAX_SCANNED_BYTES (32U << 10)
#define LONGEST_CALL 7

/* Returns the length of the `call *OPERAND` at `code`, or 0 if it is another instruction. */
static size_t indirect_call_length(const uint8_t *code)
{
	const unsigned mode = code[1] >> 6, base = code[1] & 7;
	const size_t length = 2 + (mode != 3 && base == 4);

	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 0)
		return length + (base == 5 || (base == 4 && (code[2] & 7) == 5) ? 4 : 0);
	return length + (mode == 1 ? 1 : mode == 2 ? 4 : 0);
}

/* An entry of the procedure linkage table starts with `jmp *ADDRESS`, or has it after a prefix. */
static bool is_plt_entry(const struct modules *modules, uint64_t address)
{
	const uint8_t *code = modules_read_code(modules, address, 8);

	return code && memmem(code, 8, "\xff\x25", 2);
}

/*
 * A direct call to code that has unwind tables is not the one that is sought. Its return address
 * was left behind by a function that has returned.
 */
static bool follows_call_without_cfi(const struct modules *modules, uint64_t address)
{
	const uint8_t *code = modules_read_code(modules, address - LONGEST_CALL, LONGEST_CALL + 1);
	int32_t distance;

	if (!code)
		return false;
	memcpy(&distance, code + LONGEST_CALL - sizeof(distance), sizeof(distance));
	if (code[LONGEST_CALL - 1 - sizeof(distance)] == 0xe8) {
		const uint64_t target = address + (uint64_t)(int64_t)distance;

		if (modules_find_code(modules, target))
			return !modules_have_cfi(modules, target) || is_plt_entry(modules, target);
	}
	for (size_t length = 2; length <= LONGEST_CALL; length++)
		if (indirect_call_length(code + LONGEST_CALL - length) == length)
			return true;
	return false;
}

/*
 * musl has no unwind tables, and neither has the place where a wild call lands. This searches the
 * stack for the return address into the nearest code that has them, and moves the registers there.
 */
static bool skip_to_caller(struct unwinder *unwinder)
{
	const struct modules *modules = unwinder->modules;
	const uint64_t start = modules->fault->stack.address;
	Dwarf_Word word;

	for (uint64_t at = start;
	     at - start < MAX_SCANNED_BYTES && read_word(NULL, at, &word, unwinder);
	     at += sizeof(word)) {
		if (!modules_have_cfi(modules, word - 1) ||
		    !follows_call_without_cfi(modules, word))
			continue;
		unwinder->stack->was_scanned = at != unwinder->registers[REGISTER_SP];
		unwinder->registers[REGISTER_SP] = at + sizeof(word);
		unwinder->registers[REGISTER_PC] = word - 1;
		return true;
	}
	return false;
}

#else

/* Inside a function, libdw follows the frame records, which arm64 code keeps. */
static bool skip_to_caller(struct unwinder *unwinder)
{
	uint64_t *registers = unwinder->registers;

	if (modules_find_code(unwinder->modules, registers[REGISTER_PC]))
		return false;
	registers[REGISTER_PC] = (registers[REGISTER_LINK] & ADDRESS_BITS) - 1;
	return true;
}

#endif

void unwind(const struct modules *modules, struct call_stack *stack)
{
	static const Dwfl_Thread_Callbacks callbacks = { .next_thread = next_thread,
							 .memory_read = read_word,
							 .set_initial_registers = set_registers };
	struct unwinder unwinder = { .modules = modules, .stack = stack };
	const uint64_t pc = modules->fault->registers[REGISTER_PC];

	memcpy(unwinder.registers, modules->fault->registers, sizeof(unwinder.registers));
	if (dwfl_attach_state(modules->dwfl, NULL, THREAD_ID, &callbacks, &unwinder)) {
		if (!modules_have_cfi(modules, pc) && skip_to_caller(&unwinder))
			stack->addresses[stack->count++] = pc;
		add_frames(&unwinder);
	}
	if (stack->count == 0)
		stack->addresses[stack->count++] = pc;
}
