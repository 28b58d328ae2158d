/* Reads the headers of an ELF file. The file is untrusted, and is never executed. */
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

/*
 * Fails with bad_input if the file is damaged or cannot run on this machine. `name` is for
 * messages.
 */
int elf_file_read(int fd, const char *name, struct elf_file *file, struct vitro_error *err);
void elf_file_release(struct elf_file *file);
