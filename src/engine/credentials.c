#include "engine/credentials.h"

#include <string.h>

#include "base/secrets/userinfo.h"
#include "base/text/search.h"

/* The name of a setting ends at its "=", or in YAML and yarnrc at the first space. */
static int is_credential(const char *line)
{
	static const char *const anywhere[] = { "<password>", "<passphrase>",
						"authorization:", "private key-", NULL };
	static const char *const in_name[] = { "token",	     "_auth",	    "password",
					       "passphrase", "secret",	    "api_key",
					       "apikey",     "extraheader", NULL };
	const char *start = line + strspn(line, " \t#;");
	AUTO_FREE char *name = strndup(start, strcspn(start, "= \t\n"));
	const char *last;

	if (!name)
		return -1;
	/* In "//tokens.example/:always-auth", the host is not part of the setting's name. */
	last = strrchr(name, '/');
	return contains_any_nocase(line, anywhere) ||
	       (name[0] != '[' && name[0] != '<' &&
		contains_any_nocase(last ? last : name, in_name));
}

static int append_without_userinfo(struct buffer *kept, const char *line)
{
	for (struct slice login; find_url_userinfo(line, &login); line = slice_end(login) + 1)
		TRY(buffer_append(kept, line, (size_t)(login.at - line)));
	return buffer_append(kept, line, strlen(line));
}

int credentials_remove(const char *text, struct buffer *kept)
{
	while (*text) {
		const size_t length = strcspn(text, "\n");
		AUTO_FREE char *line = strndup(text, length + 1);
		int is_dropped;

		TRY(is_dropped = line ? is_credential(line) : -1);
		if (!is_dropped)
			TRY(append_without_userinfo(kept, line));
		text += strlen(line);
	}
	return 0;
}
