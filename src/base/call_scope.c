#include "base/call_scope.h"

static _Thread_local struct call_scope current;

struct call_scope call_scope_current(void)
{
	return current;
}

struct call_scope call_scope_enter(struct call_scope scope)
{
	const struct call_scope outer = current;

	current = scope;
	return outer;
}

void call_scope_leave(const struct call_scope *outer)
{
	current = *outer;
}

int call_check_cancel(struct vitro_error *err)
{
	if (cancel_has_fired(current.cancel))
		return error_set(err, VITRO_E_CANCELLED, "the operation was cancelled");
	return 0;
}

bool call_progress(vitro_progress *progress, void *context, const char *activity, uint64_t done,
		   uint64_t total)
{
	CALL_SCOPE(NULL, NULL);

	return progress(context, activity, done, total);
}
