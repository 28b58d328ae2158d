#include "frontend/cli/args/invocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "frontend/cli/args/unknown_flag.h"

/* Longer than any flag's name, so a truncated name is unknown either way. */
enum { SPELLING_MAX = 64 };

struct parser {
	struct invocation *call;
	const char *const *next;
	int code; /* the first error; later ones often follow from it */
	struct vitro_error *err;
};

static bool is_flag(const char *word)
{
	return word[0] == '-' && word[1];
}

static bool is_separator(const char *word)
{
	return word && strcmp(word, "--") == 0;
}

static void add_setting(struct invocation *call, int id, const char *value)
{
	call->settings[call->setting_count++] = (struct setting){ id, value };
}

/*
 * After an unknown word, vitro's flags cannot be distinguished from the program's. Guessing is
 * harmless for --json, but not for --result, which would overwrite a file.
 */
static void skip_to_end(struct parser *parser)
{
	for (; *parser->next; parser->next++) {
		if (is_separator(*parser->next))
			break;
		if (strcmp(*parser->next, "--json") == 0)
			add_setting(parser->call, FLAG_JSON, "");
	}
}

static void reject_unknown(struct parser *parser, const char *spelling, const char *word)
{
	if (!parser->code)
		parser->code =
			unknown_flag_explain(parser->call->command, spelling, word, parser->err);
	if (*parser->next && !is_flag(*parser->next))
		skip_to_end(parser);
}

/* `value` is the text attached to the flag, as in --name=value, or NULL. */
static void take_flag(struct parser *parser, int id, const char *spelling, const char *value)
{
	const struct flag flag = flag_of(parser->call->command, id);

	/* In "--memory --json" the value was forgotten. */
	if (flag.value && !value && *parser->next && strncmp(*parser->next, "--", 2) != 0)
		value = *parser->next++;

	if (!flag.value == !value) {
		add_setting(parser->call, id, value ? value : "");
	} else if (!parser->code) {
		error_describe(parser->err, VITRO_E_USAGE, 0, "%s %s", spelling,
			       value ? "takes no value" : "needs a value");
		parser->code =
			with_hint(VITRO_E_USAGE, parser->err, "write %s%s%s", spelling,
				  value ? "" : " ", value ? " alone, or leave it out" : flag.value);
	}
}

static void parse_long(struct parser *parser, const char *word)
{
	const char *end = strchrnul(word, '=');
	char spelling[SPELLING_MAX];

	snprintf(spelling, sizeof(spelling), "%.*s", (int)(end - word), word);

	int id = flag_find(parser->call->command, spelling);

	if (id == FLAG_NONE)
		reject_unknown(parser, spelling, word);
	else
		take_flag(parser, id, spelling, *end ? end + 1 : NULL);
}

static void parse_letters(struct parser *parser, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char spelling[] = { '-', *letter, '\0' };
		const char *rest = letter + 1;
		int id = flag_find(parser->call->command, spelling);

		if (id == FLAG_NONE) {
			reject_unknown(parser, spelling, word);
			return;
		}
		if (*rest == '=' || (*rest && flag_of(parser->call->command, id).value)) {
			take_flag(parser, id, spelling, rest + (*rest == '='));
			return;
		}
		take_flag(parser, id, spelling, NULL);
	}
}

static void take_operand(struct parser *parser)
{
	parser->call->operands[parser->call->operand_count++] = *parser->next++;
}

static void parse_flags(struct parser *parser)
{
	const struct command *command = parser->call->command;

	while (*parser->next) {
		const char *word = *parser->next;

		if (!is_flag(word)) {
			if (command->flags_end != FLAGS_ANYWHERE &&
			    !(command->is_not_program && command->is_not_program(word)))
				return;
			take_operand(parser);
			continue;
		}
		parser->next++;
		if (is_separator(word))
			return;
		if (word[1] == '-')
			parse_long(parser, word);
		else
			parse_letters(parser, word);
	}
}

static void parse_command_below(struct parser *parser)
{
	const struct command *below = subcommand_find(parser->call->command, *parser->next);

	if (below) {
		parser->call->command = below;
		parser->next++;
	}
}

static void parse_name(struct parser *parser)
{
	take_operand(parser);
	if (is_separator(*parser->next)) {
		parser->next++;
	} else if (*parser->next && is_flag(*parser->next)) {
		if (!parser->code)
			parser->code =
				with_hint(error_set(parser->err, VITRO_E_USAGE,
						    "expected a program, not '%s'", *parser->next),
					  parser->err, "flags go before the sandbox's name");
		skip_to_end(parser);
	}
}

static int check_operands(const struct invocation *call, struct vitro_error *err)
{
	const struct command *command = call->command;

	if (call->operand_count < command->min_operands)
		error_describe(err, VITRO_E_USAGE, 0, "'vitro %s' needs %s", command->name,
			       command->operands);
	else if (call->operand_count > command->max_operands)
		error_describe(err, VITRO_E_USAGE, 0, "unexpected argument '%s' for 'vitro %s'",
			       call->operands[command->max_operands], command->name);
	else
		return 0;
	return with_hint(VITRO_E_USAGE, err, "for example: %.*s",
			 (int)strcspn(command->examples, "\n"), command->examples);
}

static int allocate(struct invocation *call, const char *const *words, struct vitro_error *err)
{
	size_t word_count = 0;
	size_t setting_room = 1;

	for (; words[word_count]; word_count++) {
		const char *word = words[word_count];

		if (is_flag(word))
			setting_room += word[1] == '-' ? 1 : strlen(word);
	}
	call->settings = calloc(setting_room, sizeof(*call->settings));
	call->operands = calloc(word_count + 1, sizeof(*call->operands));
	return call->settings && call->operands ? 0 : error_no_memory(err);
}

int invocation_parse(struct invocation *call, const char *const *words, struct vitro_error *err)
{
	struct parser parser = { .call = call, .next = words, .err = err };

	*call = (struct invocation){ 0 };
	if (allocate(call, words, err) < 0)
		return VITRO_E_IO;

	call->command = command_find(words[0] ? words[0] : "", err);
	if (!call->command) {
		skip_to_end(&parser);
		return VITRO_E_USAGE;
	}
	parser.next++;
	parse_command_below(&parser);
	parse_flags(&parser);
	if (call->command->flags_end == FLAGS_BEFORE_NAME && *parser.next)
		parse_name(&parser);
	while (*parser.next)
		take_operand(&parser);

	if (parser.code || invocation_has(call, FLAG_HELP))
		return parser.code;
	return check_operands(call, err);
}

void invocation_release(struct invocation *call)
{
	free(call->settings);
	free(call->operands);
}

const char *invocation_next(const struct invocation *call, int id, int *cursor)
{
	while (*cursor < call->setting_count) {
		const struct setting *setting = &call->settings[(*cursor)++];

		if (setting->id == id)
			return setting->value;
	}
	return NULL;
}

const char *invocation_value(const struct invocation *call, int id)
{
	for (int i = call->setting_count - 1; i >= 0; i--)
		if (call->settings[i].id == id)
			return call->settings[i].value;
	return NULL;
}

bool invocation_has(const struct invocation *call, int id)
{
	return invocation_value(call, id) != NULL;
}
