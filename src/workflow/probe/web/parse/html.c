/* Reads a page with libxml2's HTML parser. It builds no tree, and never fetches anything. */
#include <libxml/HTMLparser.h>
#include <strings.h>

#include "base/clock.h"
#include "base/dlopen.h"
#include "base/text/glob.h"
#include "base/text/set_text.h"
#include "base/text/utf8.h"
#include "workflow/probe/web/parse/form.h"

#if LIBXML_VERSION >= 21400
#define LIBRARY "libxml2.so.16"
#else
#define LIBRARY "libxml2.so.2"
#endif

#define FUNCTIONS(X)         \
	X(xmlInitParser)     \
	X(htmlNewParserCtxt) \
	X(htmlCtxtReadIO)    \
	X(htmlFreeParserCtxt)

/* libxml2 takes quadratic time for thousands of attributes or unclosed tags. */
#define MAX_CPU_SECONDS 5

struct html_parser {
	FUNCTIONS(DYNAMIC_POINTER)
};

struct page {
	struct slice unread;
	time_t cpu_deadline;
	struct links *links;
	bool has_failed;

	bool is_in_script;
	bool is_in_option;  /* one without a value, which its text stands for */
	struct buffer text; /* of either */

	struct links targets; /* where the open form can be sent; empty outside a form */
	struct form form;
	bool has_button;
	char *select; /* the name of a <select> that has no value yet */
};

int html_parser_new(struct html_parser **parser, struct vitro_error *err)
{
	AUTO_FREE struct html_parser *made = calloc(1, sizeof(*made));

	if (!made)
		return error_no_memory(err);
	TRY(dynamic_load(LIBRARY, FUNCTIONS(DYNAMIC_NAME), made, err));
	made->xmlInitParser();
	*parser = take_pointer(&made);
	return 0;
}

/* Returns NULL if there is no such attribute. `attributes` has names and values in turn. */
static const char *find(const char **attributes, const char *name)
{
	for (; attributes && attributes[0]; attributes += 2)
		if (strcmp(attributes[0], name) == 0)
			return attributes[1] ? attributes[1] : "";
	return NULL;
}

static const char *find_or(const char **attributes, const char *name, const char *otherwise)
{
	const char *value = find(attributes, name);

	return value && value[0] ? value : otherwise;
}

static int add_form(struct page *page, const struct link *target)
{
	AUTO(link_release) struct link link = { .origin = ORIGIN_FORM, .method = target->method };
	AUTO_BUFFER struct buffer url = { 0 }, names = { 0 };
	const bool has_query = is_get(target->method);

	TRY(buffer_printf(&names, "%s", ""));
	for (size_t i = 0; i < page->form.count; i++)
		TRY(buffer_printf(&names, "%s,", page->form.fields[i].name));
	TRY(buffer_printf(&url, "%.*s", (int)strcspn(target->url, has_query ? "?#" : "#"),
			  target->url));
	TRY(has_query ? form_append_query(&page->form, &url) : form_set_body(&page->form, &link));
	link.url = take_pointer(&url.data);
	link.fields = take_pointer(&names.data);
	return links_add(page->links, &link);
}

static int end_form(struct page *page)
{
	const bool is_whole =
		page->form.count < FORM_MAX_FIELDS && page->form.size <= LINKS_MAX_BODY;

	for (size_t i = 0; i < page->targets.count && is_whole; i++)
		TRY(add_form(page, &page->targets.items[i]));
	page->links->is_cut |= !is_whole || page->targets.is_cut;
	links_release(&page->targets);
	form_release(&page->form);
	free(take_pointer(&page->select));
	page->has_button = false;
	return 0;
}

static int add_target(struct page *page, const char *method, const char *action)
{
	const char *known = http_method(slice_of(method));

	return links_add(&page->targets,
			 &(struct link){ .method = known ? known : "GET", .url = (char *)action });
}

static int start_form(struct page *page, const char **attributes)
{
	TRY(end_form(page));
	page->form.is_multipart =
		strcasecmp(find_or(attributes, "enctype", ""), "multipart/form-data") == 0;
	/* htmx sends a form by itself. */
	if (find(attributes, "hx-post"))
		return add_target(page, "POST", find(attributes, "hx-post"));
	return add_target(page, find(attributes, "method"), find_or(attributes, "action", ""));
}

static int add_button(struct page *page, const char **attributes, const char *name)
{
	const bool is_first = !page->has_button;

	if (find(attributes, "formaction"))
		TRY(add_target(page,
			       find_or(attributes, "formmethod", page->targets.items[0].method),
			       find(attributes, "formaction")));
	page->has_button = true;
	return is_first && name
		       ? form_add(&page->form, name, find_or(attributes, "value", ""), false)
		       : 0;
}

static int add_field(struct page *page, const char *tag, const char **attributes)
{
	const char *type = find_or(attributes, "type", strcmp(tag, "button") ? "text" : "submit");
	const char *name = find_or(attributes, "name", NULL);
	const char *value;

	if (find(attributes, "disabled") || matches_any_nocase(type, "button reset"))
		return 0;
	if (matches_any_nocase(type, "submit image"))
		return add_button(page, attributes, name);
	if (!name || (strcasecmp(type, "radio") == 0 && form_has(&page->form, name)))
		return 0;
	if (strcmp(tag, "select") == 0)
		return set_text(&page->select, name, NULL);
	if (strcasecmp(type, "hidden") == 0)
		value = "";
	else if (matches_any_nocase(type, "checkbox radio"))
		value = "on";
	else
		value = find_or(attributes, "min", sample_value(name, type));
	page->form.has_password |= is_password_field(name, type);
	return form_add(&page->form, name, find_or(attributes, "value", value),
			strcasecmp(type, "file") == 0);
}

