#include "frontend/cli/args/flags.h"

#include <stdbool.h>
#include <string.h>

#include "frontend/cli/commands/commands.h"

const struct flag flags[FLAG_COUNT] = {
	[FLAG_NAME] = { "name", 0, "NAME", GROUP_START,
			"Name the sandbox (default: the first 12 digits of its id)" },
	[FLAG_TTL] = { "ttl", 0, "DURATION", GROUP_START,
		       "Stop the sandbox this long after each start" },
	[FLAG_WAIT_PORT] = { "wait-port", 0, "PORT", GROUP_START,
			     "Wait until this port in the sandbox accepts connections; repeatable" },
	[FLAG_WAIT_TIMEOUT] = { "wait-timeout", 0, "DURATION", GROUP_START,
				"How long --wait-port waits (default 30s)" },
	[FLAG_IMAGE_COMMAND] = { "image-command", 0, NULL, GROUP_START,
				 "With no PROGRAM, run the image's Entrypoint and Cmd" },

	[FLAG_IMAGE] = { "image", 0, "REF", GROUP_SANDBOX,
			 "Image to use (default host: this machine's system programs)" },
	[FLAG_PULL] = { "pull", 0, "WHEN", GROUP_SANDBOX | GROUP_BUILD,
			"When to pull the image: missing (the default), always or never" },
	[FLAG_ROOTFS] = { "rootfs", 0, "DIR", GROUP_SANDBOX,
			  "Use a directory as the root file system; it is never modified" },
	[FLAG_RUNTIME] = { "runtime", 0, "NAME", GROUP_SANDBOX | GROUP_BUILD,
			   "The OCI runtime for Docker or Podman, or a RuntimeClass" },
	[FLAG_MEMORY] = { "memory", 'm', "SIZE", GROUP_SANDBOX | GROUP_BUILD,
			  "Memory limit; no swap is allowed" },
	[FLAG_CPUS] = { "cpus", 0, "NUMBER", GROUP_SANDBOX | GROUP_BUILD,
			"CPU limit; may be a fraction" },
	[FLAG_PIDS_LIMIT] = { "pids-limit", 0, "NUMBER", GROUP_SANDBOX | GROUP_BUILD,
			      "Limit on processes and threads (default 256)" },
	[FLAG_DISK] = { "disk", 0, "SIZE", GROUP_SANDBOX | GROUP_BUILD,
			"Limit on writes outside mounts and tmpfs (default 4g)" },
	[FLAG_NETWORK] = { "network", 0, "MODE", GROUP_SANDBOX,
			   "Network mode: none (the default: loopback only) or outbound" },
	[FLAG_ALLOW_HOST] = { "allow-host", 0, "HOST[:PORT]", GROUP_SANDBOX | GROUP_BUILD,
			      "Allow HTTP and HTTPS to this host; also accepts *.DOMAIN, *, @npm, @pip and @apt" },
	[FLAG_PUBLISH] = { "publish", 'p', "[127.0.0.1:]HOST_PORT:SANDBOX_PORT", GROUP_SANDBOX,
			   "Publish a sandbox port on 127.0.0.1; host port 0 picks a free one" },
	[FLAG_COPY] = { "copy", 0, "SRC[:DST]", GROUP_SANDBOX,
			"Copy in a file or a directory's contents (default DST: the working directory)" },
	[FLAG_VOLUME] = { "volume", 'v', "SRC:DST[:ro|rw]", GROUP_SANDBOX,
			  "Mount a path under the current directory, read-only unless :rw" },
	[FLAG_ALLOW_PATH] = { "allow-path", 0, "DIR", GROUP_SANDBOX,
			      "Also allow -v to mount paths under this directory" },
	[FLAG_READ_ONLY] = { "read-only", 0, NULL, GROUP_SANDBOX,
			     "Make the file system read-only, except for /tmp, home and the working directory" },
	[FLAG_TMPFS] = { "tmpfs", 0, "PATH[:OPTS]", GROUP_SANDBOX,
			 "Mount a tmpfs, such as /cache:size=64m" },
	[FLAG_USER] = { "user", 'u', "USER[:GROUP]", GROUP_SANDBOX | GROUP_COMMAND,
			"Run as this user, by name or number" },
	[FLAG_CONTEXT] = { "context", 0, "NAME", GROUP_SANDBOX | GROUP_CLUSTER,
			   "Kubernetes: the context (default: kubectl's)" },
	[FLAG_NAMESPACE] = { "namespace", 0, "NAME", GROUP_SANDBOX | GROUP_CLUSTER,
			     "Kubernetes: the namespace (default: the context's)" },
	[FLAG_NODE_SELECTOR] = { "node-selector", 0, "LABEL=VALUE", GROUP_SANDBOX,
				 "Kubernetes: use only nodes with this label; repeatable" },
	[FLAG_ACCEPT_OPEN_NETWORK] = { "accept-open-network", 0, NULL, GROUP_SANDBOX,
				       "Kubernetes: run even if the pod's network may not be isolated" },

	[FLAG_ENV] = { "env", 'e', "NAME[=VALUE]", GROUP_ENVIRONMENT | GROUP_BUILD,
		       "Set an environment variable; with no value, inherit it" },
	[FLAG_ENV_FILE] = { "env-file", 0, "FILE", GROUP_ENVIRONMENT | GROUP_BUILD,
			    "Read environment variables from a file" },
	[FLAG_SECRET] = { "secret", 0, "NAME", GROUP_ENVIRONMENT | GROUP_BUILD,
			  "Like -e, but mask the value in captured output and reports" },
	[FLAG_WORKDIR] = { "workdir", 'w', "DIR", GROUP_ENVIRONMENT,
			   "The working directory (default: the image's, or /sandbox)" },
	[FLAG_TIMEOUT] = { "timeout", 0, "DURATION", GROUP_COMMAND | GROUP_LIMITS,
			   "Kill the program after this long; 0 for no limit" },
	[FLAG_INTERACTIVE] = { "interactive", 'i', NULL, GROUP_COMMAND,
			       "Forward stdin even if it is a terminal" },
	[FLAG_TTY] = { "tty", 't', NULL, GROUP_COMMAND,
		       "Allocate a terminal and disable the default timeout" },
	[FLAG_STDIO] = { "stdio", 0, NULL, GROUP_COMMAND,
			 "Run a server that talks over stdio; same as -i --timeout 0" },
	[FLAG_NO_STDIN] = { "no-stdin", 'n', NULL, GROUP_COMMAND, "Do not forward stdin" },
	[FLAG_COPY_OUT] = { "copy-out", 0, "PATH:DST", GROUP_COMMAND,
			    "Copy a path out of the sandbox afterwards, even if the program fails" },
	[FLAG_RESULT] = { "result", 0, "FILE", GROUP_COMMAND,
			  "Stream the output, and write the JSON result to FILE" },
	[FLAG_MAX_OUTPUT] = { "max-output", 0, "SIZE", GROUP_COMMAND | GROUP_LIMITS,
			      "Maximum output kept per stream in a JSON result (default 256k)" },

	[FLAG_JOBS] = { "jobs", 'j', "N", GROUP_SCHEDULE,
			"Number of parallel jobs (default: one per CPU)" },
	[FLAG_RESULTS] = { "results", 0, "FILE", GROUP_SCHEDULE,
			   "Write each result to a new FILE, as a line of JSON" },
	[FLAG_RESUME] = { "resume", 0, NULL, GROUP_SCHEDULE,
			  "Resume an interrupted run from its --results FILE" },

	[FLAG_RM] = { "rm", 0, NULL, GROUP_RUN, "No effect: the sandbox is always removed" },
	[FLAG_NO_STREAM] = { "no-stream", 0, NULL, GROUP_STATS, "Print once, even on a terminal" },
	[FLAG_FOLLOW] = { "follow", 'f', NULL, GROUP_LOGS,
			  "Keep printing new output until the sandbox stops" },
	[FLAG_OUTPUT] = { "output", 'o', "FILE", GROUP_EXPORT, "Write to FILE instead of stdout" },
	[FLAG_TIME] = { "time", 't', "DURATION", GROUP_STOP,
			"How long to wait between SIGTERM and SIGKILL (default 10s)" },
	[FLAG_FORCE] = { "force", 'f', NULL, GROUP_RM,
			 "No effect: a running sandbox is always killed" },

	[FLAG_ENGINE] = { "engine", 0, "ENGINE", GROUP_COMMON,
			  "auto (the default), native, docker, podman, kubernetes or local" },
	[FLAG_JSON] = { "json", 0, NULL, GROUP_COMMON,
			"Print any report, result or error as JSON on stdout" },
	[FLAG_HELP] = { "help", 'h', NULL, GROUP_COMMON, "Show this help" },
};

