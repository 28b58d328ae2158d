#include "init/supervisor/trace/thread_state.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/io.h"
#include "init/supervisor/notify/task.h"

#define MAX_MAPS_BYTES (4U << 20)
#define MAX_STACK_BYTES (2U << 20)
#define MAX_VDSO_BYTES (256U << 10)
/* A function may use this much below the stack pointer, or probe it before it moves the pointer. */
#define BELOW_STACK_POINTER (64U << 10)

int delivery_read_registers(struct delivery *delivery)
{
	struct user_regs_struct r;
	struct iovec set = { &r, sizeof(r) };

	TRY((int)ptrace(PTRACE_GETREGSET, delivery->tid, NT_PRSTATUS, &set));
	/* A 32-bit program has a smaller set. */
	errno = ENOEXEC;
	if (set.iov_len != sizeof(r))
		return -1;
#ifdef __x86_64__
	const uint64_t ordered[REGISTER_COUNT] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi,
						   r.rbp, r.rsp, r.r8,	r.r9,  r.r10, r.r11,
						   r.r12, r.r13, r.r14, r.r15, r.rip };

	memcpy(delivery->registers, ordered, sizeof(ordered));
#else
	memcpy(delivery->registers, r.regs, sizeof(r.regs));
	delivery->registers[REGISTER_SP] = r.sp;
	delivery->registers[REGISTER_PC] = r.pc;
#endif
	return 0;
}

/* In a container there is no CAP_SYS_PTRACE, and only its own user may look into a process. */
static int open_proc_file(const struct thread_status *thread, const char *name)
{
	char path[48];
	int fd, cause;

	snprintf(path, sizeof(path), "/proc/%d/%s", thread->tid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 || (errno != EACCES && errno != EPERM))
		return fd;
	impersonate(thread->uid, thread->gid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	cause = errno;
	stop_impersonating();
	errno = cause;
	return fd;
}

/* The copy is shorter if the memory ends first. */
static int copy_memory(int memory, uint64_t address, uint64_t size, size_t limit,
		       struct memory_copy *copy)
{
	const size_t wanted = size < limit ? size : limit;
	ssize_t got;

	TRY(buffer_reserve(&copy->bytes, wanted));
	got = pread(memory, copy->bytes.data, wanted, task_memory_offset(address));
	copy->address = address;
	buffer_resize(&copy->bytes, got > 0 ? (size_t)got : 0);
	return 0;
}

/*
 * The kernel keeps the interrupted registers on the handler's stack, with the stack pointer just
 * before the program counter on both architectures. Unlike unwinding, this needs no tables.
 */
bool delivery_is_nested(const struct thread_status *thread, const struct delivery *now,
			const struct delivery *earlier)
{
	const uint64_t saved[] = { earlier->registers[REGISTER_SP],
				   earlier->registers[REGISTER_PC] };
	struct memory_copy stack = { 0 };
	AUTO_CLOSE int memory = -1;
	bool is_nested;

	if (now->tid != earlier->tid)
		return false;
	if (now->registers[REGISTER_SP] == saved[0] && now->registers[REGISTER_PC] == saved[1])
		return true;
	memory = open_proc_file(thread, "mem");
	is_nested = copy_memory(memory, now->registers[REGISTER_SP], MAX_STACK_BYTES,
				MAX_STACK_BYTES, &stack) == 0 &&
		    memmem(stack.bytes.data, stack.bytes.size, saved, sizeof(saved));
	buffer_release(&stack.bytes);
	return is_nested;
}

struct maps_line {
	uint64_t start;
	uint64_t end;
	char access[5];
	const char *path;
};

static bool parse_maps_line(const char *text, struct maps_line *line)
{
	char *at;

	line->start = strtoull(text, &at, 16);
	if (*at != '-')
		return false;
	line->end = strtoull(at + 1, &at, 16);
	snprintf(line->access, sizeof(line->access), "%.4s", at + (*at == ' '));
	/* The access, the offset, the device and the inode come before the path. */
	for (int i = 0; i < 4; i++) {
		at += strspn(at, " ");
		at += strcspn(at, " ");
	}
	line->path = at + strspn(at, " ");
	return true;
}

static int add_mapping(struct fault_state *fault, const struct maps_line *line, bool has_file)
{
	struct mapping *mapping = ARRAY_ADD(fault->mappings, fault->mapping_count);

	if (!mapping)
		return -1;
	*mapping = (struct mapping){ line->start, line->end, line->access[2] == 'x',
				     has_file ? strdup(line->path) : NULL };
	return has_file && !mapping->path ? -1 : 0;
}

/* After an overflow, the stack pointer may be in the gap or the guard page below the stack. */
static int save_stack(int memory, const struct maps_line *line, const struct delivery *delivery,
		      struct fault_state *fault)
{
	const uint64_t pointer = delivery->registers[REGISTER_SP];
	const uint64_t address = (uintptr_t)delivery->info.si_addr;
	const uint64_t start = pointer > line->start ? pointer : line->start;

	fault->is_stack_overflow = delivery->info.si_signo == SIGSEGV &&
				   delivery->info.si_code > 0 && address < line->start &&
				   address + BELOW_STACK_POINTER >= pointer;
	return copy_memory(memory, start, line->end - start, MAX_STACK_BYTES, &fault->stack);
}

static int save_mapping(int memory, const struct maps_line *line, const struct delivery *delivery,
			struct fault_state *fault)
{
	const bool is_vdso = strcmp(line->path, FAULT_VDSO) == 0;
	const bool has_file = is_vdso || line->path[0] == '/';

	if (has_file || line->access[2] == 'x')
		TRY(add_mapping(fault, line, has_file));
	if (is_vdso)
		return copy_memory(memory, line->start, line->end - line->start, MAX_VDSO_BYTES,
				   &fault->vdso);
	if (!fault->stack.address && line->access[1] == 'w' &&
	    line->end > delivery->registers[REGISTER_SP])
		return save_stack(memory, line, delivery, fault);
	return 0;
}

int thread_state_save(const struct thread_status *thread, const struct delivery *delivery,
		      struct fault_state *fault)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_CLOSE int memory = -1;
	AUTO_CLOSE int maps = -1;
	struct maps_line line;

	memcpy(fault->registers, delivery->registers, sizeof(fault->registers));
	TRY(memory = open_proc_file(thread, "mem"));
	TRY(maps = open_proc_file(thread, "maps"));
	TRY(read_to_end(maps, MAX_MAPS_BYTES, &text));
	for (char *rest = text.data, *one; (one = strsep(&rest, "\n"));)
		if (parse_maps_line(one, &line))
			TRY(save_mapping(memory, &line, delivery, fault));
	return 0;
}
