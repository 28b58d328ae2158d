/*
 * The context and the cancel token of the public call that this thread is serving. Every layer
 * needs them and none changes them, so they belong to the thread instead of being arguments.
 *
 * A public function that takes a context, a spec or a handle opens a scope first, which
 * `scripts/lint layers` checks. Other functions use the enclosing scope, which outside the library
 * is empty: the default home, and no token. thread_start() passes the scope on to a new thread, and
 * callbacks run outside it.
 */
#pragma once

#include "base/cancel.h"
#include "base/cleanup.h"
#include "base/error.h"

struct vitro_context {
	char *home; /* absolute */
};

/* Both are borrowed, and may be NULL. */
struct call_scope {
	const struct vitro_context *context;
	const struct vitro_cancel *cancel;
};

struct call_scope call_scope_current(void);
/* Returns the scope that was current before. */
struct call_scope call_scope_enter(struct call_scope scope);
void call_scope_leave(const struct call_scope *outer);

/* Both last until the end of the block. */
#define ENTER_SCOPE(scope)     \
	AUTO(call_scope_leave) \
	__attribute__((unused)) struct call_scope outer_scope_ = call_scope_enter(scope)
#define CALL_SCOPE(context, cancel) ENTER_SCOPE(((struct call_scope){ context, cancel }))

/* Fails with VITRO_E_CANCELLED if the token has fired. Clean-up code must not call this. */
int call_check_cancel(struct vitro_error *err);

/* Calls a progress callback outside the scope, since it may use the library itself. */
bool call_progress(vitro_progress *progress, void *context, const char *activity, uint64_t done,
		   uint64_t total);
