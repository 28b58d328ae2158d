#include "workflow/build/detect/elf_file.h"

#include <byteswap.h>
#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"

#ifdef __aarch64__
#define THIS_MACHINE EM_AARCH64
#else
#define THIS_MACHINE EM_X86_64
#endif
#define MAX_NAME_LENGTH 4096U

struct reader {
	int fd;
	uint64_t size;
	const char *name;
	Elf64_Ehdr header;
	struct buffer segments;
	size_t name_budget; /* bytes left for names, which can overlap in the file */
	struct vitro_error *err;
};

static void reader_release(struct reader *reader)
{
	buffer_release(&reader->segments);
}

void elf_file_release(struct elf_file *file)
{
	free(file->loader);
	strlist_release(&file->needed);
	strlist_release(&file->exports);
}

static int error_damaged(const struct reader *reader)
{
	return error_set(reader->err, VITRO_E_BAD_INPUT, "the binary %s is damaged or cut short",
			 reader->name);
}

static bool is_in_file(const struct reader *reader, uint64_t offset, uint64_t size)
{
	return offset <= reader->size && size <= reader->size - offset;
}

static int load(const struct reader *reader, uint64_t offset, uint64_t size, struct buffer *part)
{
	if (size > ELF_MAX_TABLE || !is_in_file(reader, offset, size))
		return error_damaged(reader);
	if (buffer_reserve(part, size + 1) < 0)
		return error_no_memory(reader->err);
	if (pread(reader->fd, part->data, size, (off_t)offset) != (ssize_t)size)
		return error_damaged(reader);
	buffer_resize(part, size);
	return 0;
}

static const char *machine_name(unsigned machine, bool is_64_bit)
{
	switch (machine) {
	case EM_X86_64:
		return is_64_bit ? "amd64" : "x32";
	case EM_AARCH64:
		return "arm64";
	case EM_386:
		return "32-bit x86";
	case EM_ARM:
		return "32-bit ARM";
	case EM_RISCV:
		return "RISC-V";
	case EM_PPC:
	case EM_PPC64:
		return "PowerPC";
	case EM_S390:
		return "s390";
	case EM_MIPS:
		return "MIPS";
	default:
		return "unknown";
	}
}

static int check_header(const struct reader *reader)
{
	const Elf64_Ehdr *header = &reader->header;
	const bool is_64_bit = header->e_ident[EI_CLASS] == ELFCLASS64;
	const bool is_swapped = header->e_ident[EI_DATA] == ELFDATA2MSB;
	const unsigned machine = is_swapped ? bswap_16(header->e_machine) : header->e_machine;

	if (machine != THIS_MACHINE || !is_64_bit || is_swapped)
		return error_set(reader->err, VITRO_E_BAD_INPUT,
				 "%s is for another architecture: %s, where this machine is %s",
				 reader->name, machine_name(machine, is_64_bit),
				 machine_name(THIS_MACHINE, true));
	if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
		return error_set(reader->err, VITRO_E_BAD_INPUT,
				 "%s is an object file or a core dump, not a program",
				 reader->name);
	return header->e_phentsize == sizeof(Elf64_Phdr) ? 0 : error_damaged(reader);
}

static const Elf64_Phdr *segment_at(const struct reader *reader, size_t index)
{
	return index < reader->header.e_phnum ? (const Elf64_Phdr *)reader->segments.data + index
					      : NULL;
}

static uint64_t offset_of(const struct reader *reader, uint64_t address)
{
	const Elf64_Phdr *segment;

	for (size_t i = 0; (segment = segment_at(reader, i)); i++)
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
			return segment->p_offset + (address - segment->p_vaddr);
	return UINT64_MAX;
}

static uint64_t tag_value(const struct buffer *table, int64_t tag)
{
	const Elf64_Dyn *entries = (const Elf64_Dyn *)table->data;

	for (size_t i = 0; i < table->size / sizeof(*entries) && entries[i].d_tag; i++)
		if (entries[i].d_tag == tag)
			return entries[i].d_un.d_val;
	return 0;
}

