#include "base/secrets/userinfo.h"

#include "base/text/ascii.h"

#define AUTHORITY_ENDS "/\"" WHITE_SPACE

bool find_url_userinfo(const char *text, struct slice *userinfo)
{
	while ((text = strstr(text, "://"))) {
		const char *start = text += strlen("://");
		const char *at = start + strcspn(start, "@" AUTHORITY_ENDS);

		if (*at != '@')
			continue;
		/* A password may hold an unescaped @. No host name holds a quote or a tag. */
		at = memrchr(at, '@', strcspn(at, "'<" AUTHORITY_ENDS));
		*userinfo = slice_between(start, at);
		return true;
	}
	return false;
}
