/* Visits the directories of a tree on several threads. Each visit adds those that follow it. */
#pragma once

#include <stdatomic.h>

#include "base/thread_pool.h"
#include "project/project.h"
#include "project/tree.h"

struct parallel_walk {
	int (*visit)(struct parallel_walk *walk, const struct tree_place *directory,
		     struct vitro_error *err);
	void *context;
	const struct project_request *request; /* for its progress callback */
	const char *activity;
	uint64_t total;
	atomic_uint_fast64_t done; /* visits add the bytes that they have dealt with */

	/* The rest is private. */
	struct thread_pool threads;
	pthread_mutex_t lock;
	struct tree_place *waiting;
	size_t waiting_count;
	atomic_bool has_failed;
	struct vitro_error failure; /* the first one */
};

/* This and parallel_walk_add() take the place's strings. */
int parallel_walk_run(struct parallel_walk *walk, struct tree_place *top, struct vitro_error *err);
int parallel_walk_add(struct parallel_walk *walk, struct tree_place *directory,
		      struct vitro_error *err);
/* Fails if the walk was cancelled or another visit has failed. A long visit calls it often. */
int parallel_walk_check(const struct parallel_walk *walk, struct vitro_error *err);
/* Adds to a list that several visits share. */
int parallel_walk_note(struct parallel_walk *walk, struct strlist *list, const char *text,
		       struct vitro_error *err);
