/*
 * Splits JavaScript or Python into names, strings and punctuation, in linear time. Any text is
 * accepted. Every function that takes an index accepts one that is out of range.
 */
#pragma once

#include "base/cleanup.h"
#include "base/text/slice.h"

enum language { LANGUAGE_JAVASCRIPT, LANGUAGE_PYTHON };
enum token_kind { TOKEN_NONE, TOKEN_NAME, TOKEN_STRING, TOKEN_MARK };

struct token {
	uint32_t start;
	uint32_t size;	  /* a string is without its quotes */
	uint32_t partner; /* of a bracket: the index of the other one, or else its own */
	uint8_t kind;
	bool starts_line;
	bool is_unindented;
};

struct tokens {
	const char *text; /* borrowed */
	struct token *items;
	size_t count;
	bool is_cut; /* there were too many */
};

#define AUTO_TOKENS AUTO(code_tokens_release)

int code_tokens_split(struct tokens *tokens, struct slice text, enum language language);
void code_tokens_release(struct tokens *tokens);

enum token_kind token_kind(const struct tokens *tokens, size_t at);
struct slice token_text(const struct tokens *tokens, size_t at);
/* Returns whether it is one of the names or marks that `words` has, with spaces between them. */
bool token_is(const struct tokens *tokens, size_t at, const char *words);
/* Returns the index after the token, or after the closing bracket if it is an opening one. */
size_t token_skip(const struct tokens *tokens, size_t at);

#define NO_TOKEN (SIZE_MAX / 2)

/*
 * These take the index of an opening bracket, and return where an argument starts, or NO_TOKEN.
 * They look at a bounded number of tokens.
 */
size_t token_argument(const struct tokens *tokens, size_t open, size_t number);
/* For `name=value` or `name: value`, it returns the value. */
size_t token_keyword(const struct tokens *tokens, size_t open, const char *name);
