#include "sandbox/observe/connections.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/secrets/mask.h"
#include "base/text/ascii.h"
#include "net/endpoint.h"

static int count_attempts(int file, uint64_t *count)
{
	struct stat st;

	TRY(fstat(file, &st));
	*count = (uint64_t)st.st_size / sizeof(struct attempt);
	return 0;
}

int connections_begin(struct connections *connections, int dir, struct vitro_error *err)
{
	connections->file = openat(dir, ATTEMPTS_FILE, O_RDONLY | O_CLOEXEC);
	if (connections->file < 0 || count_attempts(connections->file, &connections->first) < 0)
		return error_from_errno(err, "cannot open the record of connections");
	return 0;
}

/* Host names were converted to lower case, and so was any secret in them. */
static int mask_hosts(struct connections *connections, const struct strlist *secrets)
{
	AUTO_STRLIST struct strlist lowered = { 0 };
	AUTO(mask_release) struct mask mask = { .secrets = &lowered };

	TRY(strlist_extend(&lowered, secrets));
	for (size_t i = 0; i < lowered.count; i++)
		for (char *at = lowered.items[i]; *at; at++)
			*at = ascii_lower(*at);
	for (size_t i = 0; i < connections->count; i++) {
		struct attempt *attempt = &connections->attempts[i];
		AUTO_FREE char *host = NULL;

		attempt->protocol[sizeof(attempt->protocol) - 1] = '\0';
		attempt->host[sizeof(attempt->host) - 1] = '\0';
		attempt->address[sizeof(attempt->address) - 1] = '\0';
		attempt->secret[sizeof(attempt->secret) - 1] = '\0';
		host = mask_copy(&mask, attempt->host);
		if (!host)
			return -1;
		snprintf(attempt->host, sizeof(attempt->host), "%s", host);
	}
	return 0;
}

static void omit_unstored(struct connections *connections)
{
	size_t kept = 0;

	for (size_t i = 0; i < connections->count; i++)
		if (connections->attempts[i].protocol[0])
			connections->attempts[kept++] = connections->attempts[i];
	connections->omitted += connections->count - kept;
	connections->count = kept;
}

int connections_end(struct connections *connections, const struct strlist *secrets,
		    struct vitro_error *err)
{
	const bool has_proxy = connections->file >= 0;
	AUTO_CLOSE int file = take_fd(&connections->file);
	uint64_t end = 0;
	size_t size;

	if (has_proxy && count_attempts(file, &end) < 0)
		return error_from_errno(err, "cannot read the record of connections");
	if (end <= connections->first)
		return 0;
	if (end - connections->first > ATTEMPTS_KEPT)
		connections->omitted = end - connections->first - ATTEMPTS_KEPT;
	connections->count = (size_t)(end - connections->first - connections->omitted);
	size = connections->count * sizeof(struct attempt);
	connections->attempts = malloc(size);
	if (!connections->attempts ||
	    pread(file, connections->attempts, size,
		  (off_t)(end * sizeof(struct attempt) - size)) != (ssize_t)size ||
	    mask_hosts(connections, secrets) < 0)
		return error_from_errno(err, "cannot read the record of connections");
	omit_unstored(connections);
	return 0;
}

static uint16_t port_of(const struct attempt *attempt)
{
	return (uint16_t)(attempt->port[0] << 8 | attempt->port[1]);
}

void connections_explain(const struct connections *connections, char *message, size_t size)
{
	for (size_t i = 0; i < connections->count; i++) {
		struct endpoint refused = { .port = port_of(&connections->attempts[i]) };

		if (connections->attempts[i].allowed || connections->attempts[i].is_invalid)
			continue;
		memcpy(refused.host, connections->attempts[i].host, MAX_HOST_LENGTH);
		snprintf(message, size,
			 "a connection to %s was refused; --allow-host with that name allows it",
			 endpoint_format(&refused).text);
		return;
	}
}

json_t *connections_to_json(const struct connections *connections)
{
	json_t *list = json_array();

	for (size_t i = 0; i < connections->count; i++) {
		const struct attempt *attempt = &connections->attempts[i];

		list = json_with_item(
			list,
			json_pack("{so so so si sb so*}", "protocol", json_text(attempt->protocol),
				  "host", json_text(attempt->host), "address",
				  attempt->address[0] ? json_text(attempt->address) : json_null(),
				  "port", port_of(attempt), "allowed", attempt->allowed, "secret",
				  attempt->secret[0] ? json_text(attempt->secret) : NULL));
	}
	return list;
}

void connections_release(struct connections *connections)
{
	close_fd(&connections->file);
	free(connections->attempts);
}
