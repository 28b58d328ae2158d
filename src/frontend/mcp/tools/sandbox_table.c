#include "frontend/mcp/tools/sandbox_table.h"

#include <string.h>

#include "base/error.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/saved_patch.h"

static void set_slot(struct sandbox_table *sandboxes, struct sandbox_slot *slot,
		     struct vitro_sandbox *sandbox)
{
	pthread_mutex_lock(&sandboxes->lock);
	*slot = (struct sandbox_slot){ .state = sandbox ? SLOT_LIVE : SLOT_FREE,
				       .sandbox = sandbox };
	pthread_mutex_unlock(&sandboxes->lock);
}

static struct sandbox_slot *reserve_slot(struct sandbox_table *sandboxes)
{
	struct sandbox_slot *slot = NULL;

	pthread_mutex_lock(&sandboxes->lock);
	for (size_t i = 0; i < MAX_SANDBOXES && !slot; i++)
		if (sandboxes->slots[i].state == SLOT_FREE)
			slot = &sandboxes->slots[i];
	if (slot)
		slot->state = SLOT_CHANGING;
	pthread_mutex_unlock(&sandboxes->lock);
	return slot;
}

int sandbox_table_add(struct sandbox_table *sandboxes, const struct mcp_config *config,
		      json_t **name, struct vitro_error *err)
{
	struct sandbox_slot *slot = reserve_slot(sandboxes);
	struct vitro_sandbox *sandbox = NULL;

	if (!slot)
		return with_hint(error_set(err, VITRO_E_REFUSED,
					   "there are %d sandboxes already, which is the limit",
					   MAX_SANDBOXES),
				 err, "use one of them, or call remove_sandbox");

	int code = vitro_sandbox_start(config->spec, config->command, &sandbox, err);

	if (code == 0 && !(*name = json_string(vitro_sandbox_name(sandbox)))) {
		vitro_sandbox_free(sandbox);
		sandbox = NULL;
		code = error_no_memory(err);
	}
	set_slot(sandboxes, slot, sandbox);
	return code;
}

/* The caller holds the lock. */
static struct sandbox_slot *find_slot(struct sandbox_table *sandboxes, const char *name,
				      struct vitro_error *err)
{
	for (struct sandbox_slot *slot = sandboxes->slots; slot < sandboxes->slots + MAX_SANDBOXES;
	     slot++)
		if (slot->state == SLOT_LIVE &&
		    strcmp(vitro_sandbox_name(slot->sandbox), name) == 0)
			return slot;
	error_describe(err, VITRO_E_NO_SUCH_SANDBOX, 0, "this server has no sandbox '%.80s'", name);
	error_hint(err, "call create_sandbox to create one");
	return NULL;
}

/* `vitro apply` cannot reach a tied sandbox, so its work on a project is kept as a patch. */
static void remove_sandbox(struct vitro_sandbox *sandbox)
{
	struct vitro_changes *changes = NULL;
	struct vitro_error err;
	int code = sandbox ? vitro_sandbox_changes(sandbox, NULL, &changes, &err) : 0;

	if (changes && vitro_changes_count(changes) > 0)
		code = save_patch(changes, &err);
	/* That code says that there is no project. */
	if (code < 0 && code != VITRO_E_USAGE)
		print_message("cannot save the changes to the project: %s", err.message);
	vitro_changes_free(changes);
	vitro_sandbox_free(sandbox);
}

int sandbox_table_remove(struct sandbox_table *sandboxes, const char *name, struct vitro_error *err)
{
	pthread_mutex_lock(&sandboxes->lock);

	struct sandbox_slot *slot = find_slot(sandboxes, name, err);

	if (slot) {
		slot->state = SLOT_CHANGING;
		for (const struct tool_call *user = slot->users; user; user = user->next_user)
			vitro_cancel_fire(user->cancel);
		while (slot->users)
			pthread_cond_wait(&sandboxes->user_left, &sandboxes->lock);
	}
	pthread_mutex_unlock(&sandboxes->lock);
	if (!slot)
		return VITRO_E_NO_SUCH_SANDBOX;
	remove_sandbox(slot->sandbox);
	set_slot(sandboxes, slot, NULL);
	return 0;
}

void sandbox_table_release(struct sandbox_table *sandboxes)
{
	for (size_t i = 0; i < MAX_SANDBOXES; i++)
		remove_sandbox(sandboxes->slots[i].sandbox);
}

static struct sandbox_slot *acquire_slot(struct tool_call *call, struct vitro_error *err)
{
	pthread_mutex_lock(&call->sandboxes->lock);

	struct sandbox_slot *slot = find_slot(call->sandboxes, call_text(call, "sandbox"), err);

	if (slot) {
		call->next_user = slot->users;
		slot->users = call;
	}
	pthread_mutex_unlock(&call->sandboxes->lock);
	return slot;
}

static void release_slot(struct tool_call *call, struct sandbox_slot *slot)
{
	struct tool_call **link = &slot->users;

	pthread_mutex_lock(&call->sandboxes->lock);
	while (*link != call)
		link = &(*link)->next_user;
	*link = call->next_user;
	pthread_cond_broadcast(&call->sandboxes->user_left);
	pthread_mutex_unlock(&call->sandboxes->lock);
}

int sandbox_table_with(struct tool_call *call, sandbox_task *task, struct vitro_error *err)
{
	struct sandbox_slot *slot = acquire_slot(call, err);

	if (!slot)
		return VITRO_E_NO_SUCH_SANDBOX;

	int code = task(call, slot->sandbox, err);

	release_slot(call, slot);
	if (code == VITRO_E_NOT_RUNNING)
		return with_hint(
			error_set(err, code, "%s; its files are gone", vitro_error_message(err)),
			err, "call remove_sandbox, and then create_sandbox");
	return code;
}