static bool has_name(const struct flag *flag, const char *spelling)
{
	if (spelling[1] == '-')
		return strcmp(spelling + 2, flag->name) == 0;
	return spelling[1] == flag->letter;
}

const struct flag *flag_of(const struct command *command, int id)
{
	return id < FLAG_OWN ? &flags[id] : &command->own_flags[id - FLAG_OWN];
}

static int next_parsed(const struct command *command, int id)
{
	if (id == FLAG_NONE && command->own_flags)
		return FLAG_OWN;
	if (id >= FLAG_OWN && flag_of(command, id + 1)->name)
		return id + 1;
	for (id = id >= FLAG_OWN ? 0 : id + 1; id < FLAG_OWN; id++)
		if (flags[id].groups & (command->groups | GROUP_COMMON))
			return id;
	return FLAG_NONE;
}

int flag_next(const struct command *command, int id)
{
	do
		id = next_parsed(command, id);
	while (id != FLAG_NONE && id < FLAG_OWN && (command->refused & FLAG_BIT(id)));
	return id;
}

int flag_find(const struct command *command, const char *spelling)
{
	int id = FLAG_NONE;

	/* Docker's older spelling. */
	if (strcmp(spelling, "--net") == 0)
		spelling = "--network";
	while ((id = next_parsed(command, id)) != FLAG_NONE)
		if (has_name(flag_of(command, id), spelling))
			break;
	return id;
}
