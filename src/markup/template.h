/*
 * Fills in a template from data/ with the members of a JSON value. Only the template's own text is
 * markup: there is no tag that writes a value without escaping it.
 *
 *	{{PATH}}               a string or an integer, as page_text() writes it
 *	{{PATH|FILTER}}        a value, as that filter writes it
 *	{{#PATH}}...{{/PATH}}  once for each item of an array, or once for any other value
 *	{{?PATH}}...{{/PATH}}  once, if there is a value
 *	{{^PATH}}...{{/PATH}}  once, if there is none
 *	{{=NAME}}...{{/NAME}}  defines a part, which {{>NAME}} writes
 *	{{!...}}               a comment
 *
 * A PATH is as for member(). It is looked up in the item of each enclosing {{#PATH}}, from the
 * innermost outwards, and "." is the item itself. null, false, 0, "" and [] count as no value.
 *
 * Line breaks, and the tabs that indent lines, only lay the template out. \n writes a line break.
 */
#pragma once

#include <jansson.h>

#include "markup/page.h"

struct template_filter {
	const char *name;
	void (*write)(struct page *page, const json_t *value); /* `value` may be NULL */
};

/*
 * Takes ownership of `values`, which is NULL if memory ran out. `filters` ends with an unnamed
 * entry. The filter "lines", which uses page_lines(), always exists.
 */
void template_render(struct page *page, const char *template, const struct template_filter *filters,
		     json_t *values);
