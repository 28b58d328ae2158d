#include "net/allow_list.h"

#include <string.h>

static bool covers(const char *pattern, const char *host)
{
	const size_t suffix = strlen(pattern + 1);
	const size_t length = strlen(host);
	struct address address;

	if (pattern[0] != '*')
		return false;
	return suffix == 0 ||
	       (length > suffix && strcmp(host + length - suffix, pattern + 1) == 0 &&
		!address_parse(host, &address));
}

#define ANY_PORT (-1)

static bool has(const struct strlist *patterns, const char *host, int port, bool by_wildcard)
{
	for (size_t i = 0; i < patterns->count; i++) {
		struct endpoint rule;

		if (endpoint_parse(patterns->items[i], strlen(patterns->items[i]), true, &rule) &&
		    (port == ANY_PORT ||
		     (rule.port ? port == rule.port : port == 80 || port == 443)) &&
		    (strcmp(rule.host, host) == 0 || (by_wildcard && covers(rule.host, host))))
			return true;
	}
	return false;
}

static bool has_name(const struct allow_list *list, const char *host, int port)
{
	return list->is_outbound || has(&list->rules, host, port, true) ||
	       has(&list->mirrors, host, port, false);
}

bool allow_list_has_name(const struct allow_list *list, const struct endpoint *target)
{
	return has_name(list, target->host, target->port);
}

bool allow_list_has_host(const struct allow_list *list, const char *host)
{
	return has_name(list, host, ANY_PORT);
}

bool allow_list_has_address(const struct allow_list *list, const struct endpoint *target,
			    const struct address *address)
{
	const enum address_scope scope = address_scope(address);

	if (scope == SCOPE_PUBLIC || has(&list->rules, target->host, target->port, false) ||
	    has(&list->rules, address_format(address).text, target->port, false))
		return true;
	/* A mirror is often private, but never a metadata service. */
	return scope != SCOPE_LINK_LOCAL &&
	       has(&list->own_mirrors, target->host, target->port, false);
}

static bool names_loopback(const struct strlist *patterns)
{
	for (size_t i = 0; i < patterns->count; i++) {
		struct endpoint rule;

		if (endpoint_parse(patterns->items[i], strlen(patterns->items[i]), true, &rule) &&
		    host_is_localhost(rule.host))
			return true;
	}
	return false;
}

bool allow_list_names_loopback(const struct allow_list *list)
{
	return names_loopback(&list->rules) || names_loopback(&list->own_mirrors);
}
