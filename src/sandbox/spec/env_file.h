/* Parses .env files. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/*
 * Appends the NAME=VALUE entries of a file in the usual .env form. Nothing in it is expanded. An
 * error names the line but never quotes a value, which may be a secret.
 */
int env_file_read(const char *path, struct strlist *env, struct vitro_error *err);
