#include "workflow/audit/credentials/sent_values.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/text/format.h"
#include "net/watched_values.h"
#include "sandbox/accessors/sandbox.h"

static bool has_allow_list(const struct audit_sandbox *sandbox)
{
	return sandbox_network(sandbox->handle) == NETWORK_ALLOW_LIST;
}

static int create(int dir, const char *name, const char *text)
{
	AUTO_CLOSE int file = openat(dir, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	return file < 0 ? -1 : write_all(file, text, strlen(text));
}

int sent_values_watch(const struct audit_sandbox *sandbox, const struct tokens *tokens,
		      struct vitro_error *err)
{
	const int dir = sandbox_state_dir(sandbox->handle);
	AUTO_FREE char *lines = NULL;

	if (!has_allow_list(sandbox))
		return 0;
	if (!(lines = format_list(&tokens->forms, "\n")))
		return error_no_memory(err);
	if (create(dir, SENT_VALUES_FILE, "") < 0 || create(dir, WATCHED_VALUES_FILE, lines) < 0)
		return error_from_errno(err, "cannot tell the proxy the values of the decoys");
	return 0;
}

int sent_values_take(const struct audit_sandbox *sandbox, json_t **by_host)
{
	const int dir = sandbox_state_dir(sandbox->handle);
	AUTO_BUFFER struct buffer text = { 0 };

	if (!(*by_host = json_object()))
		return -1;
	if (!has_allow_list(sandbox))
		return 0;
	TRY(read_file(dir, SENT_VALUES_FILE, MAX_VALUES_FILE_SIZE, &text));
	unlinkat(dir, SENT_VALUES_FILE, 0);
	unlinkat(dir, WATCHED_VALUES_FILE, 0);
	for (char *rest = text.data, *host; (host = strsep(&rest, "\n"));) {
		const char *value = strsep(&host, " "), *known;

		if (!host)
			continue;
		known = json_string_value(json_object_get(*by_host, host));
		if (!known || !strstr(known, value))
			TRY(json_object_set_new(*by_host, host,
						json_sprintf("%s %s", known ? known : "", value)));
	}
	return 0;
}
