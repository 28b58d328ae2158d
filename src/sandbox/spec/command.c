#include "sandbox/spec/command.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>

#include "base/text/quantity.h"
#include "sandbox/spec/env_file.h"

#define MAX_CAPTURE (UINT64_C(1) << 30)

struct vitro_command *vitro_command_new(void)
{
	struct vitro_command *command = malloc(sizeof(*command));

	if (command)
		*command = (struct vitro_command){
			.spawn.timeout_ms = VITRO_DEFAULT_TIMEOUT_MS,
			.streams = { -1, -1, -1 },
			.max_output = VITRO_DEFAULT_MAX_OUTPUT,
		};
	return command;
}

static void command_codec(struct wire *wire, void *object)
{
	struct vitro_command *command = object;

	spawn_codec(wire, &command->spawn);
	wire_strlist(wire, &command->secret_env);
	wire_strlist(wire, &command->literal_env);
	WIRE_ARRAY(wire, copy_codec, command->copies_out, command->copy_out_count);
}

struct vitro_command *vitro_command_copy(const struct vitro_command *command)
{
	AUTO_FREE struct vitro_command *copy = calloc(1, sizeof(*copy));

	if (!copy || wire_copy(command_codec, copy, command) < 0)
		return NULL;
	if (command->input.size > 0 &&
	    buffer_append(&copy->input, command->input.data, command->input.size) < 0) {
		vitro_command_free(take_pointer(&copy));
		return NULL;
	}
	memcpy(copy->streams, command->streams, sizeof(copy->streams));
	copy->has_set_input = command->has_set_input;
	copy->cancel = command->cancel;
	copy->max_output = command->max_output;
	return take_pointer(&copy);
}

void vitro_command_free(struct vitro_command *command)
{
	if (!command)
		return;
	wire_free(command_codec, command);
	buffer_release(&command->input);
	free(command);
}

int vitro_command_set_argv(struct vitro_command *command, const char *const *argv,
			   struct vitro_error *err)
{
	AUTO_STRLIST struct strlist list = { 0 };
	struct strlist old = command->spawn.argv;

	if (!argv || !argv[0])
		return error_set(err, VITRO_E_USAGE, "no program was given");
	if (strlist_add_all(&list, argv) < 0)
		return error_no_memory(err);
	command->spawn.argv = list;
	list = old;
	return 0;
}

static int add_variable(struct strlist *env, const char *name, const char *value,
			struct vitro_error *err)
{
	if (!name[0] || strchr(name, '='))
		return with_hint(error_set(err, VITRO_E_USAGE, "'%.*s' cannot be a variable's name",
					   (int)strcspn(name, "=") + (name[0] != '\0'), name),
				 err, "write it as NAME or NAME=VALUE");
	if (value && strlist_take(env, format_text("%s=%s", name, value)) < 0)
		return error_no_memory(err);
	return 0;
}

int vitro_command_set_env(struct vitro_command *command, const char *name, const char *value,
			  struct vitro_error *err)
{
	TRY(add_variable(&command->spawn.env, name, value ? value : getenv(name), err));
	return add_variable(&command->literal_env, name, value, err);
}

int vitro_command_add_env_file(struct vitro_command *command, const char *path,
			       struct vitro_error *err)
{
	AUTO_STRLIST struct strlist env = { 0 };

	TRY(env_file_read(path, &env, err));
	return strlist_extend(&command->spawn.env, &env) < 0 ? error_no_memory(err) : 0;
}

int vitro_command_set_secret(struct vitro_command *command, const char *name, const char *value,
			     struct vitro_error *err)
{
	if (!value)
		value = getenv(name);
	TRY(add_variable(&command->secret_env, name, value, err));
	if (!value)
		return with_hint(
			error_set(err, VITRO_E_USAGE, "the secret %s is not set", name), err,
			"export %s first: a secret's value comes from the environment", name);
	return 0;
}

int collect_env_values(struct strlist *values, const struct strlist *env)
{
	for (size_t i = 0; i < env->count; i++) {
		const char *value = strchrnul(env->items[i], '=');

		if (value[0] && value[1])
			TRY(strlist_add(values, value + 1));
	}
	return 0;
}

int vitro_command_set_workdir(struct vitro_command *command, const char *dir,
			      struct vitro_error *err)
{
	if (dir[0] != '/')
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "the working directory '%s' is not absolute", dir),
				 err, "it is a path in the sandbox, such as /sandbox/src");
	return set_text(&command->spawn.workdir, dir, err);
}

int vitro_command_set_user(struct vitro_command *command, const char *user, struct vitro_error *err)
{
	TRY(check_user(user, err));
	return set_text(&command->spawn.user, user, err);
}

int vitro_command_set_timeout(struct vitro_command *command, uint64_t ms, struct vitro_error *err)
{
	TRY(check_duration("timeout", ms, err));
	command->spawn.timeout_ms = ms;
	return 0;
}

void vitro_command_set_cancel(struct vitro_command *command, const struct vitro_cancel *cancel)
{
	command->cancel = cancel;
}

int vitro_command_set_input(struct vitro_command *command, const void *bytes, size_t size,
			    struct vitro_error *err)
{
	buffer_resize(&command->input, 0);
	command->streams[VITRO_STDIN] = -1;
	command->has_set_input = true;
	return buffer_append(&command->input, bytes, size) < 0 ? error_no_memory(err) : 0;
}

int vitro_command_set_stream(struct vitro_command *command, enum vitro_stream stream, int fd,
			     struct vitro_error *err)
{
	if ((unsigned)stream > VITRO_STDERR)
		return error_set(err, VITRO_E_USAGE, "there is no stream %d", (int)stream);
	if (fcntl(fd, F_GETFD) < 0)
		return error_with_errno(err, VITRO_E_USAGE, "cannot use descriptor %d as a stream",
					fd);
	if (stream == VITRO_STDIN)
		buffer_release(&command->input);
	command->streams[stream] = fd;
	return 0;
}

int vitro_command_set_max_output(struct vitro_command *command, uint64_t bytes,
				 struct vitro_error *err)
{
	if (bytes > MAX_CAPTURE)
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "cannot capture %s of a stream: the maximum is %s",
					   describe_size(bytes).text,
					   describe_size(MAX_CAPTURE).text),
				 err, "streamed output is never cut");
	command->max_output = bytes;
	return 0;
}

void vitro_command_set_terminal(struct vitro_command *command, uint16_t rows, uint16_t columns)
{
	command->spawn.terminal = true;
	command->spawn.window = (uint32_t)rows << 16 | columns;
}

/*
 * Check early, so that a mistake is reported before the run and not when its output is about to be
 * lost.
 */
static int check_destination(const char *destination, struct vitro_error *err)
{
	AUTO_FREE char *parent = NULL;

	if (access(destination, F_OK) == 0)
		return 0;
	TRY(set_text(&parent, destination, err));
	if (access(dirname(parent), W_OK | X_OK) < 0)
		return with_hint(error_from_path(err, "cannot copy out to %s", destination), err,
				 "its directory must exist, and be writable");
	return 0;
}

int vitro_command_add_copy_out(struct vitro_command *command, const char *path,
			       const char *destination, struct vitro_error *err)
{
	if (!path[0] || !destination[0])
		return with_hint(
			error_set(err, VITRO_E_USAGE, "a path to copy out from or to is empty"),
			err, "write it as PATH:DESTINATION");
	TRY(check_destination(destination, err));
	return add_copy(&command->copies_out, &command->copy_out_count, path, destination, err);
}
