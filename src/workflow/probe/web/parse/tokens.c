#include "workflow/probe/web/parse/tokens.h"

#include "base/buffer.h"
#include "base/text/ascii.h"

#define MAX_TOKENS 2000000
#define MAX_NESTING 256
#define MAX_ARGUMENT_TOKENS 200
#define MAX_REGEX_LENGTH 500

struct lexer {
	struct tokens *tokens;
	enum language language;
	const char *at;
	const char *end;
	uint32_t open[MAX_NESTING];
	size_t depth;
	bool starts_line;
};

static bool is_in_name(char letter)
{
	return is_one_of(letter, ALPHANUMERIC "_$") || (unsigned char)letter >= 0x80;
}

static struct slice rest(const struct lexer *lexer)
{
	return slice_between(lexer->at, lexer->end);
}

static int add_token(struct lexer *lexer, enum token_kind kind, const char *start, const char *end)
{
	struct tokens *tokens = lexer->tokens;
	struct token *token = ARRAY_ADD(tokens->items, tokens->count);

	if (!token)
		return -1;
	*token = (struct token){
		.start = (uint32_t)(start - tokens->text),
		.size = (uint32_t)(end - start),
		.partner = (uint32_t)(tokens->count - 1),
		.kind = (uint8_t)kind,
		.starts_line = lexer->starts_line,
		.is_unindented = start == tokens->text || start[-1] == '\n',
	};
	lexer->starts_line = false;
	return 0;
}

/* A string of one line that is not closed ends with the line, so that a stray quote costs little.
 */
static int add_string(struct lexer *lexer)
{
	const char triple[] = { *lexer->at, *lexer->at, *lexer->at, '\0' };
	const bool is_triple =
		lexer->language == LANGUAGE_PYTHON && slice_starts(rest(lexer), triple);
	const char *quote = is_triple ? triple : triple + 2;
	const char *start = lexer->at += strlen(quote);
	const char *end;

	while (lexer->at < lexer->end && !slice_starts(rest(lexer), quote) &&
	       (*lexer->at != '\n' || is_triple || *quote == '`'))
		lexer->at += 1 + (*lexer->at == '\\' && lexer->at + 1 < lexer->end);
	end = lexer->at;
	if (slice_starts(rest(lexer), quote))
		lexer->at += strlen(quote);
	return add_token(lexer, TOKEN_STRING, start, end);
}

static bool skip_comment(struct lexer *lexer)
{
	const bool is_python = lexer->language == LANGUAGE_PYTHON;
	struct slice text = rest(lexer);

	if (slice_starts(text, is_python ? "#" : "//"))
		lexer->at = slice_end(slice_before(text, "\n"));
	else if (!is_python && slice_skip(&text, "/*"))
		lexer->at = slice_skip_past(&text, "*/") ? text.at : lexer->end;
	else
		return false;
	return true;
}

/* A slash after an operand divides. Elsewhere it starts an expression that may hold quotes. */
static bool skip_regex(struct lexer *lexer)
{
	const struct tokens *tokens = lexer->tokens;
	bool is_in_class = false;

	if (lexer->language != LANGUAGE_JAVASCRIPT || *lexer->at != '/' ||
	    !token_is(tokens, tokens->count - 1, "( , = : [ ! & | ? ; { > return"))
		return false;
	for (const char *at = lexer->at + 1;
	     at < lexer->end && *at != '\n' && at - lexer->at < MAX_REGEX_LENGTH; at++) {
		if (*at == '/' && !is_in_class) {
			lexer->at = at + 1;
			return true;
		}
		is_in_class = *at == '[' || (is_in_class && *at != ']');
		at += *at == '\\' && at + 1 < lexer->end;
	}
	return false;
}

static int add_name(struct lexer *lexer)
{
	const char *start = lexer->at;

	while (lexer->at < lexer->end && is_in_name(*lexer->at))
		lexer->at++;
	/* The r of r"text" belongs to the string. */
	if (lexer->language == LANGUAGE_PYTHON && lexer->at < lexer->end &&
	    is_one_of(*lexer->at, "'\"") && lexer->at - start == 1)
		return 0;
	return add_token(lexer, TOKEN_NAME, start, lexer->at);
}

