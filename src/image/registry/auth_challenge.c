#include "image/registry/auth_challenge.h"

#include <string.h>

#include "base/buffer.h"

#define SPACE " \t\r\n"

void challenge_release(struct challenge *challenge)
{
	strlist_release(&challenge->parameters);
	challenge->scheme = AUTH_NONE;
}

static enum auth_scheme scheme_named(const char *word, size_t length)
{
	if (length == strlen("bearer") && strncasecmp(word, "bearer", length) == 0)
		return AUTH_BEARER;
	if (length == strlen("basic") && strncasecmp(word, "basic", length) == 0)
		return AUTH_BASIC;
	return AUTH_NONE;
}

/* Moves `text` past a word or a quoted string. */
static int read_value(const char **text, struct buffer *out)
{
	const char *at = *text + strspn(*text, SPACE);

	if (*at != '"') {
		*text = at + strcspn(at, SPACE ",");
		return buffer_append(out, at, (size_t)(*text - at));
	}
	for (at++; *at && *at != '"'; at++) {
		if (at[0] == '\\' && at[1])
			at++;
		TRY(buffer_append(out, at, 1));
	}
	*text = *at ? at + 1 : at;
	return 0;
}

/*
 * Commas separate both challenges and their parameters. A word with no = after it starts a
 * challenge.
 */
int challenge_read(const char *header, struct challenge *best)
{
	bool is_best = false;

	while (*(header += strspn(header, SPACE ","))) {
		AUTO_BUFFER struct buffer parameter = { 0 };
		const char *word = header;
		size_t length = strcspn(word, SPACE ",=");

		header += length + strspn(word + length, SPACE);
		if (*header != '=') {
			is_best = scheme_named(word, length) > best->scheme;
			if (is_best) {
				challenge_release(best);
				best->scheme = scheme_named(word, length);
			}
			continue;
		}
		header++;
		TRY(buffer_printf(&parameter, "%.*s=", (int)length, word));
		for (size_t i = 0; i < length; i++)
			if (word[i] >= 'A' && word[i] <= 'Z')
				parameter.data[i] += 'a' - 'A';
		TRY(read_value(&header, &parameter));
		if (is_best)
			TRY(strlist_add(&best->parameters, parameter.data));
	}
	return 0;
}
