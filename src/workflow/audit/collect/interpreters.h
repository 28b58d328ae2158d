/* Knows which interpreter runs a script or a code block. */
#pragma once

#include "base/strlist.h"

struct interpreter {
	const char *program;
	const char *code_option;
	const char *files;
	const char *languages;
};

/* Each returns NULL if there is none. */
const struct interpreter *interpreter_for_file(const char *file);
const struct interpreter *interpreter_for_language(const char *language);
/*
 * Appends the interpreter and the options that follow "#!". The interpreter loses its directory,
 * which is often its author's own.
 */
int shebang_words(const char *line, struct strlist *words);
