/* Decodes the escape sequences that programs use in strings, URLs and markup. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum escaping {
	ESCAPING_BACKSLASH, /* JSON, C, Python, JavaScript and shells: \n, \", \x1b, \303, \u00e9 */
	ESCAPING_NESTED,    /* such a string inside another: \\n, \\\" */
	ESCAPING_PERCENT,   /* URLs: %2F */
	ESCAPING_ENTITY,    /* HTML and XML: &amp;, &#39; */
	ESCAPING_QUOTE,	    /* a quote between quotes, in shells, SQL, YAML and CSV: '\'', "" */
	ESCAPING_COUNT,
};

struct unescaped {
	size_t taken; /* the length of the escape, or 0 if there is none */
	bool is_cut;  /* more input could change the answer */
	size_t size;
	char bytes[4];
};

static inline bool may_start_escape(char byte)
{
	return byte == '\\' || byte == '%' || byte == '&' || byte == '\'' || byte == '"';
}

/* Decodes the escape at the start of `text`. A code point is returned as UTF-8. */
struct unescaped unescape(enum escaping escaping, const char *text, size_t size);
