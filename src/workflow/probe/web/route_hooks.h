/*
 * Scripts that Node and Python load before the application. They make a framework list its routes,
 * and name the one that took each request. What they say is as untrusted as the application.
 */
#pragma once

#include "workflow/probe/session.h"

/* Has the percent-encoded templates that took the request, with commas between them. */
#define ROUTE_HEADER "X-Vitro-Route"
/* Answers {framework, routes: [{path, methods, examples}], links, gaps: [{what, why}]}. */
#define ROUTE_TABLE_PATH "/.vitro-routes"

/* Adds the variables that load the scripts, or none if they would replace the application's own. */
int route_hooks_variables(const struct probe_session *session, struct strlist *env,
			  struct vitro_error *err);
/* Both make the present files the baseline of `files`. */
int route_hooks_install(const struct vitro_sandbox *sandbox, struct change_set *files,
			struct vitro_error *err);
int route_hooks_remove(const struct vitro_sandbox *sandbox, struct change_set *files,
		       struct vitro_error *err);
