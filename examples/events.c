/* Runs its arguments in a sandbox, and prints what they did as a vitro.events/1 report. */
#include <stdio.h>
#include <stdlib.h>
#include <vitro.h>

static int observe(struct vitro_spec *spec, struct vitro_command *command, const char *const *argv,
		   struct vitro_error *err)
{
	struct vitro_result *result = NULL;
	char *json = NULL;
	int code = vitro_command_set_argv(command, argv, err);

	if (code == 0)
		code = vitro_command_set_observe(command, VITRO_OBSERVE_FILES, err);
	if (code == 0)
		code = vitro_run(spec, command, &result, err);
	if (code == 0)
		code = vitro_result_events(result, &json, err);
	if (code == 0)
		puts(json);
	else
		fprintf(stderr, "%s\n", vitro_error_message(err));
	free(json);
	vitro_result_free(result);
	return code;
}

int main(int argc, char **argv)
{
	struct vitro_error *err = vitro_error_new();
	struct vitro_spec *spec = vitro_spec_new();
	struct vitro_command *command = vitro_command_new();
	int code = VITRO_E_IO;

	if (argc > 0 && err && spec && command)
		code = observe(spec, command, (const char *const *)argv + 1, err);
	vitro_command_free(command);
	vitro_spec_free(spec);
	vitro_error_free(err);
	return code == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
