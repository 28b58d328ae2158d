/*
 * Captures the main program's output, masks secrets, and stores it within the sandbox's disk limit.
 */
#pragma once

#include "base/relay.h"
#include "base/secrets/mask.h"
#include "init/keeper/log_writer.h"
#include "proto/messages.h"
#include "proto/request.h"

struct log_capture;

struct logged_stream {
	struct log_capture *capture;
	enum vitro_stream stream;
	struct relay relay;
	struct mask mask;
};

struct log_capture {
	bool is_open;
	struct log_writer writer;
	struct request disk_watch; /* receives the disk usage from the supervisor */
	uint64_t received;	   /* bytes, before masking */
	struct logged_stream streams[2];
};

/* The control socket is connected to the supervisor. */
int log_capture_open(struct log_capture *capture, const struct settings *settings, int control_fd,
		     struct vitro_error *err);
void log_capture_watch(const struct log_capture *capture, struct loop *loop);
void log_capture_step(struct log_capture *capture, const struct loop *loop);
/* Stores what is still in the pipes. `written` is how many bytes the program wrote, if known. */
void log_capture_close(struct log_capture *capture, uint64_t written);
