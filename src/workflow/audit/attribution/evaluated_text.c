#include "workflow/audit/attribution/evaluated_text.h"

#include <fnmatch.h>

#include "base/text/glob.h"
#include "data/audit/code_sources.list.h"
#include "fs/path.h"
#include "workflow/audit/attribution/invocation.h"

#define MAX_VARIABLES 32
/* In a longer script, such as a bundle, one name stands for many variables. */
#define SHORT_SCRIPT (32U << 10)
/* How far into its arguments a call is searched. */
#define ARGUMENTS_SEARCHED 65536U

static const struct {
	const char *name;
	const char *argument;
	enum text_origin origin;
} programs[] = { DATA_CODE_SOURCES };

/* The variables that were assigned downloaded or decoded text. */
struct scan {
	struct {
		struct slice name;
		enum text_origin origin;
	} variables[MAX_VARIABLES];
	size_t variable_count;
	bool is_short;
	bool has_downloaded;
};

struct word {
	char text[64];
};

enum text_origin origin_of_program(const char *name, const char *argument)
{
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (fnmatch(programs[i].name, name, 0) == 0 &&
		    fnmatch(programs[i].argument, argument, 0) == 0)
			return programs[i].origin;
	return ORIGIN_NONE;
}

static bool has_any(struct slice text, const char *const *words)
{
	while (*words && !slice_find(text, *words))
		words++;
	return *words;
}

enum text_origin origin_in_code(struct slice code)
{
	static const char *const downloads[] = {
		"urlopen(",  "urlretrieve(", "requests.get(", "httpx.get(",
		"http.get(", "https.get(",   "').get(",	      "\").get(",
		"fetch(",    ".recv(",	     "HTTP.get(",     NULL,
	};
	static const char *const decodings[] = {
		"b64decode(",	  "b32decode(",
		"b85decode(",	  "a85decode(",
		"b16decode(",	  "unhexlify(",
		"fromhex(",	  "decodebytes(",
		"decompress(",	  "codecs.decode(",
		"atob(",	  "fromCharCode(",
		"inflateSync(",	  "gunzipSync(",
		"decode_base64(", "decode64(",
		"base64_decode(", ",'base64')",
		", 'base64')",	  ",\"base64\")",
		", \"base64\")",  ",'hex')",
		", 'hex')",	  ",\"hex\")",
		", \"hex\")",	  NULL,
	};

	if (has_any(code, decodings))
		return ORIGIN_DECODED;
	return has_any(code, downloads) ? ORIGIN_DOWNLOADED : ORIGIN_NONE;
}

static bool is_name_letter(char letter)
{
	return isalnum((unsigned char)letter) || letter == '_';
}

static struct slice name_at_start(struct slice text)
{
	size_t size = 0;

	while (size < text.size && is_name_letter(text.at[size]))
		size++;
	return (struct slice){ text.at, size };
}

static enum text_origin origin_of_variable(const struct scan *scan, struct slice text)
{
	const struct slice name = name_at_start(text);

	for (size_t i = 0; i < scan->variable_count; i++)
		if (scan->variables[i].name.size == name.size &&
		    memcmp(scan->variables[i].name.at, name.at, name.size) == 0)
			return scan->variables[i].origin;
	return ORIGIN_NONE;
}

static void remember(struct scan *scan, struct slice name, enum text_origin origin)
{
	if (origin == ORIGIN_NONE || name.size == 0 || scan->variable_count == MAX_VARIABLES)
		return;
	scan->variables[scan->variable_count].name = name;
	scan->variables[scan->variable_count++].origin = origin;
}

/* Moves past a shell word, and returns its start. Quotes end a word too. */
static struct word take_word(struct slice *rest)
{
	struct word word = { "" };
	size_t size = 0;

