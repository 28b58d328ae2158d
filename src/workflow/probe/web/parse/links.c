#include "workflow/probe/web/parse/links.h"

#include <strings.h>

#include "base/buffer.h"

void link_release(struct link *link)
{
	free(link->url);
	free(link->route);
	free(link->fields);
	free(link->body);
	*link = (struct link){ 0 };
}

static bool copy_text(char **text)
{
	return !*text || (*text = strdup(*text));
}

int link_copy(struct link *copy, const struct link *link)
{
	char **const texts[] = { &copy->url, &copy->route, &copy->fields, &copy->body };
	bool is_whole = true;

	*copy = *link;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		is_whole &= copy_text(texts[i]);
	if (is_whole)
		return 0;
	link_release(copy);
	return -1;
}

void links_release(struct links *links)
{
	for (size_t i = 0; i < links->count; i++)
		link_release(&links->items[i]);
	free(links->items);
	json_decref(links->known);
	free(links->base);
	free(links->csrf_token);
	*links = (struct links){ 0 };
}

int links_add(struct links *links, const struct link *link)
{
	AUTO_FREE char *key =
		format_text("%s %s %s", link->method, link->url, link->fields ? link->fields : "");
	struct link *item;

	if (!key || (!links->known && !(links->known = json_object())))
		return -1;
	if (json_object_get(links->known, key))
		return 0;
	if (links->count == LINKS_MAX_COUNT || strlen(link->url) > LINKS_MAX_LENGTH ||
	    (link->body && strlen(link->body) > LINKS_MAX_BODY)) {
		links->is_cut = true;
		return 0;
	}
	if (json_object_set_new_nocheck(links->known, key, json_true()) < 0 ||
	    !(item = ARRAY_ADD(links->items, links->count)))
		return -1;
	return link_copy(item, link);
}

int links_add_url(struct links *links, enum origin origin, const char *method, struct slice url)
{
	AUTO_FREE char *text = NULL;

	slice_skip_any(&url, " \t\r\n\f");
	url = slice_trim(url);
	/* An image in a data: URL is long, and leads nowhere. */
	if (url.size == 0 || slice_starts(url, "data:") || slice_starts(url, "#"))
		return 0;
	if (!(text = strndup(url.at, url.size)))
		return -1;
	return links_add(links, &(struct link){ .origin = origin, .method = method, .url = text });
}

const char *http_method(struct slice name)
{
	static const char *const methods[] = { "GET", "POST", "PUT", "PATCH", "DELETE" };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (name.size == strlen(methods[i]) &&
		    strncasecmp(name.at, methods[i], name.size) == 0)
			return methods[i];
	return NULL;
}

bool is_get(const char *method)
{
	return strcmp(method, "GET") == 0;
}
