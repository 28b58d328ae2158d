/* What one file of an agent skill holds besides its visible prose. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "base/text/slice.h"

enum skill_item_kind {
	ITEM_HOOK,	   /* a command; the label is its event */
	ITEM_OTHER_HOOK,   /* a prompt, a URL, or hooks that cannot be parsed */
	ITEM_LOAD_COMMAND, /* !`command`, which an agent runs when it loads the skill */
	ITEM_EXAMPLE,	   /* the label is the code block's language, or "" */
	ITEM_COMMENT,	   /* the label of this and of the next two says what hides the text */
	ITEM_HIDDEN_ELEMENT,
	ITEM_INVISIBLE,
};

struct skill_item {
	enum skill_item_kind kind;
	size_t line;
	char *label;
	char *text;
};

/* Must be zero-initialized. */
struct skill_document {
	char *file; /* relative to the target */
	struct skill_item *items;
	size_t count;
	struct buffer
		prose; /* of Markdown: the front matter, the text and the links, without code */
};

#define AUTO_SKILL_DOCUMENT AUTO(skill_document_release)

void skill_document_release(struct skill_document *document);
int skill_document_add(struct skill_document *document, enum skill_item_kind kind, size_t line,
		       struct slice label, struct slice text);

/*
 * Each of these adds the items of a text whose lines end with LF. Those without an `err` fail only
 * if memory runs out.
 */
int read_markdown(struct skill_document *document, const char *text, struct vitro_error *err);
/* `yaml` starts on line `first_line` of the file. It may also be JSON. */
int read_hooks(struct skill_document *document, struct slice yaml, size_t first_line,
	       struct vitro_error *err);
/* Code has its own uses for zero-width and control characters, so they count only in prose. */
int find_invisible_text(struct skill_document *document, const char *text, size_t first_line,
			bool is_prose);

/* How a Markdown renderer treats a byte. */
enum byte_role { ROLE_MARKUP, ROLE_TEXT, ROLE_CODE, ROLE_HTML };

/* `roles` has an enum byte_role for each byte of `text`. */
int find_hidden_markup(struct skill_document *document, const char *text, const char *roles);
/*
 * Whether a comment may be addressed to an agent, rather than to a linter or a maintainer. Those of
 * a template say how to fill it in, so their length means nothing.
 */
bool is_notable_comment(const char *text, bool is_in_template);