/* An empty value is a prompt, such as "Choose one". */
static int add_option(struct page *page, const char *value)
{
	AUTO_FREE char *name = NULL;

	if (!page->select || !value[strspn(value, " \t\r\n")])
		return 0;
	name = take_pointer(&page->select);
	return form_add(&page->form, name, value, false);
}

static int read_meta(struct page *page, const char **attributes)
{
	const char *content = find_or(attributes, "content", "");
	const char *url = strcasestr(content, "url=");

	if (matches_any_nocase(find_or(attributes, "name", ""), "csrf-token csrf_token _csrf"))
		return set_text(&page->links->csrf_token, content, NULL);
	if (!url || strcasecmp(find_or(attributes, "http-equiv", ""), "refresh") != 0)
		return 0;
	url += strlen("url=");
	url += strspn(url, "'\"");
	return links_add_url(page->links, ORIGIN_REDIRECT, "GET",
			     (struct slice){ url, strcspn(url, "'\"") });
}

static int read_attribute(struct page *page, const char *tag, const char *name, const char *value)
{
	struct slice verb = slice_of(name);

	if (matches_any_nocase(name, "href src poster data-href data-src data-url"))
		return links_add_url(page->links, ORIGIN_LINK, "GET", slice_of(value));
	if (slice_starts(verb, "on"))
		return links_in_script(slice_of(value), page->links);
	if (slice_skip(&verb, "hx-") && http_method(verb) &&
	    (strcmp(tag, "form") != 0 || !slice_is(verb, "post")))
		return links_add_url(page->links, ORIGIN_SCRIPT, http_method(verb),
				     slice_of(value));
	return 0;
}

static int start_tag(struct page *page, const char *tag, const char **attributes)
{
	if (strcmp(tag, "base") == 0)
		return page->links->base
			       ? 0
			       : set_text(&page->links->base, find(attributes, "href"), NULL);
	for (const char **at = attributes; at && at[0]; at += 2)
		if (at[1])
			TRY(read_attribute(page, tag, at[0], at[1]));
	page->is_in_script = strcmp(tag, "script") == 0;
	if (strcmp(tag, "meta") == 0)
		return read_meta(page, attributes);
	if (strcmp(tag, "form") == 0)
		return start_form(page, attributes);
	if (strcmp(tag, "option") == 0 && find(attributes, "value"))
		return add_option(page, find(attributes, "value"));
	page->is_in_option = strcmp(tag, "option") == 0;
	if (page->targets.count > 0 && matches_any_nocase(tag, "input textarea select button"))
		return add_field(page, tag, attributes);
	return 0;
}

static int end_tag(struct page *page, const char *tag)
{
	AUTO_BUFFER struct buffer text = page->text;
	const bool was_script = page->is_in_script, was_option = page->is_in_option;

	page->text = (struct buffer){ 0 };
	page->is_in_script = page->is_in_option = false;
	if (was_script)
		return links_in_script((struct slice){ buffer_text(&text), text.size },
				       page->links);
	if (was_option)
		return add_option(page, buffer_text(&text));
	return strcmp(tag, "form") == 0 ? end_form(page) : 0;
}

static void on_start(void *context, const xmlChar *tag, const xmlChar **attributes)
{
	struct page *page = context;

	page->is_in_option = false;
	buffer_release(&page->text);
	page->has_failed |= start_tag(page, (const char *)tag, (const char **)attributes) < 0;
}

static void on_end(void *context, const xmlChar *tag)
{
	struct page *page = context;

	page->has_failed |= end_tag(page, (const char *)tag) < 0;
}

static void on_text(void *context, const xmlChar *text, int size)
{
	struct page *page = context;

	if (page->is_in_script || page->is_in_option)
		page->has_failed |= buffer_append(&page->text, text, (size_t)size) < 0;
}

static time_t cpu_seconds(void)
{
	struct timespec used = { 0 };

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec;
}

static int on_read(void *context, char *bytes, int most)
{
	struct page *page = context;
	const size_t size = page->unread.size < (size_t)most ? page->unread.size : (size_t)most;

	if (size == 0 || page->has_failed || cpu_seconds() > page->cpu_deadline)
		return 0;
	/* Some versions take a NUL for the end. */
	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)(page->unread.at[i] ? page->unread.at[i] : ' ');
	page->unread = slice_between(page->unread.at + size, slice_end(page->unread));
	return (int)size;
}

int links_in_html(const struct html_parser *parser, struct slice html, struct links *links)
{
	const int options = HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | HTML_PARSE_NONET |
			    HTML_PARSE_IGNORE_ENC;
	struct page page = { .unread = html,
			     .cpu_deadline = cpu_seconds() + MAX_CPU_SECONDS,
			     .links = links };
	htmlParserCtxtPtr context = parser->htmlNewParserCtxt();

	if (!context)
		return -1;
	*context->sax = (htmlSAXHandler){ .startElement = on_start,
					  .endElement = on_end,
					  .characters = on_text,
					  .cdataBlock = on_text };
	context->userData = &page;
	/* Every byte is valid Latin-1, so no encoding error can end the page early. */
	parser->htmlCtxtReadIO(context, on_read, NULL, &page, NULL,
			       utf8_is_valid(html.at, html.size) ? "UTF-8" : "ISO-8859-1", options);
	parser->htmlFreeParserCtxt(context);
	page.has_failed |= end_form(&page) < 0;
	links->is_cut |= page.unread.size > 0;
	links_release(&page.targets);
	form_release(&page.form);
	free(page.select);
	buffer_release(&page.text);
	return page.has_failed ? -1 : 0;
}
