/* What the headers of a compiled program say. The file may be hostile, and is only read. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

#define ELF_MAX_TABLE (64U << 20)

struct elf_file {
	char *loader; /* NULL if it names none */
	bool is_shared_object;
	struct strlist needed;
	struct strlist exports; /* of a shared object */
};

#define AUTO_ELF_FILE AUTO(elf_file_release)

/* bad_input if it is damaged, or cannot run on this machine. `name` is for the error. */
int elf_file_read(int fd, const char *name, struct elf_file *file, struct vitro_error *err);
void elf_file_release(struct elf_file *file);
