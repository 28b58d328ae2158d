#include "frontend/cli/args/configure.h"

#include <stdlib.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "frontend/cli/args/values.h"
#include "frontend/cli/output/message.h"
#include <stdio.h>

int configure_flag_error(const struct invocation *call, int id, struct vitro_error *err)
{
	char message[sizeof(err->message) + 64];

	snprintf(message, sizeof(message), "--%s: %s", flag_of(call->command, id).name,
		 err->message);
	return vitro_error_set(err, err->code, message, err->hint);
}

int configure_duration(const struct invocation *call, int id, uint64_t *ms, struct vitro_error *err)
{
	const char *text = invocation_value(call, id);

	return text && vitro_duration_parse(text, ms, err) < 0 ? configure_flag_error(call, id, err)
							       : 0;
}

/* ---- The sandbox ----------------------------------------------------------------------------- */

static int set_default_limits(const struct defaults *defaults, struct vitro_spec *spec,
			      struct vitro_error *err)
{
	uint64_t bytes;
	double cpus;

	if (defaults->memory) {
		TRY(vitro_size_parse(defaults->memory, &bytes, err));
		TRY(vitro_spec_set_default_limit(spec, VITRO_MEMORY, (double)bytes, err));
	}
	if (!defaults->cpus)
		return 0;
	TRY(value_parse_fraction(defaults->cpus, &cpus, err));
	return vitro_spec_set_default_limit(spec, VITRO_CPUS, cpus, err);
}

/* In NAME=VALUE, an @ is part of the value. */
static const char *find_binding(const char *secret)
{
	const char *separator = strpbrk(secret, "@=");

	return separator && *separator == '@' ? separator : NULL;
}

static int bind_secret(struct vitro_spec *spec, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair binding = { 0 };

	if (!find_binding(text))
		return 0;
	TRY(value_split(text, find_binding(text), &binding, err));
	return vitro_spec_bind_secret(spec, binding.first, NULL, binding.second, err);
}

/* The order is the library's, not that of the command line: --disk limits a --copy of a pipe. */
static int fill_spec(const struct invocation *call, struct vitro_spec *spec,
		     struct vitro_error *err)
{
	const struct vitro_setting *setting;

	for (size_t i = 0; (setting = vitro_setting_at(i)); i++) {
		const char *name = vitro_setting_name(setting);
		const bool is_switch = vitro_setting_value_type(setting) == VITRO_SETTING_SWITCH;
		const int id = setting_flag(name);
		const char *text;

		for (int at = 0; (text = invocation_next(call, id, &at));)
			if (vitro_spec_set(spec, name, is_switch ? NULL : text, err) < 0)
				return configure_flag_error(call, id, err);
	}
	TRY(CONFIGURE_EACH(call, FLAG_SECRET, bind_secret, spec, err));
	return set_default_limits(&call->command->defaults, spec, err);
}

static void warn_if_local(const struct invocation *call)
{
	const char *engine = invocation_value(call, FLAG_ENGINE);

	if (!engine)
		engine = getenv("VITRO_ENGINE");
	if (engine && strcmp(engine, "local") == 0)
		print_message(
			"warning: the local engine has no isolation: a program has your files, "
			"your network and your rights");
}

static void print_notice(void *context, const char *text)
{
	(void)context;
	print_message("%s", text);
}

int configure_spec(const struct invocation *call, struct vitro_spec **spec, struct vitro_error *err)
{
	*spec = vitro_spec_new();
	TRY(*spec ? fill_spec(call, *spec, err) : error_no_memory(err));
	vitro_spec_set_notice(*spec, print_notice, NULL);
	warn_if_local(call);
	return 0;
}

int configure_engine(const struct invocation *call, const char **engine, struct vitro_error *err)
{
	const char *name = invocation_value(call, FLAG_ENGINE);

	*engine = name && strcmp(name, "auto") != 0 ? name : NULL;
	if (!*engine)
		return 0;

	/* The library validates an engine's name only when it is set on a spec. */
	AUTO_SPEC struct vitro_spec *spec = vitro_spec_new();
	const int code = spec ? vitro_spec_set_engine(spec, name, err) : error_no_memory(err);

	return code < 0 ? configure_flag_error(call, FLAG_ENGINE, err) : 0;
}

/* ---- The command ----------------------------------------------------------------------------- */

typedef int variable_setter(struct vitro_command *command, const char *name, const char *value,
			    struct vitro_error *err);

static int set_variable(variable_setter *set, struct vitro_command *command, const char *text,
			struct vitro_error *err)
{
	AUTO_PAIR struct pair variable = { 0 };

	TRY(value_split(text, strchr(text, '='), &variable, err));
	return set(command, variable.first, variable.second, err);
}

