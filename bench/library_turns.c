/* Times a bare posix_spawn and wait against vitro_sandbox_exec(), in turn. */
#include "timing.h"

#include <err.h>
#include <vitro.h>

struct exec_call {
	struct vitro_sandbox *sandbox;
	struct vitro_command *command;
	struct vitro_error *error;
};

static void exec_in_sandbox(const void *context)
{
	const struct exec_call *call = context;
	struct vitro_result *result;

	if (vitro_sandbox_exec(call->sandbox, call->command, &result, call->error) < 0)
		errx(1, "%s", vitro_error_message(call->error));
	if (vitro_result_status(result) != 0)
		errx(1, "the program ended with status %d", vitro_result_status(result));
	vitro_result_free(result);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(2, "usage: library-turns ROUNDS HOST_PROGRAM SANDBOX SANDBOX_PROGRAM");

	char *outside[] = { argv[2], NULL };
	const char *inside[] = { argv[4], NULL };
	struct exec_call call = { .command = vitro_command_new(), .error = vitro_error_new() };
	const struct contender contenders[] = {
		{ spawn_and_wait, outside },
		{ exec_in_sandbox, &call },
	};

	if (!call.command || !call.error)
		errx(1, "out of memory");
	if (vitro_sandbox_open(argv[3], &call.sandbox, call.error) < 0 ||
	    vitro_command_set_argv(call.command, inside, call.error) < 0)
		errx(1, "%s", vitro_error_message(call.error));

	take_turns(contenders, sizeof(contenders) / sizeof(contenders[0]), argv[1]);

	vitro_sandbox_free(call.sandbox);
	vitro_command_free(call.command);
	vitro_error_free(call.error);
	return 0;
}
