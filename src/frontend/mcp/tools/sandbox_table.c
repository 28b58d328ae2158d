#include "frontend/mcp/tools/sandbox_table.h"

#include <string.h>

#include "frontend/failure.h"

static void settle(struct roster *roster, struct berth *berth, struct vitro_sandbox *sandbox)
{
	pthread_mutex_lock(&roster->lock);
	*berth = (struct berth){ .state = sandbox ? BERTH_LIVE : BERTH_FREE, .sandbox = sandbox };
	pthread_mutex_unlock(&roster->lock);
}

static struct berth *reserve(struct roster *roster)
{
	struct berth *berth = NULL;

	pthread_mutex_lock(&roster->lock);
	for (size_t i = 0; i < MOST_SANDBOXES && !berth; i++)
		if (roster->berths[i].state == BERTH_FREE)
			berth = &roster->berths[i];
	if (berth)
		berth->state = BERTH_CHANGING;
	pthread_mutex_unlock(&roster->lock);
	return berth;
}

int roster_add(struct roster *roster, const struct mcp_ceiling *ceiling, json_t **name,
	       struct vitro_error *err)
{
	struct berth *berth = reserve(roster);
	struct vitro_sandbox *sandbox = NULL;

	if (!berth)
		return fail(err, VITRO_E_REFUSED, "use one of them, or call remove_sandbox",
			    "there are %d sandboxes already, which is the most", MOST_SANDBOXES);

	int code = vitro_sandbox_start(ceiling->spec, ceiling->command, &sandbox, err);

	if (code == 0 && !(*name = json_string(vitro_sandbox_name(sandbox)))) {
		vitro_sandbox_free(sandbox);
		sandbox = NULL;
		code = fail_memory(err);
	}
	settle(roster, berth, sandbox);
	return code;
}

/* The caller holds the lock. */
static struct berth *find(struct roster *roster, const char *name, struct vitro_error *err)
{
	for (struct berth *berth = roster->berths; berth < roster->berths + MOST_SANDBOXES; berth++)
		if (berth->state == BERTH_LIVE &&
		    strcmp(vitro_sandbox_name(berth->sandbox), name) == 0)
			return berth;
	fail(err, VITRO_E_NO_SUCH_SANDBOX, "create_sandbox makes one",
	     "this server has no sandbox '%.80s'", name);
	return NULL;
}

int roster_remove(struct roster *roster, const char *name, struct vitro_error *err)
{
	pthread_mutex_lock(&roster->lock);

	struct berth *berth = find(roster, name, err);

	if (berth) {
		berth->state = BERTH_CHANGING;
		for (const struct call *guest = berth->guests; guest; guest = guest->next_guest)
			vitro_cancel_fire(guest->cancel);
		while (berth->guests)
			pthread_cond_wait(&roster->guest_has_left, &roster->lock);
	}
	pthread_mutex_unlock(&roster->lock);
	if (!berth)
		return VITRO_E_NO_SUCH_SANDBOX;
	vitro_sandbox_free(berth->sandbox);
	settle(roster, berth, NULL);
	return 0;
}

void roster_release(struct roster *roster)
{
	for (size_t i = 0; i < MOST_SANDBOXES; i++)
		vitro_sandbox_free(roster->berths[i].sandbox);
}

static struct berth *enter(struct call *call, struct vitro_error *err)
{
	pthread_mutex_lock(&call->roster->lock);

	struct berth *berth = find(call->roster, call_text(call, "sandbox"), err);

	if (berth) {
		call->next_guest = berth->guests;
		berth->guests = call;
	}
	pthread_mutex_unlock(&call->roster->lock);
	return berth;
}

static void leave(struct call *call, struct berth *berth)
{
	struct call **link = &berth->guests;

	pthread_mutex_lock(&call->roster->lock);
	while (*link != call)
		link = &(*link)->next_guest;
	*link = call->next_guest;
	pthread_cond_broadcast(&call->roster->guest_has_left);
	pthread_mutex_unlock(&call->roster->lock);
}

int roster_visit(struct call *call, sandbox_task *task, struct vitro_error *err)
{
	struct berth *berth = enter(call, err);

	if (!berth)
		return VITRO_E_NO_SUCH_SANDBOX;

	int code = task(call, berth->sandbox, err);

	leave(call, berth);
	if (code == VITRO_E_NOT_RUNNING)
		return fail(err, code, "call remove_sandbox, and then create_sandbox",
			    "%s; its files are gone", vitro_error_message(err));
	return code;
}
