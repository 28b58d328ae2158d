#include "unwinder/symbols.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_INLINED 64
#define MAX_NESTING 128
#define MAX_NAME_LENGTH 2048
#define RUST_HASH_DIGITS 16

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);

struct frame {
	const char *function; /* mangled; this and the next two may be NULL */
	const char *directory;
	const char *file;
	Dwarf_Word line;
	Dwarf_Word column;
	const char *module;
	uint64_t offset;
};

/* The functions that have an address, from the outermost to the one that was inlined last. */
struct function_chain {
	Dwarf_Die functions[MAX_INLINED];
	size_t count;
};

static void print_text(const char *text, size_t length)
{
	for (size_t i = 0; i < length && i < MAX_NAME_LENGTH; i++)
		putchar((unsigned char)text[i] < ' ' ? '?' : text[i]);
}

/* Rust's names are mangled like those of C++, and end in a hash that changes with the build. */
static size_t length_without_hash(const char *name)
{
	const char *hash = strrchr(name, ':');

	if (hash && hash > name && hash[1] == 'h' && strlen(hash + 2) == RUST_HASH_DIGITS &&
	    strspn(hash + 2, "0123456789abcdef") == RUST_HASH_DIGITS)
		return (size_t)(hash - 1 - name);
	return strlen(name);
}

static void print_function(const char *symbol)
{
	AUTO_FREE char *bare = strndup(symbol, strcspn(symbol, "@"));
	AUTO_FREE char *demangled =
		bare && strncmp(bare, "_Z", 2) == 0 ? __cxa_demangle(bare, NULL, NULL, NULL) : NULL;
	const char *name = demangled ? demangled : bare ? bare : symbol;

	print_text(name, length_without_hash(name));
}

static void print_frame(const struct frame *frame, unsigned *number)
{
	printf("#%u 0x0 in ", (*number)++);
	print_function(frame->function ? frame->function : "<null>");
	putchar(' ');
	if (!frame->file) {
		fputs("<null>", stdout);
	} else {
		if (frame->file[0] != '/' && frame->directory && frame->directory[0] == '/') {
			print_text(frame->directory, strlen(frame->directory));
			putchar('/');
		}
		print_text(frame->file, strlen(frame->file));
		printf(":%" PRIu64 ":%" PRIu64, frame->line, frame->column);
	}
	fputs(" (", stdout);
	print_text(frame->module, strlen(frame->module));
	printf("+0x%" PRIx64 ")\n", frame->offset);
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

/* clang writes no .debug_aranges, which is the only index that libdw uses. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *unit)
{
	if (dwarf_addrdie(dwarf, address, unit) && dwarf_haspc(unit, address) > 0)
		return true;
	for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, unit, NULL) == 0;)
		if (dwarf_haspc(unit, address) > 0)
			return true;
	return false;
}

/*
 * dwarf_getscopes() would not do: it looks into no namespace or class, where the functions of Rust
 * and the lambdas of C++ are, and fails on code that link-time optimisation has inlined.
 */
static bool find_functions(Dwarf_Die *parent, uint64_t address, unsigned depth,
			   struct function_chain *chain)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
		return false;
	do {
		const int tag = dwarf_tag(&die);
		const bool has_address =
			(tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
			dwarf_haspc(&die, address) > 0;

		if (has_address && chain->count < MAX_INLINED)
			chain->functions[chain->count++] = die;
		if (find_functions(&die, address, depth + 1, chain) || has_address)
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

/* A stripped file still has its exported symbols, and the nearest may be another function's. */
static const char *find_symbol(Dwfl_Module *module, uint64_t address)
{
	GElf_Off offset;
	GElf_Sym symbol;
	const char *name =
		dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);

	return name && name[0] && offset < symbol.st_size ? name : NULL;
}

/* gcc gives a C++ function with internal linkage no mangled name, except in the symbol table. */
static const char *name_of(Dwarf_Die *function, const char *symbol)
{
	const char *mangled = text_attribute(function, DW_AT_linkage_name);
	const char *plain = text_attribute(function, DW_AT_name);

	if (mangled && strncmp(mangled, "_Z", 2) == 0)
		return mangled;
	return symbol && (!plain || strncmp(symbol, "_Z", 2) == 0) ? symbol : plain;
}

static void set_line(struct frame *frame, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line = 0, column = 0;

	frame->directory = text_attribute(unit, DW_AT_comp_dir);
	if (!row)
		return;
	dwarf_lineno(row, &line);
	dwarf_linecol(row, &column);
	frame->file = dwarf_linesrc(row, NULL, NULL);
	frame->line = (unsigned)line;
	frame->column = (unsigned)column;
}

static void move_to_call_site(struct frame *frame, Dwarf_Die *unit, Dwarf_Die *inlined)
{
	const Dwarf_Word index = number_attribute(inlined, DW_AT_call_file);
	Dwarf_Files *files;

	frame->file = dwarf_getsrcfiles(unit, &files, NULL) == 0
			      ? dwarf_filesrc(files, index, NULL, NULL)
			      : NULL;
	frame->line = number_attribute(inlined, DW_AT_call_line);
	frame->column = number_attribute(inlined, DW_AT_call_column);
}

void print_frames(const struct modules *modules, uint64_t address, unsigned *number)
{
	Dwfl_Module *module = modules_find(modules, address);
	struct function_chain chain = { 0 };
	struct frame frame = { 0 };
	Dwarf_Addr bias = 0;
	const char *symbol;
	Dwarf_Die unit;
	Dwarf *dwarf;

	if (!module) {
		printf("#%u 0x0 (<unknown module>)\n", (*number)++);
		return;
	}
	frame.module = dwfl_module_info(module, NULL, &bias, NULL, NULL, NULL, NULL, NULL);
	dwfl_module_getelf(module, &bias);
	frame.offset = address - bias;
	symbol = find_symbol(module, address);
	dwarf = dwfl_module_getdwarf(module, &bias);
	if (dwarf && find_unit(dwarf, address - bias, &unit)) {
		set_line(&frame, &unit, address - bias);
		find_functions(&unit, address - bias, 0, &chain);
	}
	while (chain.count > 1) {
		Dwarf_Die *inlined = &chain.functions[--chain.count];

		frame.function = name_of(inlined, NULL);
		print_frame(&frame, number);
		move_to_call_site(&frame, &unit, inlined);
	}
	frame.function = chain.count ? name_of(&chain.functions[0], symbol) : symbol;
	print_frame(&frame, number);
}
