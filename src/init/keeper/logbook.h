/* Stores the main program's output, masked, in two files of bounded size. */
#pragma once

#include "base/mask.h"
#include "base/relay.h"

struct logbook;

struct logged_stream {
	struct logbook *book;
	enum vitro_stream stream;
	struct relay relay;
	struct mask mask;
};

struct logbook {
	bool is_open;
	int file;
	off_t size;
	struct logged_stream streams[2];
};

int logbook_open(struct logbook *book, const struct strlist *secrets, struct vitro_error *err);
void logbook_watch(const struct logbook *book, struct loop *loop);
void logbook_step(struct logbook *book, const struct loop *loop);
/* Stores what is still in the pipes. */
void logbook_close(struct logbook *book);
