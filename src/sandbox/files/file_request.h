/* The asking side of proto/files.h: a request, with this end of its one pipe. */
#pragma once

#include "proto/files.h"
#include "proto/request.h"

struct file_request {
	struct request request;
	int pipe; /* non-blocking */
};

#define FILE_REQUEST_INIT                           \
	{                                           \
		.request = REQUEST_INIT, .pipe = -1 \
	}
#define AUTO_FILE_REQUEST AUTO(file_request_close)

int file_request_open(struct file_request *asked, int door, enum frame_type type, wire_codec *codec,
		      const void *body, struct vitro_error *err);
/*
 * Waits for the answer, given the `status` of this side's part, which is in `err` if it failed.
 * Either side's failure breaks the pipe for the other. What is returned is the one that came first.
 */
int file_request_finish(struct file_request *asked, int status, struct vitro_error *err);
void file_request_close(struct file_request *asked);

/* The name that a copy of `source` gets in a directory. NULL if it stands for a directory's
 * contents. */
int source_name(const char *source, char **name, struct vitro_error *err);
