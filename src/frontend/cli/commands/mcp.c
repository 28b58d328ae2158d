/* Implements `vitro mcp`: converts the operator's flags to the server's configuration. */
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/output/message.h"
#include "frontend/mcp/mcp.h"

static int refuse_fixed_ports(const struct invocation *call, struct vitro_error *err)
{
	uint16_t host_port, sandbox_port;
	const char *text;

	for (int at = 0; (text = invocation_next(call, setting_flag("publish"), &at));)
		if (value_parse_publish(text, &host_port, &sandbox_port, NULL) == 0 && host_port)
			return with_hint(
				error_set(
					err, VITRO_E_USAGE,
					"--publish %s: the sandboxes of mcp cannot share one host port",
					text),
				err, "host port 0 picks a free one for each");
	return 0;
}

static int serve(const struct invocation *call, struct vitro_spec *spec,
		 const struct vitro_command *command, struct vitro_error *err)
{
	struct mcp_config config = { spec, command, VITRO_DEFAULT_TIMEOUT_MS,
				     VITRO_DEFAULT_MAX_OUTPUT, NULL };
	const char *max_output = invocation_value(call, FLAG_MAX_OUTPUT);
	int code;

	TRY(configure_duration(call, FLAG_TIMEOUT, &config.timeout_ms, err));
	if (max_output)
		TRY(vitro_size_parse(max_output, &config.max_output, err));
	if (isatty(STDIN_FILENO))
		print_message("waiting for an MCP client on stdin; Ctrl-D ends the server");
	code = mcp_serve(&config, err);
	return code > 0 ? 128 + code : code;
}

int cmd_mcp(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SPEC struct vitro_spec *spec = NULL;
	AUTO_COMMAND struct vitro_command *command = NULL;

	TRY(configure_spec(call, &spec, err));
	TRY(refuse_fixed_ports(call, err));
	TRY(configure_command(call, call->operands, &command, err));
	return serve(call, spec, command, err);
}
