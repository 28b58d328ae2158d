#pragma once

#include "protocol/messages.h"

/*
 * As execvpe(), but never falls back on a shell. If it returns 0, `ending` says whether the program
 * is missing or cannot be executed, and why.
 */
int program_exec(const struct strlist *argv, const struct strlist *env, struct ending *ending,
		 struct vitro_error *err);
