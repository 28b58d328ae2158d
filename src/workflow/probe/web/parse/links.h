/*
 * The requests that a web application's responses suggest. The functions that find them are pure,
 * and fail only if memory runs out.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text/slice.h"

#define LINKS_MAX_COUNT 1000
#define LINKS_MAX_LENGTH 2048
#define LINKS_MAX_BODY (64U << 10)

#define TYPE_JSON "application/json"
#define TYPE_FORM "application/x-www-form-urlencoded"

/* How a request or a route was found. */
enum origin {
	ORIGIN_FRAMEWORK,
	ORIGIN_SOURCE,
	ORIGIN_OPENAPI,
	ORIGIN_FORM,
	ORIGIN_SCRIPT,
	ORIGIN_JSON,
	ORIGIN_LINK,
	ORIGIN_REDIRECT,
	ORIGIN_ALLOW,
	ORIGIN_COMMON,
	ORIGIN_USER,
	ORIGIN_CHECK, /* a request that tests the server, and stands for no route */
};

struct link {
	enum origin origin;
	const char *method; /* from http_method() */
	char *url;
	char *route;	  /* the template that `url` is an example of, or NULL */
	char *fields;	  /* a form's field names, which tell it from others, or NULL */
	char *body;	  /* may be NULL */
	const char *type; /* of the body; static */
	bool has_password;
};

/* A zeroed list is empty. */
struct links {
	struct link *items;
	size_t count;
	json_t *known;	  /* the set of the items */
	char *base;	  /* what a page's links are relative to, or NULL */
	char *csrf_token; /* from a <meta> tag, or NULL */
	bool is_cut;	  /* a limit left something out */
};

#define AUTO_LINKS AUTO(links_release)

void link_release(struct link *link);
int link_copy(struct link *copy, const struct link *link);
void links_release(struct links *links);
/* Adds a copy, unless the list has it already or it exceeds a limit. */
int links_add(struct links *links, const struct link *link);
int links_add_url(struct links *links, enum origin origin, const char *method, struct slice url);

/* Returns the static upper-case name of a method that vitro sends, or NULL. */
const char *http_method(struct slice name);
bool is_get(const char *method);

/* ---- html.c ---- */

struct html_parser;

/* Fails if libxml2 cannot be loaded. */
int html_parser_new(struct html_parser **parser, struct vitro_error *err);
/* Adds a page's links, its filled-in forms and the URLs in its scripts. */
int links_in_html(const struct html_parser *parser, struct slice html, struct links *links);

/* ---- script_links.c ---- */

/* Adds the strings of a script that look like paths, with the method that it uses for them. */
int links_in_script(struct slice script, struct links *links);
/* Adds the strings that look like paths or URLs. */
int links_in_json(const json_t *value, struct links *links);

/* ---- openapi.c ---- */

/*
 * Adds the operations of an OpenAPI or Swagger document, below its base path, with sample
 * parameters and bodies. Returns 1 if it is such a document, and 0 if not.
 */
int links_in_openapi(const json_t *document, struct links *links);
