#include "workflow/audit/attribution/invocation.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/text/affix.h"
#include "base/text/glob.h"
#include "data/audit/interpreters.list.h"
#include "data/audit/package_managers.list.h"
#include "fs/path.h"

static const struct interpreter {
	const char *glob;
	bool is_shell;
	const char *text_options;
	const char *module_options;
	const char *value_options;
	const char *idle_options;
} interpreters[] = { DATA_INTERPRETERS };

static const struct {
	const char *glob;
	const char *family;
} managers[] = { DATA_PACKAGE_MANAGERS };

static const char *const long_text_options[] = { "--eval", "--eval=*", "--print", "--print=*" };
static const char *const long_idle_options[] = { "--version", "--help", "--check", "--verify",
						 "--list" };
static const char *const long_value_options[] = {
	"--require",	"--import", "--loader",	   "--experimental-loader",
	"--input-type", "--rcfile", "--init-file", "--library-path",
	"--preload",	"--argv0",
};

static const struct interpreter *find_interpreter(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (fnmatch(interpreters[i].glob, name, 0) == 0)
			return &interpreters[i];
	return NULL;
}

bool is_interpreter(const char *name)
{
	return find_interpreter(name);
}

static const char *word_at(const struct strlist *argv, size_t index)
{
	return index < argv->count ? argv->items[index] : "";
}

/* An option's value is the rest of its word, or else the next word. */
static const char *take_value(const struct strlist *argv, const char *attached, size_t *next)
{
	return *attached ? attached : word_at(argv, (*next)++);
}

static void read_long_option(const struct strlist *argv, const char *word, struct invocation *found)
{
	const char *equals = strchr(word, '=');

	if (MATCHES_ANY(word, long_text_options)) {
		found->source = SOURCE_ARGUMENT;
		found->operand = equals ? equals + 1 : word_at(argv, found->rest++);
	} else if (MATCHES_ANY(word, long_idle_options)) {
		found->source = SOURCE_NONE;
	} else if (MATCHES_ANY(word, long_value_options)) {
		found->rest++;
	}
}

/* Reads the options of an interpreter that is no shell, until one of them names the program. */
static void read_letters(const struct interpreter *interpreter, const struct strlist *argv,
			 const char *word, struct invocation *found)
{
	for (const char *at = word + 1; isalnum((unsigned char)*at); at++) {
		const bool is_text = strchr(interpreter->text_options, *at);

		/* Node takes -pe for one option. */
		if (is_text && at[1] && !at[2] && strchr(interpreter->text_options, at[1]))
			continue;
		if (is_text || strchr(interpreter->module_options, *at)) {
			found->source = is_text ? SOURCE_ARGUMENT : SOURCE_MODULE;
			found->operand = take_value(argv, at + 1, &found->rest);
			return;
		}
		if (strchr(interpreter->value_options, *at)) {
			take_value(argv, at + 1, &found->rest);
			return;
		}
		if (strchr(interpreter->idle_options, *at))
			found->source = SOURCE_NONE;
	}
}

/* A shell's -c takes no value, but changes what its first operand means. */
static struct invocation read_options(const struct interpreter *interpreter,
				      const struct strlist *argv, size_t first)
{
	struct invocation found = { SOURCE_FILE, interpreter->is_shell, "", first };
	bool operand_is_text = false, reads_stdin = false;

	while (found.source == SOURCE_FILE && found.rest < argv->count) {
		const char *word = argv->items[found.rest];

		if (!word[0] || !word[1] || !strchr(found.is_shell ? "-+" : "-", word[0]))
			break;
		found.rest++;
		if (strcmp(word, "--") == 0)
			break;
		if (word[1] == '-') {
			read_long_option(argv, word, &found);
		} else if (!found.is_shell) {
			read_letters(interpreter, argv, word, &found);
		} else {
			operand_is_text |= strpbrk(word, interpreter->text_options) != NULL;
			reads_stdin |= strchr(word, 's') != NULL;
			found.rest += strpbrk(word, interpreter->value_options) != NULL;
			if (word[0] == '-' && strpbrk(word, interpreter->idle_options))
				found.source = SOURCE_NONE;
		}
	}
	if (found.source != SOURCE_FILE)
		return found;
	if (!operand_is_text &&
	    (reads_stdin || found.rest >= argv->count || !strcmp(argv->items[found.rest], "-"))) {
		found.source = SOURCE_STDIN;
		return found;
	}
	found.source = operand_is_text ? SOURCE_ARGUMENT : SOURCE_FILE;
	found.operand = word_at(argv, found.rest++);
	return found;
}

static bool is_busybox(const struct seen_command *command)
{
	return starts_with(path_last_name(command->path), "busybox") && command->argv.count > 1;
}

static const char *executable_name(const struct seen_command *command)
{
	/* That is how BusyBox's shell starts an applet. */
	if (fnmatch("/proc/*/exe", command->path, 0) == 0 && command->argv.count > 0)
		return path_last_name(command->argv.items[0]);
	return is_busybox(command) ? command->argv.items[1] : path_last_name(command->path);
}

struct invocation command_invocation(const struct seen_command *command)
{
	const struct interpreter *interpreter = find_interpreter(executable_name(command));
	const size_t first = is_busybox(command) ? 2 : 1;

	if (!interpreter && command->real_path)
		interpreter = find_interpreter(path_last_name(command->real_path));
	if (!interpreter)
		return (struct invocation){ SOURCE_EXECUTABLE, false, "", first };
	return read_options(interpreter, &command->argv, first);
}

const char *command_program(const struct seen_command *command)
{
	const struct invocation invocation = command_invocation(command);

	return invocation.source == SOURCE_FILE || invocation.source == SOURCE_MODULE
		       ? path_last_name(invocation.operand)
		       : executable_name(command);
}

char *command_file(const struct seen_command *command)
{
	const struct invocation invocation = command_invocation(command);

	if (invocation.source == SOURCE_FILE)
		return path_clean(command->cwd ? command->cwd : "/", invocation.operand);
	return strdup(command->real_path ? command->real_path : command->path);
}

char *command_code_source(const struct seen_command *command)
{
	static const char *const streams[] = { "/dev/stdin", "/dev/fd/*", "/proc/*/fd/*" };
	const struct invocation invocation = command_invocation(command);

	if (command->input &&
	    (invocation.source == SOURCE_STDIN ||
	     (invocation.source == SOURCE_FILE && MATCHES_ANY(invocation.operand, streams))))
		return strdup(command->input);
	return command_file(command);
}

const char *command_manager(const struct seen_command *command)
{
	const char *program = command_program(command);

	for (size_t i = 0; i < ARRAY_SIZE(managers); i++)
		if (fnmatch(managers[i].glob, program, 0) == 0)
			return managers[i].family;
	/* As a program's name, this one is too common. */
	return strcmp(program, "build") == 0 && command_invocation(command).source == SOURCE_MODULE
		       ? "pip"
		       : NULL;
}
