/*
 * Overwrites secrets in a response, without changing its length. A value, or its base64, becomes
 * the placeholder in the same form. Any other form that base/secrets/mask.h finds becomes
 * asterisks.
 */
#pragma once

#include "base/secrets/mask.h"

/* A zeroed scrubber has no secrets. */
struct scrubber {
	struct strlist values;
	struct strlist forms;
	struct strlist replacements; /* one for each of `forms`, or "" */
	struct strlist logins;	     /* pairs of a text and its replacement */
	struct mask mask;
	bool is_word_byte[256]; /* the bytes that can be part of a secret in some form */
	size_t shortest;
	size_t longest;
};

int scrubber_add(struct scrubber *scrubber, const char *value, const char *placeholder);
/*
 * Adds the base64 of a login that has a value in it, so that an echo is the very text that the
 * workload sent. Only the whole is matched: the workload chose the rest of the login, and could
 * guess a part that has just one byte of the value.
 */
int scrubber_add_login(struct scrubber *scrubber, const char *login, const char *replacement);
void scrubber_release(struct scrubber *scrubber);

/*
 * Scrubs the unsent part of a stream in place, and returns how many bytes may be sent. The rest
 * must be passed again, followed by what comes next. With `is_last`, all may be sent.
 *
 * What is held back is the last word, whether or not it starts like a secret. Otherwise a workload
 * that can have its own text echoed would learn the value, byte by byte, from what arrives late.
 */
ssize_t scrub(struct scrubber *scrubber, char *bytes, size_t size, bool is_last);