	slice_skip_any(rest, " \t\"'");
	while (size < rest->size && !strchr(" \t\"'`)", rest->at[size]))
		size++;
	memcpy(word.text, rest->at, size < sizeof(word.text) ? size : sizeof(word.text) - 1);
	size += size == 0 && rest->size > 0;
	*rest = slice_between(rest->at + size, slice_end(*rest));
	return word;
}

/* Moves past the words before a command's name, and past the name, which it returns. */
static struct word take_command(struct slice *rest)
{
	static const char *const prefixes[] = { "if",	"then",	   "else",  "do",
						"!",	"[{(]",	   "env",   "sudo",
						"exec", "command", "nohup", "busybox",
						"-*",	"*=*",	   "*/env", "setsid" };
	struct word word;

	slice_skip_any(rest, " \t(");
	do
		word = take_word(rest);
	while (MATCHES_ANY(word.text, prefixes));
	return word;
}

static enum text_origin origin_of_pipeline(struct slice pipeline)
{
	while (pipeline.size > 0) {
		struct slice stage = slice_split(&pipeline, '|');
		const struct word name = take_command(&stage);

		for (int i = 0; i < 8 && (i == 0 || stage.size > 0); i++) {
			const enum text_origin origin = origin_of_program(path_last_name(name.text),
									  take_word(&stage).text);

			if (origin != ORIGIN_NONE)
				return origin;
		}
	}
	return ORIGIN_NONE;
}

/* For a shell word that starts with a substitution or a variable. */
static enum text_origin origin_of_expansion(const struct scan *scan, struct slice text)
{
	slice_skip(&text, "<<<");
	slice_skip_any(&text, " \t\"");
	if (slice_skip(&text, "$(") || slice_skip(&text, "`") || slice_skip(&text, "<("))
		return origin_of_pipeline(text);
	if (!slice_skip(&text, "$"))
		return ORIGIN_NONE;
	slice_skip(&text, "{");
	return origin_of_variable(scan, text);
}

/* As in `echo "$code" | sh`. */
static bool is_piped_to_interpreter(struct slice rest)
{
	struct word name;

	if (!slice_skip_past(&rest, "|"))
		return false;
	name = take_command(&rest);
	rest = slice_trim(rest);
	return is_interpreter(path_last_name(name.text)) &&
	       (rest.size == 0 || slice_is(rest, "-") || slice_starts(rest, "-s"));
}

static enum text_origin scan_shell_statement(struct scan *scan, struct slice statement)
{
	static const char *const builtins[] = { "eval", "source", "." };
	static const char *const printers[] = { "echo", "printf" };
	struct slice rest = statement;
	struct slice name;
	struct word command;

	(void)(slice_skip(&rest, "local ") || slice_skip(&rest, "export "));
	name = name_at_start(rest);
	rest = slice_between(slice_end(name), slice_end(rest));
	if (slice_skip(&rest, "="))
		remember(scan, name, origin_of_expansion(scan, rest));

	rest = statement;
	command = take_command(&rest);
	if (MATCHES_ANY(command.text, printers) && is_piped_to_interpreter(rest)) {
		const char *dollar = slice_find(rest, "$");

		return dollar ? origin_of_expansion(scan, slice_between(dollar, slice_end(rest)))
			      : ORIGIN_NONE;
	}
	if (!MATCHES_ANY(command.text, builtins) && !is_interpreter(path_last_name(command.text)))
		return ORIGIN_NONE;
	for (rest = slice_trim(rest); slice_starts(rest, "-"); rest = slice_trim(rest))
		take_word(&rest);
	return origin_of_expansion(scan, rest);
}

/* Returns where the arguments of the first call to one of `functions` start, or NULL. */
static const char *find_call(struct slice statement, const char *const *functions)
{
	for (; *functions; functions++) {
		for (struct slice rest = statement; slice_skip_past(&rest, *functions);) {
			const char *start = rest.at - strlen(*functions);

			/* A method named exec or eval is a regular expression's, or a model's. */
			if (start == statement.at || **functions == '.' ||
			    (!is_name_letter(start[-1]) && start[-1] != '.'))
				return rest.at;
		}
	}
	return NULL;
}

