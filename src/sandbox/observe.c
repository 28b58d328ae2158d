#include "sandbox/observe.h"

#include <poll.h>

#include "base/io.h"
#include "sandbox/process.h"
#include "sandbox/witness.h"

/* So that a busy command cannot keep its asker for ever. */
#define READS_A_CALL 1024

void command_observe(struct vitro_command *command, enum observe what)
{
	command->spawn.observe = what;
}

int command_add_decoy(struct vitro_command *command, const char *path, struct vitro_error *err)
{
	if (path[0] != '/')
		return error_set(err, VITRO_E_USAGE, "the decoy '%s' is not absolute", path);
	if (!command->spawn.observe)
		command->spawn.observe = OBSERVE_ACTIVITY;
	return strlist_add(&command->spawn.decoys, path) < 0 ? error_no_memory(err) : 0;
}

void command_disable_aslr(struct vitro_command *command)
{
	command->spawn.no_aslr = true;
}

bool result_aslr_was_off(const struct vitro_result *result)
{
	return result->ending.had_no_aslr;
}

const char *topic_name(enum topic topic)
{
	static const char *const names[TOPIC_COUNT] = {
		"commands", "missing_programs", "connections", "listeners", "escapes", "decoys",
		"paths",    "leftovers",	"samples",
	};

	return names[topic];
}

const struct observations *result_observations(const struct vitro_result *result)
{
	return result->witness ? &result->witness->seen : NULL;
}

int process_observations(struct vitro_process *process, const struct observations **seen,
			 bool *has_ended, struct vitro_error *err)
{
	if (!process->result || !process->result->witness)
		return error_set(err, VITRO_E_USAGE, "the process is not being observed");
	for (int i = 0; i < READS_A_CALL && !process->has_ended &&
			wait_for_fd(process->request.control, POLLIN, 0) == 0;
	     i++)
		TRY(process_hear(process, err));
	*seen = &process->result->witness->seen;
	*has_ended = process->has_ended;
	return 0;
}

static void free_contacts(struct seen_contact *contacts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(contacts[i].address);
	free(contacts);
}

void observations_release(struct observations *seen)
{
	for (size_t i = 0; i < seen->command_count; i++) {
		free(seen->commands[i].path);
		strlist_release(&seen->commands[i].argv);
	}
	for (size_t i = 0; i < seen->missing_count; i++)
		free(seen->missing[i].name);
	for (size_t i = 0; i < seen->escape_count; i++) {
		free(seen->escapes[i].call);
		free(seen->escapes[i].detail);
	}
	for (size_t i = 0; i < seen->decoy_count; i++)
		free(seen->decoys[i].path);
	for (size_t i = 0; i < seen->path_count; i++)
		free(seen->paths[i].path);
	for (size_t i = 0; i < seen->leftover_count; i++)
		strlist_release(&seen->leftovers[i].argv);
	for (size_t i = 0; i < seen->gap_count; i++)
		free(seen->gaps[i].reason);
	free_contacts(seen->contacts, seen->contact_count);
	free_contacts(seen->listeners, seen->listener_count);
	free(seen->commands);
	free(seen->missing);
	free(seen->escapes);
	free(seen->decoys);
	free(seen->paths);
	free(seen->leftovers);
	free(seen->samples);
	free(seen->gaps);
}
