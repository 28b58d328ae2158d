/* Finds the URLs in scripts and in JSON. */
#include "base/text/ascii.h"
#include "workflow/probe/web/parse/form.h"
#include "workflow/probe/web/parse/route_template.h"
#include "workflow/probe/web/parse/tokens.h"
#include "json/members.h"

#define URL_CHARACTERS ALPHANUMERIC "-._~/?&=%:@+,"

static bool looks_like_path(struct slice text)
{
	return text.size > 1 && text.at[0] == '/' &&
	       is_one_of(text.at[1], UPPER_CASE LOWER_CASE "_.");
}

static bool looks_like_url(struct slice text)
{
	return slice_starts(text, "http://") || slice_starts(text, "https://");
}

/* Returns the method if the string at `at` is the URL of a call that sends a request, or NULL. */
static const char *find_method(const struct tokens *tokens, size_t at)
{
	const char *method = NULL;

	/* request.open("POST", url) */
	if (token_is(tokens, at - 1, ",") && token_is(tokens, at - 4, "open"))
		return http_method(token_text(tokens, at - 2));
	/* {method: "POST", url: url} and {url: url, type: "POST"} */
	if (token_is(tokens, at - 1, ":") && token_is(tokens, at - 2, "url")) {
		if (token_is(tokens, at - 6, "method type"))
			method = http_method(token_text(tokens, at - 4));
		if (token_is(tokens, at + 2, "method type"))
			method = http_method(token_text(tokens, at + 4));
		return method;
	}
	if (!token_is(tokens, at - 1, "("))
		return NULL;
	if (token_is(tokens, at - 2, "sendBeacon"))
		return "POST";
	if (!token_is(tokens, at - 2, "fetch Request ajax axios getJSON EventSource"))
		return looks_like_path(token_text(tokens, at))
			       ? http_method(token_text(tokens, at - 2))
			       : NULL;
	at = token_argument(tokens, at - 1, 1);
	method = http_method(token_text(tokens, token_keyword(tokens, at, "method")));
	if (!method)
		method = http_method(token_text(tokens, token_keyword(tokens, at, "type")));
	return method ? method : "GET";
}

/* Turns each ${...} into a parameter. Returns 0 if the text cannot be a URL, and otherwise 1. */
static int append_literal(struct buffer *template, struct slice text)
{
	while (text.size > 0 && template->size <= LINKS_MAX_LENGTH) {
		if (slice_skip(&text, "${") && slice_skip_past(&text, "}")) {
			TRY(buffer_printf(template, "{id}"));
			continue;
		}
		slice_skip(&text, "\\");
		if (text.size == 0 || !is_one_of(text.at[0], URL_CHARACTERS))
			return 0;
		TRY(buffer_append(template, text.at, 1));
		text = slice_between(text.at + 1, slice_end(text));
	}
	return text.size == 0;
}

/* Does the same for a sum, such as "/items/" + item.id + "/done", and moves to its end. */
static int append_sum(struct buffer *template, const struct tokens *tokens, size_t *end,
		      struct slice first)
{
	size_t at = *end;
	int is_url;

	TRY(is_url = append_literal(template, first));
	for (unsigned terms = 0; is_url && token_is(tokens, at + 1, "+") && terms < 8; terms++) {
		at += 2;
		if (token_kind(tokens, at) == TOKEN_STRING) {
			TRY(is_url = append_literal(template, token_text(tokens, at)));
			continue;
		}
		if (is_one_of(template->data[template->size - 1], "/="))
			TRY(buffer_printf(template, "{id}"));
		for (unsigned parts = 0; token_is(tokens, at + 1, ". ( [") && parts < 8; parts++)
			at = token_is(tokens, at + 1, ".") ? at + 2
							   : token_skip(tokens, at + 1) - 1;
	}
	*end = at;
	return is_url;
}

static int add_string(const struct tokens *tokens, size_t *at, struct links *links)
{
	const char *method = find_method(tokens, *at);
	struct slice text = token_text(tokens, *at);
	AUTO(link_release) struct link link = { .origin = ORIGIN_SCRIPT };
	AUTO_BUFFER struct buffer template = { 0 };
	int is_url;

	/* What comes first is most likely the address of this server. */
	if (slice_starts(text, "${"))
		slice_skip_past(&text, "}");
	if (text.size == 0 || (!method && !looks_like_path(text)))
		return 0;
	TRY(is_url = append_sum(&template, tokens, at, text));
	if (!is_url)
		return 0;
	link.method = method ? method : "GET";
	if (!(link.url = template_example(template.data)))
		return -1;
	buffer_resize(&template, strcspn(template.data, "?"));
	if (template.data[0] == '/' && strchr(template.data, '{'))
		link.route = take_pointer(&template.data);
	return links_add(links, &link);
}

int links_in_script(struct slice script, struct links *links)
{
	AUTO_TOKENS struct tokens tokens = { 0 };

	TRY(code_tokens_split(&tokens, script, LANGUAGE_JAVASCRIPT));
	links->is_cut |= tokens.is_cut;
	for (size_t at = 0; at < tokens.count; at++)
		if (token_kind(&tokens, at) == TOKEN_STRING)
			TRY(add_string(&tokens, &at, links));
	return 0;
}

static int add_json_string(const char *text, struct links *links)
{
	AUTO(link_release) struct link link = { .origin = ORIGIN_JSON, .method = "GET" };
	const char *space = strchr(text, ' ');

	/* An index of an API often has entries such as "POST /items/:id". */
	if (space && http_method(slice_between(text, space))) {
		link.method = http_method(slice_between(text, space));
		text = space + 1;
	}
	if ((!looks_like_path(slice_of(text)) && !looks_like_url(slice_of(text))) ||
	    text[strspn(text, URL_CHARACTERS "{}<>")])
		return 0;
	if (text[0] != '/' || strchr(text, '?') || !strpbrk(text, "{<:"))
		return links_add_url(links, ORIGIN_JSON, link.method, slice_of(text));
	if (!(link.route = template_from_pattern(slice_of(text))) ||
	    !(link.url = template_example(link.route)))
		return -1;
	return links_add(links, &link);
}

/* json_read() has bounded the depth. */
int links_in_json(const json_t *value, struct links *links)
{
	const char *key;
	json_t *item;

	if (json_c_string(value))
		return add_json_string(json_c_string(value), links);
	FOR_EACH (element, value)
		TRY(links_in_json(element, links));
	json_object_foreach ((json_t *)value, key, item) {
		TRY(add_json_string(key, links));
		TRY(links_in_json(item, links));
	}
	return 0;
}
