/*
 * Starts a sandbox, reads a program's output as it comes, and cancels the program once it has
 * printed three lines: cc sandbox.c $(pkg-config --cflags --libs vitro)
 */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>
#include <vitro.h>

enum { LINES_WANTED = 3 };

/* Returns once enough lines were shown, or the program has ended and left nothing to read. */
static void show_lines(int output, int end)
{
	struct pollfd watched[] = { { .fd = output, .events = POLLIN },
				    { .fd = end, .events = POLLIN } };
	int lines = 0;

	while (lines < LINES_WANTED && poll(watched, 2, -1) > 0 && watched[0].revents) {
		char chunk[4096];
		ssize_t size = read(output, chunk, sizeof(chunk));

		if (size <= 0)
			return;
		for (ssize_t i = 0; i < size && lines < LINES_WANTED; i++) {
			putchar(chunk[i]);
			lines += chunk[i] == '\n';
		}
	}
}

static int watch_and_cancel(struct vitro_process *process, const struct vitro_cancel *cancel,
			    struct vitro_error *err)
{
	int output = vitro_process_take_stream(process, VITRO_STDOUT);
	struct vitro_result *result = NULL;

	show_lines(output, vitro_process_end_fd(process));
	vitro_cancel_fire(cancel);

	int code = vitro_process_wait(process, &result, err);

	if (code == 0)
		puts(vitro_result_outcome(result) == VITRO_CANCELLED ? "cancelled" : "ended");
	vitro_result_free(result);
	close(output);
	return code;
}

static int count_in(const struct vitro_sandbox *sandbox, struct vitro_error *err)
{
	const char *argv[] = { "sh", "-c", "while echo $((n += 1)); do sleep 0.1; done", NULL };
	struct vitro_command *command = vitro_command_new();
	struct vitro_cancel *cancel = vitro_cancel_new();
	struct vitro_process *process = NULL;
	int code = command && cancel ? vitro_command_set_argv(command, argv, err)
				     : vitro_error_set(err, VITRO_E_IO, "out of memory", NULL);

	if (code == 0) {
		vitro_command_set_cancel(command, cancel);
		code = vitro_sandbox_spawn(sandbox, command, &process, err);
	}
	if (code == 0)
		code = watch_and_cancel(process, cancel, err);
	vitro_process_free(process);
	vitro_command_free(command);
	vitro_cancel_free(cancel);
	return code;
}

static int use_a_sandbox(struct vitro_spec *spec, struct vitro_error *err)
{
	struct vitro_sandbox *sandbox = NULL;

	/* An untied sandbox outlives this program, until `vitro rm` or vitro_sandbox_remove(). */
	vitro_spec_set_tied(spec, true);

	int code = vitro_sandbox_start(spec, NULL, &sandbox, err);

	if (code == 0)
		code = count_in(sandbox, err);
	vitro_sandbox_free(sandbox);
	return code;
}

int main(void)
{
	struct vitro_error *err = vitro_error_new();
	struct vitro_spec *spec = vitro_spec_new();
	int status = 1;

	if (!err || !spec)
		fputs("out of memory\n", stderr);
	else if (use_a_sandbox(spec, err) < 0)
		fprintf(stderr, "%s\n", vitro_error_message(err));
	else
		status = 0;
	vitro_spec_free(spec);
	vitro_error_free(err);
	return status;
}