static enum text_origin origin_of_expression(const struct scan *scan, struct slice text)
{
	const enum text_origin origin = origin_in_code((struct slice){
		text.at, text.size < ARGUMENTS_SEARCHED ? text.size : ARGUMENTS_SEARCHED });

	slice_skip_any(&text, " \t");
	slice_skip(&text, "compile(");
	return origin != ORIGIN_NONE ? origin : origin_of_variable(scan, text);
}

static enum text_origin scan_code_statement(struct scan *scan, struct slice statement)
{
	static const char *const evaluators[] = {
		"eval(", "exec(", "Function(", ".runInThisContext(", ".runInNewContext(", NULL,
	};
	static const char *const shells[] = {
		"execSync(",	".execSync(",	  "').exec(",	 "\").exec(",
		".system(",	"system(",	  ".popen(",	 ".Popen(",
		".check_call(", ".check_output(", ".getoutput(", NULL,
	};
	const char *evaluated = find_call(statement, evaluators);
	const char *arguments = evaluated ? evaluated : find_call(statement, shells);
	struct slice rest = statement;
	struct slice name;

	scan->has_downloaded |= scan->is_short && origin_in_code(statement) == ORIGIN_DOWNLOADED;
	if (!arguments && slice_find(statement, "shell=True") &&
	    slice_skip_past(&rest, "subprocess.") && slice_skip_past(&rest, "("))
		arguments = rest.at;
	if (arguments) {
		const struct slice given = slice_between(arguments, slice_end(statement));
		const enum text_origin origin = origin_of_expression(scan, given);

		/* A response reaches a callback under a name that no assignment shows. */
		if (origin == ORIGIN_NONE && evaluated && scan->has_downloaded &&
		    name_at_start(given).size > 0 && !slice_find(given, "read("))
			return ORIGIN_DOWNLOADED;
		return origin;
	}
	rest = statement;
	(void)(slice_skip(&rest, "const ") || slice_skip(&rest, "let ") ||
	       slice_skip(&rest, "var "));
	name = name_at_start(rest);
	rest = slice_trim(slice_between(slice_end(name), slice_end(rest)));
	if (scan->is_short && slice_skip(&rest, "="))
		remember(scan, name, origin_of_expression(scan, rest));
	return ORIGIN_NONE;
}

static struct slice take_statement(struct slice *line, bool is_shell)
{
	const char *start = line->at;

	for (size_t i = 0; i < line->size; i++) {
		const bool is_list = is_shell && i + 1 < line->size && start[i] == start[i + 1] &&
				     (start[i] == '&' || start[i] == '|');

		if (start[i] == ';' || is_list) {
			*line = slice_between(start + i + 1 + is_list, slice_end(*line));
			return slice_trim((struct slice){ start, i });
		}
	}
	*line = slice_between(slice_end(*line), slice_end(*line));
	return slice_trim(slice_between(start, line->at));
}

struct evaluation find_evaluation(const char *script, bool is_shell)
{
	struct slice rest = slice_of(script);
	struct scan scan = { .is_short = rest.size <= SHORT_SCRIPT };

	for (size_t number = 1; rest.size > 0; number++) {
		struct slice line = slice_trim(slice_split(&rest, '\n'));

		if (slice_starts(line, "#") || slice_starts(line, "//") || slice_starts(line, "*"))
			continue;
		while (line.size > 0) {
			const struct slice statement = take_statement(&line, is_shell);
			const enum text_origin origin =
				is_shell ? scan_shell_statement(&scan, statement)
					 : scan_code_statement(&scan, statement);

			if (origin != ORIGIN_NONE)
				return (struct evaluation){ origin, number, statement };
		}
	}
	return (struct evaluation){ .origin = ORIGIN_NONE };
}
