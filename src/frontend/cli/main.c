/* The vitro command: a front end that uses only the library's public header. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "frontend/cli/args/complete.h"
#include "frontend/cli/args/help.h"
#include "frontend/cli/args/invocation.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/report.h"

/*
 * Opens /dev/null on closed standard descriptors, or the next file opened would receive their data.
 */
static bool fill_standard_descriptors(void)
{
	struct pollfd streams[] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };

	if (poll(streams, 3, 0) < 0)
		return false;
	for (int fd = 0; fd < 3; fd++)
		if ((streams[fd].revents & POLLNVAL) && open("/dev/null", O_RDWR) != fd)
			return false;
	return true;
}

static int dispatch(struct invocation *call, const char *const *words, struct vitro_error *err)
{
	int code = invocation_parse(call, words, err);

	if (code == 0 && invocation_has(call, FLAG_HELP)) {
		help_write_command(stdout, call->command);
		return 0;
	}

	/*
	 * The result file is opened even after a usage error, which is written to it and must not
	 * be overwritten in `err`.
	 */
	const char *result_path = invocation_value(call, FLAG_RESULT);

	if (result_path) {
		int opened = output_file_open(result_path, &call->result_file, code ? NULL : err);

		if (code == 0)
			code = opened;
	}
	return code < 0 ? code : call->command->handler(call, err);
}

static int run_command_line(const char *const *words)
{
	struct vitro_error *err = vitro_error_new();
	struct invocation call;

	if (!err) {
		print_message("out of memory");
		return STATUS_FAILED;
	}

	int status = dispatch(&call, words, err);

	if (status < 0)
		status = report_error(&call, err);
	output_file_free(&call.result_file);
	invocation_release(&call);
	vitro_error_free(err);
	return status;
}

int main(int argc, char **argv)
{
	int status = 0;

	if (!fill_standard_descriptors())
		return STATUS_FAILED;
	/* Messages are written piece by piece, and each should arrive whole. */
	setvbuf(stderr, NULL, _IOLBF, 0);

	if (argc < 2) {
		help_write_overview(stderr);
		status = STATUS_FAILED;
	} else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
		help_write_overview(stdout);
	} else if (strcmp(argv[1], "--version") == 0) {
		printf("vitro %s\n", vitro_version());
	} else if (strcmp(argv[1], "--complete") == 0 && argc > 2) {
		status = complete_line((const char **)argv + 2, argc - 2);
	} else {
		status = run_command_line((const char *const *)argv + 1);
	}

	if (fflush(stdout) != 0 || ferror(stdout)) {
		print_message("cannot write to stdout: %m");
		return STATUS_FAILED;
	}
	return status;
}
