#include "frontend/cli/args/complete.h"

#include <string.h>

#include "base/text/affix.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/text.h"
#include "json/members.h"
#include "json/text.h"

enum { OFFERED = 0, WANTS_FILE = 1 };

struct completion {
	const struct invocation *call;
	const char *word;
	int prefix_length; /* length of a leading "--flag=" in the word */
};

static void offer(const struct completion *completion, const char *prefix, const char *name,
		  const char *description)
{
	char whole[512];

	snprintf(whole, sizeof(whole), "%.*s%s%s", completion->prefix_length, completion->word,
		 prefix, name);
	if (!starts_with(whole, completion->word))
		return;
	text_write(stdout, whole);
	putchar('\t');
	text_write(stdout, description);
	putchar('\n');
}

static int offer_commands(const struct completion *completion, const struct command *parent)
{
	for (size_t i = 0; i < command_count; i++) {
		const char *name =
			parent ? subcommand_word(parent, commands[i]) : commands[i]->name;

		if (name && !strchr(name, ' '))
			offer(completion, "", name, commands[i]->summary);
	}
	return OFFERED;
}

static int offer_flags(const struct completion *completion)
{
	const struct command *command = completion->call->command;

	for (int id = FLAG_NONE; (id = flag_next(command, id)) != FLAG_NONE;)
		offer(completion, "--", flag_of(command, id).name, flag_of(command, id).help);
	return OFFERED;
}

static int offer_listed(const struct completion *completion,
			int (*list)(const char *engine, char **json, struct vitro_error *err))
{
	AUTO_FREE char *json = NULL;
	AUTO_JSON json_t *rows = NULL;

	if (list(invocation_value(completion->call, FLAG_ENGINE), &json, NULL) == 0)
		rows = json_loads(json, 0, NULL);
	FOR_EACH (row, rows)
		if (*text_at(row, "name"))
			offer(completion, "", text_at(row, "name"), text_at(row, "state"));
	return OFFERED;
}

static int offer_value(const struct completion *completion, int id)
{
	const struct vitro_setting *setting = setting_of_flag(id);
	const char *kind = flag_of(completion->call->command, id).value;

	if (strcmp(kind, "REF") == 0)
		return offer_listed(completion, vitro_image_list);
	if (setting)
		for (const char *const *word = vitro_setting_suggestions(setting); *word; word++)
			offer(completion, "", *word, "");
	return strstr(kind, "FILE") || strstr(kind, "DIR") || strstr(kind, "SRC") ? WANTS_FILE
										  : OFFERED;
}

/* The kind of operand is derived from the command's usage line. */
static int offer_operand(const struct completion *completion)
{
	const struct invocation *call = completion->call;
	const struct command *command = call->command;
	const char *usage = command->operands + (command->operands[0] == '[');

	if (call->operand_count >= command->max_operands)
		return OFFERED;
	if (starts_with(usage, "COMMAND"))
		return call->operand_count > 0
			       ? OFFERED
			       : offer_commands(completion,
						command->handler == cmd_help ? NULL : command);
	if (starts_with(usage, "NAME") && (call->operand_count == 0 || strstr(usage, "NAME...")))
		return offer_listed(completion, starts_with(command->name, "image ")
							? vitro_image_list
							: vitro_sandbox_list_brief);
	return WANTS_FILE;
}

/* Returns the flag named by the first `size` bytes of `word`, if it takes a value. */
static int find_flag_with_value(const struct command *command, const char *word, int size)
{
	char spelling[64];
	int id;

	if (size < 2 || word[0] != '-' || (word[1] != '-' && size > 2))
		return FLAG_NONE;
	snprintf(spelling, sizeof(spelling), "%.*s", size, word);
	id = flag_find(command, spelling);
	return id != FLAG_NONE && flag_of(command, id).value ? id : FLAG_NONE;
}

static int offer_after(struct completion *completion, const char *const *words, int count)
{
	const struct command *command = completion->call->command;
	const char *previous = words[count - 1];
	const char *equals = strchr(completion->word, '=');
	bool takes_flags =
		command->flags_end == FLAGS_ANYWHERE || completion->call->operand_count == 0;
	int id;

	for (int i = 0; i < count; i++)
		takes_flags = takes_flags && strcmp(words[i], "--") != 0;
	if (!takes_flags)
		return offer_operand(completion);
	if ((id = find_flag_with_value(command, previous, (int)strlen(previous))) != FLAG_NONE)
		return offer_value(completion, id);
	if (completion->word[0] != '-')
		return offer_operand(completion);
	if (!equals)
		return offer_flags(completion);
	completion->prefix_length = (int)(equals + 1 - completion->word);
	id = find_flag_with_value(command, completion->word, completion->prefix_length - 1);
	return id == FLAG_NONE ? OFFERED : offer_value(completion, id);
}

int complete_line(const char **words, int count)
{
	struct vitro_error *ignored = vitro_error_new();
	struct invocation call = { 0 };
	struct completion completion = { .call = &call, .word = words[--count] };
	int status = OFFERED;

	words[count] = NULL;
	/* A line that is still being typed is seldom a valid one. */
	if (ignored && count > 0)
		invocation_parse(&call, words, ignored);
	if (count == 0)
		status = offer_commands(&completion, NULL);
	else if (call.command)
		status = offer_after(&completion, words, count);
	invocation_release(&call);
	vitro_error_free(ignored);
	return status;
}
