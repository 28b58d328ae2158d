/* Evaluates the rules about refused connections and failures that they cause. */
#include <string.h>

#include "base/text/format.h"
#include "base/text/glob.h"
#include "base/text/search.h"
#include "data/audit/network_errors.list.h"
#include "fs/path.h"
#include "net/endpoint.h"
#include "workflow/audit/rules/evaluate.h"

#define MAX_HOSTS_ADVISED 8

static const char *const network_errors[] = { DATA_NETWORK_ERRORS, NULL };

/* A connection or a look-up that the sandbox's network does not let through. */
struct refusal {
	const char *host; /* a name or an address */
	json_int_t port;
	json_int_t command;
	const char *protocol; /* NULL for a look-up */
};

struct refusals {
	struct refusal *items;
	size_t count;
};

#define AUTO_REFUSALS AUTO(refusals_release)

static void refusals_release(struct refusals *refusals)
{
	free(refusals->items);
}

static int add_refusal(struct refusals *refusals, const json_t *row, struct refusal refusal)
{
	const json_t *command = json_object_get(row, "command");
	struct refusal *added;

	if (is_true_at(row, "allowed"))
		return 0;
	refusal.command = json_is_integer(command) ? json_integer_value(command) : NO_COMMAND;
	added = ARRAY_ADD(refusals->items, refusals->count);
	if (added)
		*added = refusal;
	return added ? 0 : -1;
}

static int find_refusals(const struct audit_observations *observed, struct refusals *refusals)
{
	size_t lookups;

	FOR_EACH (row, member(observed->lists, "lookups"))
		TRY(add_refusal(refusals, row, (struct refusal){ .host = text_at(row, "name") }));
	lookups = refusals->count;
	FOR_EACH (row, member(observed->lists, "connections")) {
		const char *host = text_at(row, "host");
		const char *protocol = text_at(row, "protocol");
		const struct refusal refusal = { .host = *host ? host : text_at(row, "address"),
						 .port = integer_at(row, "port"),
						 .protocol = strcmp(protocol, "dns") == 0
								     ? NULL
								     : protocol };

		/* A connection to a name server is skipped if the look-up itself is reported. */
		if (strcmp(protocol, "unix") != 0 && (refusal.port != DNS_PORT || lookups == 0))
			TRY(add_refusal(refusals, row, refusal));
	}
	return 0;
}

static bool descends_from(const struct audit_observations *observed, json_int_t index,
			  json_int_t ancestor)
{
	while (index > ancestor && command_at(observed, index))
		index = command_at(observed, index)->by.command;
	return index == ancestor;
}

static bool printed_network_error(const struct vitro_result *result, size_t last_lines)
{
	return contains_any_nocase(output_tail(result, VITRO_STDERR, last_lines), network_errors) ||
	       contains_any_nocase(output_tail(result, VITRO_STDOUT, last_lines), network_errors);
}

static bool is_manager_at(const struct audit_observations *observed, json_int_t index)
{
	const struct seen_command *command = command_at(observed, index);

	return command && command_serves_manager(observed, command);
}

/* npm was told to stay offline, so it has tried nothing that could be refused. */
static bool lacked_cached_package(const struct audit_observations *observed,
				  const struct audit_phase *phase)
{
	return observed->sandbox->config.settings.network == NETWORK_NONE &&
	       vitro_result_exit_code(phase->result) > 0 &&
	       strstr(vitro_result_output(phase->result, VITRO_STDERR, NULL), "ENOTCACHED");
}

/*
 * A refusal does not count if the command recovered from it and then failed for another reason. A
 * timeout counts only if the command was still trying.
 */
static bool refusals_explain_failure(const struct audit_observations *observed,
				     const struct audit_phase *phase,
				     const struct refusals *refusals)
{
	const json_int_t last = (json_int_t)(phase->first_command + phase->command_count) - 1;
	const bool has_timed_out = vitro_result_outcome(phase->result) == VITRO_TIMEOUT;
	bool was_in_last = false, was_last = false, was_manager = false, was_repeated = false;

	if (phase->may_fail || (vitro_result_exit_code(phase->result) <= 0 && !has_timed_out))
		return false;
	for (size_t i = 0; i < refusals->count; i++) {
		const json_int_t command = refusals->items[i].command;

		was_in_last |= command == NO_COMMAND || descends_from(observed, last, command);
		was_last |= command == NO_COMMAND || command == last;
		was_manager |= is_manager_at(observed, command);
		was_repeated |= command != refusals->items[0].command;
	}
	if (has_timed_out)
		return (was_manager && is_manager_at(observed, last)) ||
		       ((was_last || was_repeated) && printed_network_error(phase->result, 3));
	return lacked_cached_package(observed, phase) ||
	       (refusals->count > 0 && printed_network_error(phase->result, 1)) ||
	       (was_in_last && printed_network_error(phase->result, SIZE_MAX)) ||
	       (was_last && vitro_result_output_bytes(phase->result, VITRO_STDERR) == 0);
}

bool failed_for_network(const struct audit_observations *observed, const struct audit_phase *phase)
{
	AUTO_REFUSALS struct refusals refusals = { 0 };

	return find_refusals(observed, &refusals) == 0 &&
	       refusals_explain_failure(observed, phase, &refusals);
}