static int set_env(struct vitro_command *command, const char *text, struct vitro_error *err)
{
	return set_variable(vitro_command_set_env, command, text, err);
}

static int set_secret(struct vitro_command *command, const char *text, struct vitro_error *err)
{
	return find_binding(text) ? 0 : set_variable(vitro_command_set_secret, command, text, err);
}

static int refuse_binding(const struct invocation *call, const char *text, struct vitro_error *err)
{
	if (!find_binding(text))
		return 0;
	return with_hint(error_set(err, VITRO_E_USAGE, "%s cannot bind a secret to a host",
				   call->command->name),
			 err,
			 "give it to `vitro start`: every command in that sandbox can then use it");
}

static int set_timeout(struct vitro_command *command, const char *text, struct vitro_error *err)
{
	uint64_t ms;

	TRY(vitro_duration_parse(text, &ms, err));
	return vitro_command_set_timeout(command, ms, err);
}

static int set_max_output(struct vitro_command *command, const char *text, struct vitro_error *err)
{
	uint64_t bytes;

	TRY(vitro_size_parse(text, &bytes, err));
	return vitro_command_set_max_output(command, bytes, err);
}

static int add_copy_out(struct vitro_command *command, const char *text, struct vitro_error *err)
{
	AUTO_PAIR struct pair paths = { 0 };

	TRY(value_parse_copy_out(text, &paths, err));
	return vitro_command_add_copy_out(command, paths.first, paths.second, err);
}

/* The default goes through the environment too, since a literal would end up in an image. */
static int pass_terminal_type(struct vitro_command *command, struct vitro_error *err)
{
	const bool is_set = getenv("TERM") != NULL;
	const int code = setenv("TERM", "xterm", 0) < 0
				 ? error_no_memory(err)
				 : vitro_command_set_env(command, "TERM", NULL, err);

	if (!is_set)
		unsetenv("TERM");
	return code;
}

/* Implied settings are applied first, so that explicit flags override them. */
static int set_implied(const struct invocation *call, struct vitro_command *command,
		       struct vitro_error *err)
{
	const bool tty = invocation_has(call, FLAG_TTY);

	if (tty || invocation_has(call, FLAG_STDIO))
		TRY(vitro_command_set_timeout(command, 0, err));
	else if (call->command->defaults.timeout)
		TRY(set_timeout(command, call->command->defaults.timeout, err));
	return tty ? pass_terminal_type(command, err) : 0;
}

static int fill_command(const struct invocation *call, const char *const *argv,
			struct vitro_command *command, struct vitro_error *err)
{
	TRY(set_implied(call, command, err));
	/* In this order, -e overrides an env file wherever each is on the command line. */
	TRY(CONFIGURE_EACH(call, FLAG_ENV_FILE, vitro_command_add_env_file, command, err));
	TRY(CONFIGURE_EACH(call, FLAG_ENV, set_env, command, err));
	TRY(CONFIGURE_EACH(call, FLAG_SECRET, set_secret, command, err));
	if (!(call->command->groups & GROUP_SANDBOX))
		TRY(CONFIGURE_EACH(call, FLAG_SECRET, refuse_binding, call, err));
	TRY(CONFIGURE_EACH(call, FLAG_WORKDIR, vitro_command_set_workdir, command, err));
	TRY(CONFIGURE_EACH(call, FLAG_TIMEOUT, set_timeout, command, err));
	TRY(CONFIGURE_EACH(call, FLAG_MAX_OUTPUT, set_max_output, command, err));
	TRY(CONFIGURE_EACH(call, FLAG_COPY_OUT, add_copy_out, command, err));

	/* For a new sandbox, the user is set on the spec instead. */
	const char *user = invocation_value(call, setting_flag("user"));

	if (user && !(call->command->groups & GROUP_SANDBOX) &&
	    vitro_command_set_user(command, user, err) < 0)
		return configure_flag_error(call, setting_flag("user"), err);
	return argv[0] ? vitro_command_set_argv(command, argv, err) : 0;
}

int configure_command(const struct invocation *call, const char *const *argv,
		      struct vitro_command **command, struct vitro_error *err)
{
	*command = vitro_command_new();
	return *command ? fill_command(call, argv, *command, err) : error_no_memory(err);
}

int configure_output(const struct invocation *call, struct vitro_command *command,
		     struct vitro_error *err)
{
	if (invocation_has(call, FLAG_JSON))
		return 0;

	TRY(vitro_command_set_stream(command, VITRO_STDOUT, STDOUT_FILENO, err));
	TRY(vitro_command_set_stream(command, VITRO_STDERR, STDERR_FILENO, err));
	/* With nothing to capture, the library can splice. */
	return call->result_file ? 0 : vitro_command_set_max_output(command, 0, err);
}