static int add_name(struct reader *reader, const struct buffer *strings, uint64_t at,
		    struct strlist *names)
{
	const size_t size = at < strings->size ? strnlen(strings->data + at, MAX_NAME_LENGTH) : 0;

	if (at >= strings->size || size + sizeof(char *) > reader->name_budget)
		return error_damaged(reader);
	reader->name_budget -= size + sizeof(char *);
	return strlist_take(names, strndup(strings->data + at, size)) < 0
		       ? error_no_memory(reader->err)
		       : 0;
}

static int read_exports(struct reader *reader, const struct buffer *strings, struct strlist *names)
{
	AUTO_BUFFER struct buffer sections = { 0 }, table = { 0 };
	const Elf64_Sym *symbols;

	TRY(load(reader, reader->header.e_shoff, reader->header.e_shnum * sizeof(Elf64_Shdr),
		 &sections));
	for (size_t i = 0; i < reader->header.e_shnum && !table.data; i++) {
		const Elf64_Shdr *section = (const Elf64_Shdr *)sections.data + i;

		if (section->sh_type == SHT_DYNSYM)
			TRY(load(reader, section->sh_offset, section->sh_size, &table));
	}
	symbols = (const Elf64_Sym *)table.data;
	for (size_t i = 0; symbols && i < table.size / sizeof(*symbols); i++)
		if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_shndx != SHN_ABS &&
		    ELF64_ST_BIND(symbols[i].st_info) != STB_LOCAL)
			TRY(add_name(reader, strings, symbols[i].st_name, names));
	return 0;
}

static int read_dynamic(struct reader *reader, const Elf64_Phdr *segment, struct elf_file *file)
{
	AUTO_BUFFER struct buffer table = { 0 }, strings = { 0 };
	const Elf64_Dyn *entries;

	TRY(load(reader, segment->p_offset, segment->p_filesz, &table));
	TRY(load(reader, offset_of(reader, tag_value(&table, DT_STRTAB)),
		 tag_value(&table, DT_STRSZ), &strings));
	entries = (const Elf64_Dyn *)table.data;
	for (size_t i = 0; i < table.size / sizeof(*entries) && entries[i].d_tag; i++)
		if (entries[i].d_tag == DT_NEEDED)
			TRY(add_name(reader, &strings, entries[i].d_un.d_val, &file->needed));
	/* A static PIE has no loader either. */
	file->is_shared_object =
		!file->loader && reader->header.e_type == ET_DYN &&
		!(tag_value(&table, DT_FLAGS_1) & DF_1_PIE) &&
		(file->needed.count > 0 || tag_value(&table, DT_SONAME) || !reader->header.e_entry);
	return file->is_shared_object ? read_exports(reader, &strings, &file->exports) : 0;
}

int elf_file_read(int fd, const char *name, struct elf_file *file, struct vitro_error *err)
{
	AUTO(reader_release)
	struct reader reader = { .fd = fd, .name = name, .name_budget = ELF_MAX_TABLE, .err = err };
	const Elf64_Phdr *segment, *dynamic = NULL;
	AUTO_BUFFER struct buffer loader = { 0 };
	struct stat st;

	if (fstat(fd, &st) < 0 ||
	    pread(fd, &reader.header, sizeof(reader.header), 0) != (ssize_t)sizeof(reader.header))
		return error_damaged(&reader);
	reader.size = (uint64_t)st.st_size;
	TRY(check_header(&reader));
	TRY(load(&reader, reader.header.e_phoff, reader.header.e_phnum * sizeof(*segment),
		 &reader.segments));
	for (size_t i = 0; (segment = segment_at(&reader, i)); i++) {
		if (segment->p_filesz && !is_in_file(&reader, segment->p_offset, segment->p_filesz))
			return error_damaged(&reader);
		if (segment->p_type == PT_INTERP && !loader.data)
			TRY(load(&reader, segment->p_offset, segment->p_filesz, &loader));
		if (segment->p_type == PT_DYNAMIC)
			dynamic = segment;
	}
	file->loader = take_pointer(&loader.data);
	return dynamic ? read_dynamic(&reader, dynamic, file) : 0;
}
