/*
 * Finds the routes and the environment variables in the source of an Express, Flask, FastAPI or
 * Django application, without running it. A route is only a candidate. These functions fail only if
 * memory runs out.
 */
#pragma once

#include "base/strlist.h"
#include "workflow/probe/web/parse/tokens.h"

/* Each kind of item has this limit. */
#define SOURCE_MAX_ITEMS 2000

/* An application, a router, a blueprint or a list of URL patterns. */
struct source_router {
	size_t file;
	char *name;
	char *prefix; /* its own */
};

struct source_route {
	size_t router;
	const char *method; /* NULL if the source does not say */
	char *path;	    /* a template */
};

/* Where one router is attached to another. */
struct source_mount {
	size_t parent;
	char *prefix; /* NULL if it has none */
	bool replaces_prefix;
	char *child; /* a variable of the parent's file, or a module, perhaps with a variable last
		      */
	bool is_imported;
};

/* A zeroed struct has read nothing. */
struct source {
	struct strlist files;
	struct source_router *routers;
	size_t router_count;
	struct source_route *routes;
	size_t route_count;
	struct source_mount *mounts;
	size_t mount_count;
	struct strlist variables;
	bool is_cut; /* a limit left something out */
};

#define AUTO_SOURCE AUTO(source_release)

void source_release(struct source *source);
bool is_source_file(const char *path);
/* `path` is relative to the top of the project. */
int source_add_file(struct source *source, const char *path, struct slice text);

/* ---- source_paths.c ---- */

/* `path` is the route's template with all prefixes. */
typedef int source_visitor(void *context, const struct source_route *route, const char *path);

/* Visits each route once for each place where it is mounted. Returns what a visit fails with. */
int source_visit_routes(struct source *source, source_visitor *visit, void *context);

/* ---- source_variables.c ---- */

int source_add_variables(struct source *source, const struct tokens *tokens);
