/*
 * Commands that outlive their callers. The supervisor starts each as an ordinary command and is its
 * caller: it holds the other end of the request and of the three pipes. Clients come and go.
 */
#pragma once

#include "base/relay.h"
#include "init/supervisor/dispatch.h"
#include "proto/detached.h"

struct detached {
	TAILQ_ENTRY(detached) link;
	struct detached_row row; /* its pid is 0 until the program has been executed */
	int request_fd;		 /* -1 once the answer has come */
	struct inbox inbox;
	struct vitro_error *failure; /* that answer, if it is an error */
	int input;		     /* -1 once it is closed */
	int outputs[2];		     /* each is -1 once it has ended */
	struct buffer kept[2];
	LIST_HEAD(, follower) followers;
	TAILQ_HEAD(, input_writer) writers;
};

/* In the order in which they started or, once they have, ended. */
TAILQ_HEAD(detached_list, detached);

int detached_start(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		   struct vitro_error *err);
/* Serves FRAME_FOLLOW, FRAME_DETACHED_INPUT, FRAME_SIGNAL and FRAME_RESIZE. */
int detached_serve(struct supervisor *sup, struct incoming_request *call, const struct frame *frame,
		   struct vitro_error *err);
/* Answers FRAME_DETACHED_LIST and FRAME_DETACHED_OUTPUT. It blocks, so it is for a worker. */
void detached_answer_query(const struct supervisor *sup, const struct frame *frame, int request_fd);

void detached_watch(const struct supervisor *sup, struct loop *loop);
void detached_step(struct supervisor *sup, const struct loop *loop);
/* Returns whether every client that follows a command has been told how it ended. */
bool detached_are_delivered(const struct supervisor *sup);

int detached_find(const struct supervisor *sup, pid_t pid, struct detached **found,
		  struct vitro_error *err);
