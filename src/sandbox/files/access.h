/*
 * File access to a persistent sandbox. A stopped sandbox is started temporarily, without its main
 * program.
 */
#pragma once

#include "sandbox/store/handle.h"

struct file_access {
	int control_fd;
	bool never_waits; /* file_access_begin() then returns 1 if the files are in use */
	struct scratch state;
	struct instance instance;
};

#define FILE_ACCESS(name)     \
	AUTO(file_access_end) \
	struct file_access name = { .state = SCRATCH_INIT, .instance = INSTANCE_INIT }

int file_access_begin(const struct vitro_sandbox *sandbox, struct file_access *files,
		      struct vitro_error *err);
void file_access_end(struct file_access *files);
