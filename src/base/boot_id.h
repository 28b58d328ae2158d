/* Reads the id that the kernel chooses at each boot. */
#pragma once

#include <fcntl.h>
#include <string.h>

#include "base/io.h"

struct boot_id {
	char text[64]; /* empty if it cannot be read */
};

static inline struct boot_id read_boot_id(void)
{
	struct boot_id id = { "" };

	read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id", id.text, sizeof(id.text));
	id.text[strcspn(id.text, "\n")] = '\0';
	return id;
}
