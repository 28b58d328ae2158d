#include "sandbox/observe/observe.h"

#include <poll.h>

#include "base/io.h"
#include "sandbox/observe/event_reader.h"
#include "sandbox/process/process.h"

/* Bounds each call, so that a busy command cannot block the caller forever. */
#define MAX_READS_PER_CALL 1024

int vitro_command_set_observe(struct vitro_command *command, enum vitro_observe what,
			      struct vitro_error *err)
{
	static const uint32_t levels[] = {
		[VITRO_OBSERVE_ACTIVITY] = OBSERVE_ACTIVITY, [VITRO_OBSERVE_FILES] = OBSERVE_PATHS
	};

	if ((unsigned)what >= ARRAY_SIZE(levels))
		return error_set(err, VITRO_E_USAGE, "%d is not an enum vitro_observe", (int)what);
	command->spawn.observe = levels[what];
	return 0;
}

int command_add_decoy(struct vitro_command *command, const char *path, struct vitro_error *err)
{
	if (path[0] != '/')
		return error_set(err, VITRO_E_USAGE, "the decoy '%s' is not absolute", path);
	if (!command->spawn.observe)
		command->spawn.observe = OBSERVE_ACTIVITY;
	return strlist_add(&command->spawn.decoys, path) < 0 ? error_no_memory(err) : 0;
}

void command_observe_changes(struct vitro_command *command)
{
	command->spawn.observe = OBSERVE_CHANGES;
}

/* The supervisor tells a directory from a decoy by its last slash. */
int command_list_reads_below(struct vitro_command *command, const char *directory,
			     struct vitro_error *err)
{
	return strlist_take(&command->spawn.decoys, format_text("%s/", directory)) < 0
		       ? error_no_memory(err)
		       : 0;
}

void command_disable_aslr(struct vitro_command *command)
{
	command->spawn.no_aslr = true;
}

bool result_aslr_was_off(const struct vitro_result *result)
{
	return result->termination.had_no_aslr;
}

const char *topic_name(enum topic topic)
{
	static const char *const names[TOPIC_COUNT] = {
		"commands", "missing_programs", "connections", "listeners", "escapes", "decoys",
		"paths",    "leftovers",	"samples",     "writes",
	};

	return names[topic];
}

const struct observations *result_observations(const struct vitro_result *result)
{
	return result->event_reader ? &result->event_reader->events.seen : NULL;
}

int process_observations(struct vitro_process *process, const struct observations **seen,
			 bool *has_ended, struct vitro_error *err)
{
	if (!process->result || !process->result->event_reader)
		return error_set(err, VITRO_E_USAGE, "the process is not being observed");
	for (int i = 0; i < MAX_READS_PER_CALL && !process->has_ended &&
			wait_for_fd(process->request.request_fd, POLLIN, 0) == 0;
	     i++)
		TRY(process_read_supervisor(process, err));
	*seen = &process->result->event_reader->events.seen;
	*has_ended = process->has_ended;
	return 0;
}
