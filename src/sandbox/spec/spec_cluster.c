/* The spec's setters for where in a cluster its pods run. */
#include <string.h>

#include "base/text/ascii.h"
#include "sandbox/spec/spec.h"

#define LABEL ALPHANUMERIC "-_."
#define MAX_NAME_LENGTH 63
#define MAX_SELECTORS 64

int vitro_spec_set_kube_context(struct vitro_spec *spec, const char *context,
				struct vitro_error *err)
{
	if (!context[0])
		return with_hint(error_set(err, VITRO_E_USAGE, "no context is given"), err,
				 "`kubectl config get-contexts` lists them");
	engine_sessions_reset(spec->fetch.sessions);
	return set_text(&spec->config.cluster.context, context, err);
}

int vitro_spec_set_kube_namespace(struct vitro_spec *spec, const char *name,
				  struct vitro_error *err)
{
	const size_t length = strspn(name, LOWER_CASE DIGITS "-");

	if (length == 0 || length > MAX_NAME_LENGTH || name[length] || name[0] == '-')
		return with_hint(
			error_set(err, VITRO_E_USAGE, "'%s' is not a namespace's name", name), err,
			"use up to %d lower-case letters, digits and '-'", MAX_NAME_LENGTH);
	engine_sessions_reset(spec->fetch.sessions);
	return set_text(&spec->config.cluster.namespace, name, err);
}

int vitro_spec_add_node_selector(struct vitro_spec *spec, const char *selector,
				 struct vitro_error *err)
{
	struct strlist *pairs = &spec->config.cluster.node_selectors;
	AUTO_STRLIST struct strlist added = { 0 };

	for (const char *at = selector;; at++) {
		const size_t key = strspn(at, LABEL "/");
		const size_t length = at[key] == '=' ? key + 1 + strspn(at + key + 1, LABEL) : 0;

		if (key == 0 || length == 0 || (at[length] && at[length] != ','))
			return with_hint(error_set(err, VITRO_E_USAGE,
						   "'%s' is not a node selector", selector),
					 err,
					 "write it as LABEL=VALUE, with commas between several");
		if (pairs->count + added.count == MAX_SELECTORS)
			return error_set(err, VITRO_E_TOO_LARGE, "more than %d node selectors",
					 MAX_SELECTORS);
		if (strlist_take(&added, strndup(at, length)) < 0)
			return error_no_memory(err);
		at += length;
		if (!*at)
			return strlist_extend(pairs, &added) < 0 ? error_no_memory(err) : 0;
	}
}

void vitro_spec_set_accept_open_network(struct vitro_spec *spec, bool accept)
{
	spec->config.cluster.accepts_open_network = accept;
}
