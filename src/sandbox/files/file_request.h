/* The client side of proto/files.h: a request, and our end of its data pipe. */
#pragma once

#include "fs/transfer/record.h"
#include "proto/files.h"
#include "proto/request.h"

struct file_request {
	struct request request;
	int pipe;	     /* non-blocking */
	struct sink *writer; /* set by file_request_open_put() */
};

#define FILE_REQUEST_INIT                           \
	{                                           \
		.request = REQUEST_INIT, .pipe = -1 \
	}
#define AUTO_FILE_REQUEST AUTO(file_request_close)

int file_request_open(struct file_request *transfer, int control_fd, enum frame_type type,
		      wire_codec *codec, const void *body, struct vitro_error *err);
/* Opens FRAME_PUT, with a `writer` for the records. The caller must hold SIGPIPE. */
int file_request_open_put(struct file_request *transfer, int control_fd,
			  const struct put_request *put, struct vitro_error *err);
/*
 * Waits for the answer. `status` is the result of our side of the transfer, and `err` describes it
 * if it failed. A failure on either side breaks the pipe for the other, so this returns the one
 * that came first.
 */
int file_request_finish(struct file_request *transfer, int status, struct vitro_error *err);
void file_request_close(struct file_request *transfer);

/*
 * Sets `*name` to the name that a copy of `source` gets in a directory. It stays NULL if `source`
 * means a directory's contents.
 */
int source_name(const char *source, char **name, struct vitro_error *err);
