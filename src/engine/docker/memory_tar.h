/* Builds a small tar archive in memory for `cp` and `import` to read. */
#pragma once

#include <sys/stat.h>

#include "fs/transfer/record.h"

struct memory_tar {
	int fd;
	struct sink *tar;
};

#define MEMORY_TAR_INIT  \
	{                \
		.fd = -1 \
	}
#define AUTO_MEMORY_TAR AUTO(memory_tar_close)

int memory_tar_open(struct memory_tar *archive, struct vitro_error *err);
/* `mode` includes the type: a directory, a file, or a symbolic link whose `content` is a string. */
int memory_tar_add(struct memory_tar *archive, const char *path, mode_t mode, const void *content,
		   size_t size, struct vitro_error *err);
/* Like memory_tar_add(), whose entries are root's, but with the owner and the time in `st`. */
int memory_tar_add_as(struct memory_tar *archive, const char *path, const struct stat *st,
		      const void *content, struct vitro_error *err);
int memory_tar_add_supervisor(struct memory_tar *archive, const char *path,
			      struct vitro_error *err);
int memory_tar_finish(struct memory_tar *archive, struct vitro_error *err);
void memory_tar_close(struct memory_tar *archive);
