#include "frontend/mcp/tools/sandbox_table.h"

#include <string.h>

#include "frontend/failure.h"

static void set_slot(struct roster *roster, struct sandbox_slot *slot, struct vitro_sandbox *sandbox)
{
	pthread_mutex_lock(&roster->lock);
	*slot = (struct sandbox_slot){ .state = sandbox ? SLOT_LIVE : SLOT_FREE, .sandbox = sandbox };
	pthread_mutex_unlock(&roster->lock);
}

static struct sandbox_slot *reserve_slot(struct roster *roster)
{
	struct sandbox_slot *slot = NULL;

	pthread_mutex_lock(&roster->lock);
	for (size_t i = 0; i < MOST_SANDBOXES && !slot; i++)
		if (roster->slots[i].state == SLOT_FREE)
			slot = &roster->slots[i];
	if (slot)
		slot->state = SLOT_CHANGING;
	pthread_mutex_unlock(&roster->lock);
	return slot;
}

int roster_add(struct roster *roster, const struct mcp_ceiling *ceiling, json_t **name,
	       struct vitro_error *err)
{
	struct sandbox_slot *slot = reserve_slot(roster);
	struct vitro_sandbox *sandbox = NULL;

	if (!slot)
		return fail(err, VITRO_E_REFUSED, "use one of them, or call remove_sandbox",
			    "there are %d sandboxes already, which is the limit", MOST_SANDBOXES);

	int code = vitro_sandbox_start(ceiling->spec, ceiling->command, &sandbox, err);

	if (code == 0 && !(*name = json_string(vitro_sandbox_name(sandbox)))) {
		vitro_sandbox_free(sandbox);
		sandbox = NULL;
		code = fail_memory(err);
	}
	set_slot(roster, slot, sandbox);
	return code;
}

/* The caller holds the lock. */
static struct sandbox_slot *find_slot(struct roster *roster, const char *name, struct vitro_error *err)
{
	for (struct sandbox_slot *slot = roster->slots; slot < roster->slots + MOST_SANDBOXES; slot++)
		if (slot->state == SLOT_LIVE &&
		    strcmp(vitro_sandbox_name(slot->sandbox), name) == 0)
			return slot;
	fail(err, VITRO_E_NO_SUCH_SANDBOX, "call create_sandbox to create one",
	     "this server has no sandbox '%.80s'", name);
	return NULL;
}

int roster_remove(struct roster *roster, const char *name, struct vitro_error *err)
{
	pthread_mutex_lock(&roster->lock);

	struct sandbox_slot *slot = find_slot(roster, name, err);

	if (slot) {
		slot->state = SLOT_CHANGING;
		for (const struct call *user = slot->users; user; user = user->next_user)
			vitro_cancel_fire(user->cancel);
		while (slot->users)
			pthread_cond_wait(&roster->user_left, &roster->lock);
	}
	pthread_mutex_unlock(&roster->lock);
	if (!slot)
		return VITRO_E_NO_SUCH_SANDBOX;
	vitro_sandbox_free(slot->sandbox);
	set_slot(roster, slot, NULL);
	return 0;
}

void roster_release(struct roster *roster)
{
	for (size_t i = 0; i < MOST_SANDBOXES; i++)
		vitro_sandbox_free(roster->slots[i].sandbox);
}

static struct sandbox_slot *acquire_slot(struct call *call, struct vitro_error *err)
{
	pthread_mutex_lock(&call->roster->lock);

	struct sandbox_slot *slot = find_slot(call->roster, call_text(call, "sandbox"), err);

	if (slot) {
		call->next_user = slot->users;
		slot->users = call;
	}
	pthread_mutex_unlock(&call->roster->lock);
	return slot;
}

static void release_slot(struct call *call, struct sandbox_slot *slot)
{
	struct call **link = &slot->users;

	pthread_mutex_lock(&call->roster->lock);
	while (*link != call)
		link = &(*link)->next_user;
	*link = call->next_user;
	pthread_cond_broadcast(&call->roster->user_left);
	pthread_mutex_unlock(&call->roster->lock);
}

int roster_visit(struct call *call, sandbox_task *task, struct vitro_error *err)
{
	struct sandbox_slot *slot = acquire_slot(call, err);

	if (!slot)
		return VITRO_E_NO_SUCH_SANDBOX;

	int code = task(call, slot->sandbox, err);

	release_slot(call, slot);
	if (code == VITRO_E_NOT_RUNNING)
		return fail(err, code, "call remove_sandbox, and then create_sandbox",
			    "%s; its files are gone", vitro_error_message(err));
	return code;
}
