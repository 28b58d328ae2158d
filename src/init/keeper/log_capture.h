/*
 * Captures the main program's output, masks secrets, and stores it within the sandbox's disk limit.
 */
#pragma once

#include "base/relay.h"
#include "base/secrets/mask.h"
#include "init/keeper/log_writer.h"
#include "proto/messages.h"
#include "proto/request.h"

struct logbook;

struct logged_stream {
	struct logbook *book;
	enum vitro_stream stream;
	struct relay relay;
	struct mask mask;
};

struct logbook {
	bool is_open;
	struct log_writer writer;
	struct request disk_watch; /* receives the disk usage from the supervisor */
	uint64_t received;	   /* bytes, before masking */
	struct logged_stream streams[2];
};

/* The control socket is connected to the supervisor. */
int logbook_open(struct logbook *book, const struct settings *settings, int door,
		 struct vitro_error *err);
void logbook_watch(const struct logbook *book, struct loop *loop);
void logbook_step(struct logbook *book, const struct loop *loop);
/* Stores what is still in the pipes. `written` is how many bytes the program wrote, if known. */
void logbook_close(struct logbook *book, uint64_t written);
