/*
 * Extracts links from a web application's responses. These are pure functions, linear in the size
 * of the text.
 */
#pragma once

#include "base/strlist.h"

#define LINKS_MAX_COUNT 1000
#define LINKS_MAX_LENGTH 2048

/* Adds the href and src of each tag, with entities decoded. Scripts and comments are skipped. */
int links_in_html(const char *html, struct strlist *links);
/*
 * Adds the GET routes of an OpenAPI or Swagger document in JSON, below its base path. A parameter
 * becomes its example, its default or 1. Returns 1 if it is such a document, and 0 if not.
 */
int links_in_openapi(const char *bytes, size_t size, struct strlist *links);
