/* Builds a small tar archive in memory for `cp` and `import` to read. Root owns every entry. */
#pragma once

#include "fs/transfer/record.h"

struct parcel {
	int fd;
	struct sink *tar;
};

#define PARCEL_INIT      \
	{                \
		.fd = -1 \
	}
#define AUTO_PARCEL AUTO(parcel_close)

int parcel_open(struct parcel *parcel, struct vitro_error *err);
/* `mode` includes the type: a directory, a file, or a symbolic link whose `content` is a string. */
int parcel_add(struct parcel *parcel, const char *path, mode_t mode, const void *content,
	       size_t size, struct vitro_error *err);
int parcel_add_supervisor(struct parcel *parcel, const char *path, struct vitro_error *err);
int parcel_finish(struct parcel *parcel, struct vitro_error *err);
void parcel_close(struct parcel *parcel);