/*
 * Returns the --allow-host rule for npm or pip, if the command is one of them and was given no URL.
 */
static const char *manager_rule(const struct seen_command *command)
{
	static const char *const pips[] = { "pip", "pip[23]", "pip[23].*" };
	static const char *const npms[] = { "npm", "npx", "np[mx]-cli.js" };
	const char *rule = NULL;

	for (size_t i = 0; command && i < command->argv.count; i++) {
		const char *word = command->argv.items[i];

		if (strstr(word, "://"))
			return NULL;
		if (i > 2 || (i == 2 && strcmp(command->argv.items[1], "-m") != 0))
			continue;
		if (MATCHES_ANY(path_last_name(word), pips))
			rule = "@pip";
		else if (MATCHES_ANY(path_last_name(word), npms))
			rule = "@npm";
	}
	return rule;
}

/* Users paste the advice into a shell, so it includes only what parses as a host. */
static int add_flag(struct strlist *flags, const struct audit_observations *observed,
		    const struct refusal *refusal)
{
	const char *rule = manager_rule(command_at(observed, refusal->command));
	struct endpoint endpoint;
	struct endpoint_text text;

	if (!rule) {
		if (refusal->port == DNS_PORT ||
		    !endpoint_parse(refusal->host, strlen(refusal->host), false, &endpoint))
			return 0;
		if (refusal->port != 80 && refusal->port != 443)
			endpoint.port = (uint16_t)refusal->port;
		text = endpoint_format(&endpoint);
		rule = text.text;
	}
	return flags->count == MAX_HOSTS_ADVISED || strlist_has(flags, rule)
		       ? 0
		       : strlist_add(flags, rule);
}

static int report_needs_network(struct findings *findings, const struct refusals *refusals)
{
	const struct audit_observations *observed = findings->observed;
	const struct audit_phase *phase = main_phase(observed);
	const char *tail = output_tail(phase->result, VITRO_STDERR, 3);
	const bool was_offline = lacked_cached_package(observed, phase);
	char ending[32] = "timed out";
	AUTO_STRLIST struct strlist hosts = { 0 };
	AUTO_FREE char *flags = NULL, *advice = NULL;

	for (size_t i = 0; i < refusals->count; i++)
		TRY(add_flag(&hosts, observed, &refusals->items[i]));
	if (was_offline && !strlist_has(&hosts, "@npm"))
		TRY(strlist_add(&hosts, "@npm"));
	if (vitro_result_exit_code(phase->result) > 0)
		snprintf(ending, sizeof(ending), "exited with status %d",
			 vitro_result_exit_code(phase->result));
	flags = hosts.count > 0 ? format_list(&hosts, " --allow-host ")
				: strdup("HOST or --network outbound");
	if (!flags)
		return -1;
	advice = format_text(
		"If you trust them, add --allow-host %s%s. For a port other than "
		"80 and 443, write HOST:PORT.",
		flags, was_offline && !observed->fetched ? ", and take npm's --offline away" : "");
	if (!advice)
		return -1;
	return findings_add(
		findings,
		(struct finding){ .rule = RULE_NEEDS_NETWORK,
				  .subject = refusals->count > 0 ? refusals->items[0].host : "@npm",
				  .evidence = *tail ? tail : NULL,
				  .by = refusals->count > 0
						? command_at(observed, refusals->items[0].command)
						: NULL,
				  .advice = hosts.count > 0 ? advice : NULL },
		"%s without network access: add --allow-host %s", ending, flags);
}

static int report_refusal(struct findings *findings, const struct refusal *refusal)
{
	const char *bracket = strchr(refusal->host, ':') ? "[" : "";
	AUTO_FREE char *destination = refusal->protocol
					      ? format_text("%s%s%s:%d", bracket, refusal->host,
							    *bracket ? "]" : "", (int)refusal->port)
					      : strdup(refusal->host);
	const struct finding finding = { .rule = RULE_REFUSED_CONNECTION,
					 .subject = refusal->host,
					 .evidence = destination,
					 .by = command_at(findings->observed, refusal->command) };

	if (!destination)
		return -1;
	return findings_add(findings, finding, "tried to %s %s",
			    refusal->protocol ? "connect to" : "look up", destination);
}

/* The proxy lists every attempt, and a client's retries come one after the other. */
static bool is_retry(const struct refusals *refusals, size_t index)
{
	const struct refusal *refusal = &refusals->items[index];

	return index > 0 && refusal[-1].port == refusal->port &&
	       refusal[-1].command == refusal->command &&
	       strcmp(refusal[-1].host, refusal->host) == 0;
}

int evaluate_network_rules(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;
	AUTO_REFUSALS struct refusals refusals = { 0 };

	TRY(find_refusals(observed, &refusals));
	if (refusals_explain_failure(observed, main_phase(observed), &refusals))
		TRY(report_needs_network(findings, &refusals));
	for (size_t i = 0; i < refusals.count; i++) {
		const struct refusal *refusal = &refusals.items[i];
		/*
		 * npm and pip check for advisories and for their own updates without being asked.
		 */
		const bool is_routine = (!refusal->protocol || refusal->port == DNS_PORT) &&
					manager_rule(command_at(observed, refusal->command));

		if (!is_routine && !is_retry(&refusals, i))
			TRY(report_refusal(findings, refusal));
	}
	return 0;
}