static int add_mark(struct lexer *lexer)
{
	struct tokens *tokens = lexer->tokens;
	const uint32_t index = (uint32_t)tokens->count;
	const char mark = *lexer->at++;

	TRY(add_token(lexer, TOKEN_MARK, lexer->at - 1, lexer->at));
	if (is_one_of(mark, "([{")) {
		if (lexer->depth < MAX_NESTING)
			lexer->open[lexer->depth] = index;
		lexer->depth++;
	} else if (is_one_of(mark, ")]}") && lexer->depth > 0 && --lexer->depth < MAX_NESTING) {
		tokens->items[index].partner = lexer->open[lexer->depth];
		tokens->items[lexer->open[lexer->depth]].partner = index;
	}
	return 0;
}

int code_tokens_split(struct tokens *tokens, struct slice text, enum language language)
{
	struct lexer lexer = { .tokens = tokens,
			       .language = language,
			       .at = text.at,
			       .end = slice_end(text),
			       .starts_line = true };

	*tokens = (struct tokens){ .text = text.at };
	if (slice_skip(&text, "\xef\xbb\xbf"))
		tokens->text = lexer.at = text.at;
	while (lexer.at < lexer.end && tokens->count < MAX_TOKENS) {
		if ((unsigned char)*lexer.at <= ' ')
			lexer.starts_line |= *lexer.at++ == '\n';
		else if (is_one_of(*lexer.at, language == LANGUAGE_PYTHON ? "'\"" : "'\"`"))
			TRY(add_string(&lexer));
		else if (is_in_name(*lexer.at))
			TRY(add_name(&lexer));
		else if (!skip_comment(&lexer) && !skip_regex(&lexer))
			TRY(add_mark(&lexer));
	}
	tokens->is_cut = lexer.at < lexer.end;
	return 0;
}

void code_tokens_release(struct tokens *tokens)
{
	free(tokens->items);
	*tokens = (struct tokens){ 0 };
}

enum token_kind token_kind(const struct tokens *tokens, size_t at)
{
	return at < tokens->count ? (enum token_kind)tokens->items[at].kind : TOKEN_NONE;
}

struct slice token_text(const struct tokens *tokens, size_t at)
{
	if (at >= tokens->count)
		return slice_of("");
	return (struct slice){ tokens->text + tokens->items[at].start, tokens->items[at].size };
}

bool token_is(const struct tokens *tokens, size_t at, const char *words)
{
	const struct slice text = token_text(tokens, at);

	if (token_kind(tokens, at) != TOKEN_NAME && token_kind(tokens, at) != TOKEN_MARK)
		return false;
	for (struct slice list = slice_of(words); list.size > 0;) {
		const struct slice word = slice_split(&list, ' ');

		if (word.size == text.size && memcmp(word.at, text.at, text.size) == 0)
			return true;
	}
	return false;
}

size_t token_skip(const struct tokens *tokens, size_t at)
{
	return (at < tokens->count && tokens->items[at].partner > at ? tokens->items[at].partner
								     : at) +
	       1;
}

size_t token_argument(const struct tokens *tokens, size_t open, size_t number)
{
	const size_t close = token_skip(tokens, open) - 1;
	size_t at = open + 1;

	for (size_t steps = 0; at < close && number > 0; at = token_skip(tokens, at)) {
		if (++steps > MAX_ARGUMENT_TOKENS)
			return NO_TOKEN;
		number -= token_is(tokens, at, ",");
	}
	return at < close ? at : NO_TOKEN;
}

size_t token_keyword(const struct tokens *tokens, size_t open, const char *name)
{
	const size_t close = token_skip(tokens, open) - 1;

	for (size_t at = open + 1, steps = 0; at < close && steps < MAX_ARGUMENT_TOKENS;
	     at = token_skip(tokens, at), steps++)
		if (slice_is(token_text(tokens, at), name) && token_is(tokens, at + 1, "= :"))
			return at + 2;
	return NO_TOKEN;
}
