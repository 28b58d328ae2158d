#include "unwinder/modules.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"

/* A script may have built another program under the same name after the fault. */
static bool has_changed_since(const struct stat *st, struct timespec time)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return is_earlier(time, st->st_ctim) && is_earlier(st->st_ctim, now);
}

static int find_elf(Dwfl_Module *module, void **context, const char *path, Dwarf_Addr base,
		    char **opened, Elf **elf)
{
	const struct fault_state *fault = ((const struct modules *)*context)->fault;
	AUTO_CLOSE int fd = -1;
	struct stat st;

	(void)module;
	(void)base;
	if (strcmp(path, FAULT_VDSO) == 0) {
		*elf = elf_memory(fault->vdso.bytes.data, fault->vdso.bytes.size);
		return -1;
	}
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) ||
	    has_changed_since(&st, fault->time))
		return -1;
	*opened = strdup(path);
	return take_fd(&fd);
}

/* A module is a run of mappings of one file. Returns how many the first one has. */
static size_t report_module(struct modules *modules, const struct mapping *first, size_t left)
{
	bool has_code = false;
	Dwfl_Module *module = NULL;
	size_t count = 0;
	void **context;

	if (!first->path)
		return 1;
	while (count < left && first[count].path && strcmp(first[count].path, first->path) == 0)
		has_code |= first[count++].is_executable;
	if (has_code)
		module = dwfl_report_module(modules->dwfl, first->path, first->start,
					    first[count - 1].end);
	if (module) {
		dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
		*context = modules;
	}
	return count;
}

int modules_open(struct modules *modules)
{
	/* Separate debug files are found by build id or debug link, as in /usr/lib/debug. */
	static const Dwfl_Callbacks callbacks = { .find_elf = find_elf,
						  .find_debuginfo = dwfl_standard_find_debuginfo };
	const struct fault_state *fault = modules->fault;

	modules->dwfl = dwfl_begin(&callbacks);
	if (!modules->dwfl)
		return -1;
	for (size_t i = 0; i < fault->mapping_count;)
		i += report_module(modules, &fault->mappings[i], fault->mapping_count - i);
	return dwfl_report_end(modules->dwfl, NULL, NULL) == 0 ? 0 : -1;
}

static int compare_with_mapping(const void *key, const void *item)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct mapping *mapping = item;

	return (address >= mapping->end) - (address < mapping->start);
}

const struct mapping *modules_find_code(const struct modules *modules, uint64_t address)
{
	const struct fault_state *fault = modules->fault;
	const struct mapping *mapping =
		fault->mappings ? bsearch(&address, fault->mappings, fault->mapping_count,
					  sizeof(*mapping), compare_with_mapping)
				: NULL;

	return mapping && mapping->is_executable ? mapping : NULL;
}

Dwfl_Module *modules_find(const struct modules *modules, uint64_t address)
{
	const struct mapping *mapping = modules_find_code(modules, address);

	return mapping && mapping->path ? dwfl_addrmodule(modules->dwfl, address) : NULL;
}

static bool covers(Dwarf_CFI *table, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
		return false;
	free(frame);
	return true;
}

bool modules_have_cfi(const struct modules *modules, uint64_t address)
{
	Dwfl_Module *module = modules_find(modules, address);
	Dwarf_Addr bias = 0;
	Dwarf_CFI *table;

	if (!module)
		return false;
	table = dwfl_module_eh_cfi(module, &bias);
	if (covers(table, address - bias))
		return true;
	table = dwfl_module_dwarf_cfi(module, &bias);
	return covers(table, address - bias);
}

const uint8_t *modules_read_code(const struct modules *modules, uint64_t address, size_t size)
{
	Dwfl_Module *module = modules_find(modules, address);
	Dwarf_Addr bias = 0;
	Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
	size_t file_size = 0;
	const char *file = elf ? elf_rawfile(elf, &file_size) : NULL;
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
		const uint64_t inside = address - bias - segment.p_vaddr;
		const uint64_t offset = segment.p_offset + inside;

		if (segment.p_type == PT_LOAD && inside < segment.p_filesz && offset < file_size &&
		    size <= file_size - offset)
			return (const uint8_t *)file + offset;
	}
	return NULL;
}
