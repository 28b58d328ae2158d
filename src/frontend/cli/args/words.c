#include "frontend/cli/args/words.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define SPACE " \t\n"

/* Returns where the word ends in `text`, or NULL if a quote stays open. */
static const char *copy_word(const char *text, char **out)
{
	char quote = 0;

	for (; *text && (quote || !strchr(SPACE, *text)); text++) {
		if (quote ? *text == quote : *text == '\'' || *text == '"') {
			quote = (char)(quote ? 0 : *text);
			continue;
		}
		if (*text == '\\' && text[1] &&
		    (!quote || (quote == '"' && strchr("\"\\$`", text[1]))))
			text++;
		*(*out)++ = *text;
	}
	*(*out)++ = '\0';
	return quote ? NULL : text;
}

int words_split(const char *text, char ***words, struct vitro_error *err)
{
	const size_t most = strlen(text) / 2 + 2;
	char **list = calloc(1, most * sizeof(*list) + strlen(text) + 1);
	char *out;

	if (!list)
		return error_no_memory(err);
	out = (char *)(list + most);
	for (size_t count = 0; text && *(text += strspn(text, SPACE)); text = copy_word(text, &out))
		list[count++] = out;
	if (!text) {
		free(list);
		return with_hint(error_set(err, VITRO_E_USAGE, "a quote is not closed"), err,
				 "write the arguments as for a shell");
	}
	*words = list;
	return 0;
}
