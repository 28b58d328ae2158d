/* Runs a command in a fresh sandbox: cc run.c $(pkg-config --cflags --libs vitro) */
#include <stdio.h>
#include <vitro.h>

int main(void)
{
	const char *argv[] = { "sh", "-c", "echo $((6 * 7))", NULL };
	struct vitro_error *err = vitro_error_new();
	struct vitro_spec *spec = vitro_spec_new();
	struct vitro_command *command = vitro_command_new();
	struct vitro_result *result = NULL;
	int status = 125;

	if (!err || !spec || !command) {
		fputs("out of memory\n", stderr);
	} else if (vitro_spec_set_memory(spec, 64 << 20, err) < 0 ||
		   vitro_command_set_argv(command, argv, err) < 0 ||
		   vitro_run(spec, command, &result, err) < 0) {
		fprintf(stderr, "%s\n", vitro_error_message(err));
	} else {
		fputs(vitro_result_output(result, VITRO_STDOUT, NULL), stdout);
		status = vitro_result_status(result);
	}
	vitro_result_free(result);
	vitro_command_free(command);
	vitro_spec_free(spec);
	vitro_error_free(err);
	return status;
}
