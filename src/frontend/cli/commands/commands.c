#include "frontend/cli/commands/commands.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "data/cli/command_synonyms.list.h"
#include "frontend/cli/args/invocation.h"
#include "frontend/cli/args/suggest.h"

const struct command *const commands[] = {
	&(const struct command){
		.name = "run",
		.operands = "[--] [PROGRAM [ARG...]]",
		.summary = "Run one command in a fresh sandbox",
		.examples = "vitro run python3 -c 'print(6*7)'\n"
			    "vitro run --copy hello.c -- sh -c 'cc hello.c && ./a.out'\n"
			    "vitro run --json --memory 128m --timeout 5s --project . -- make test\n"
			    "vitro run --secret API_KEY@api.example.com -- python3 client.py\n"
			    "vitro run -it --image alpine sh",
		.handler = cmd_run,
		.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_COMMAND | GROUP_RUN,
		.flags_end = FLAGS_BEFORE_PROGRAM,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "start",
		.operands = "[-- PROGRAM [ARG...]]",
		.summary = "Start a persistent sandbox and print its id",
		.examples = "vitro start --name work --project . --ttl 2h\n"
			    "vitro start -p 8000:8000 --wait-port 8000 -- python3 -m http.server",
		.handler = cmd_start,
		.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_START,
		.flags_end = FLAGS_BEFORE_PROGRAM,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "exec",
		.operands = "NAME [--] PROGRAM [ARG...]",
		.summary = "Run a command in a running sandbox",
		.examples = "vitro exec --timeout 5m work make test\n"
			    "vitro exec -it work bash\n"
			    "vitro exec -d work npm run dev\n"
			    "vitro exec --stdio work clangd",
		.handler = cmd_exec,
		.groups = GROUP_ENVIRONMENT | GROUP_COMMAND | GROUP_EXEC,
		.flags_end = FLAGS_BEFORE_NAME,
		.min_operands = 2,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "process",
		.operands = "COMMAND",
		.summary = "List, read, signal and wait for detached commands",
		.examples = "vitro process ls work\n"
			    "vitro help process wait",
		.handler = cmd_process,
		.max_operands = ANY_NUMBER,
	},
	&process_ls_command,
	&process_logs_command,
	&process_write_command,
	&process_kill_command,
	&process_wait_command,
	&(const struct command){
		.name = "cp",
		.operands = "SRC DST",
		.summary = "Copy files into or out of a sandbox",
		.examples = "vitro cp main.c work:/sandbox\n"
			    "vitro cp work:build ./build\n"
			    "git archive HEAD | vitro cp - work:/sandbox",
		.handler = cmd_cp,
		.min_operands = 2,
		.max_operands = 2,
	},
	&ls_command,
	&(const struct command){
		.name = "inspect",
		.operands = "NAME...",
		.summary = "Show a sandbox's limits and ports, and why it ended",
		.examples = "vitro inspect work\n"
			    "vitro inspect --json work | jq .ports",
		.handler = cmd_inspect,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "top",
		.operands = "NAME",
		.summary = "List the processes in a sandbox",
		.examples = "vitro top work",
		.handler = cmd_top,
		.min_operands = 1,
		.max_operands = 1,
	},
	&(const struct command){
		.name = "stats",
		.operands = "[NAME...]",
		.summary = "Show the resource usage of sandboxes, updated live on a terminal",
		.examples = "vitro stats\n"
			    "vitro stats --no-stream work",
		.handler = cmd_stats,
		.groups = GROUP_STATS,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "logs",
		.operands = "NAME",
		.summary = "Print the output of a sandbox's main program",
		.examples = "vitro logs web\n"
			    "vitro logs -f web",
		.handler = cmd_logs,
		.groups = GROUP_LOGS,
		.min_operands = 1,
		.max_operands = 1,
	},
	&diff_command,
	&apply_command,
	&(const struct command){
		.name = "export",
		.operands = "NAME",
		.summary = "Write a sandbox's file system as a tar archive",
		.examples = "vitro export -o work.tar work\n"
			    "vitro export work | tar -t",
		.handler = cmd_export,
		.groups = GROUP_EXPORT,
		.min_operands = 1,
		.max_operands = 1,
	},
	&(const struct command){
		.name = "pause",
		.operands = "NAME...",
		.summary = "Suspend every process in sandboxes",
		.examples = "vitro pause work",
		.handler = cmd_pause,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "resume",
		.operands = "NAME...",
		.summary = "Continue paused sandboxes",
		.examples = "vitro resume work",
		.handler = cmd_resume,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "stop",
		.operands = "NAME...",
		.summary = "Stop sandboxes, keeping their files",
		.examples = "vitro stop work\n"
			    "vitro stop --time 1s work web",
		.handler = cmd_stop,
		.groups = GROUP_STOP,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "restart",
		.operands = "NAME...",
		.summary = "Restart sandboxes, stopping them first if they are running",
		.examples = "vitro restart web",
		.handler = cmd_restart,
		.groups = GROUP_STOP,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "rm",
		.operands = "NAME...",
		.summary = "Kill sandboxes and delete their files",
		.examples = "vitro rm work web",
		.handler = cmd_rm,
		.groups = GROUP_RM,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&prune_command,
	&df_command,
	&(const struct command){
		.name = "snapshot",
		.operands = "COMMAND",
		.summary = "Create, list and remove snapshots of a sandbox's files",
		.examples = "vitro snapshot create work installed\n"
			    "vitro help snapshot create",
		.handler = cmd_snapshot,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "snapshot create",
		.operands = "NAME [LABEL]",
		.summary = "Save a sandbox's files and print the snapshot's label",
		.examples = "vitro snapshot create work\n"
			    "vitro snapshot create work installed",
		.handler = cmd_snapshot_create,
		.min_operands = 1,
		.max_operands = 2,
	},
	&(const struct command){
		.name = "snapshot ls",
		.operands = "NAME",
		.summary = "List a sandbox's snapshots, oldest first",
		.examples = "vitro snapshot ls work\n"
			    "vitro snapshot ls --json work",
		.handler = cmd_snapshot_ls,
		.min_operands = 1,
		.max_operands = 1,
	},
	&(const struct command){
		.name = "snapshot rm",
		.operands = "NAME LABEL",
		.summary = "Remove a snapshot",
		.examples = "vitro snapshot rm work installed",
		.handler = cmd_snapshot_rm,
		.min_operands = 2,
		.max_operands = 2,
	},
	&(const struct command){
		.name = "rollback",
		.operands = "NAME [LABEL]",
		.summary = "Return a sandbox's files to a snapshot, by default the latest",
		.examples = "vitro rollback work\n"
			    "vitro rollback work installed",
		.handler = cmd_rollback,
		.min_operands = 1,
		.max_operands = 2,
	},
	&fork_command,
	&(const struct command){
		.name = "commit",
		.operands = "NAME IMAGE",
		.summary = "Save a sandbox's files, environment and working directory as an image",
		.examples = "vitro commit work tools:1\n"
			    "vitro run --image tools:1 make",
		.handler = cmd_commit,
		.min_operands = 2,
		.max_operands = 2,
	},
	&(const struct command){
		.name = "image",
		.operands = "COMMAND",
		.summary = "Pull, import, export, list and remove images",
		.examples = "vitro image pull alpine\n"
			    "vitro help image import",
		.handler = cmd_image,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "image pull",
		.operands = "REF",
		.summary = "Download an image from a registry",
		.examples = "vitro image pull alpine\n"
			    "vitro image pull localhost:5000/team/tools:1.2",
		.handler = cmd_image_pull,
		.min_operands = 1,
		.max_operands = 1,
	},
	&(const struct command){
		.name = "image import",
		.operands = "SOURCE NAME",
		.summary = "Import an image from an archive, an OCI layout, Docker or Podman",
		.examples = "vitro image import rootfs.tar.gz base\n"
			    "vitro image import docker:tools:1 tools:1\n"
			    "docker save tools:1 | vitro image import - tools:1",
		.handler = cmd_image_import,
		.min_operands = 2,
		.max_operands = 2,
	},
	&(const struct command){
		.name = "image export",
		.operands = "NAME FILE",
		.summary = "Save an image as an archive for `image import` or `docker load`",
		.examples = "vitro image export tools:1 tools.tar\n"
			    "vitro image export tools:1 - | docker load",
		.handler = cmd_image_export,
		.min_operands = 2,
		.max_operands = 2,
	},
	&(const struct command){
		.name = "image ls",
		.operands = "",
		.summary = "List images",
		.examples = "vitro image ls\n"
			    "vitro image ls --json",
		.handler = cmd_image_ls,
	},
	&(const struct command){
		.name = "image rm",
		.operands = "NAME...",
		.summary = "Remove images and their unused layers",
		.examples = "vitro image rm alpine tools:1",
		.handler = cmd_image_rm,
		.min_operands = 1,
		.max_operands = ANY_NUMBER,
	},
	&(const struct command){
		.name = "image prune",
		.operands = "",
		.summary = "Remove layers that no image or sandbox uses",
		.examples = "vitro image prune",
		.handler = cmd_image_prune,
	},
	&agent_command,
	&build_command,
	&repro_command,
	&audit_command,
	&probe_command,
	&batch_command,
	&(const struct command){
		.name = "mcp",
		.operands = "",
		.summary = "Run a Model Context Protocol server on stdio, for AI agents",
		.examples = "vitro mcp\n"
			    "vitro mcp --image python:3.13 --memory 1g --timeout 5m\n"
			    "vitro mcp -v .:/project --secret API_TOKEN",
		.handler = cmd_mcp,
		.defaults = { .memory = "128m", .cpus = "0.5" },
		.groups = GROUP_SANDBOX | GROUP_ENVIRONMENT | GROUP_LIMITS,
	},
	&(const struct command){
		.name = "doctor",
		.operands = "",
		.summary = "Check this machine and suggest fixes",
		.examples = "vitro doctor\n"
			    "vitro doctor --engine native --json",
		.groups = GROUP_CLUSTER,
		.handler = cmd_doctor,
	},
	&(const struct command){
		.name = "help",
		.operands = "[COMMAND]",
		.summary = "Show the flags of a command, with examples",
		.examples = "vitro help run",
		.handler = cmd_help,
		.max_operands = 2,
	},
};

const size_t command_count = ARRAY_SIZE(commands);

static const char *nearest_command(const char *name)
{
	static const char *const synonyms[][2] = { DATA_COMMAND_SYNONYMS };
	struct suggestion suggestion = { .typed = name };

	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++)
		if (strcmp(name, synonyms[i][0]) == 0)
			return synonyms[i][1];
	for (size_t i = 0; i < command_count; i++)
		suggestion_consider(&suggestion, commands[i]->name);
	return suggestion.best;
}

const struct command *command_find(const char *name, struct vitro_error *err)
{
	for (size_t i = 0; i < command_count; i++)
		if (strcmp(name, commands[i]->name) == 0)
			return commands[i];

	if (name[0] == '-') {
		error_describe(err, VITRO_E_USAGE, 0, "expected a command, not '%s'", name);
		error_hint(err, "flags go after the command; 'vitro help' lists commands");
		return NULL;
	}

	const char *nearest = nearest_command(name);

	error_describe(err, VITRO_E_USAGE, 0, "unknown command '%s'", name);
	if (nearest)
		error_hint(err, "did you mean 'vitro %s'?", nearest);
	else
		error_hint(err, "'vitro help' lists the commands");
	return NULL;
}

const char *subcommand_word(const struct command *parent, const struct command *command)
{
	size_t size = strlen(parent->name);

	if (strncmp(command->name, parent->name, size) != 0 || command->name[size] != ' ')
		return NULL;
	return command->name + size + 1;
}

const struct command *subcommand_find(const struct command *parent, const char *word)
{
	for (size_t i = 0; word && i < command_count; i++) {
		const char *own = subcommand_word(parent, commands[i]);

		if (own && strcmp(own, word) == 0)
			return commands[i];
	}
	return NULL;
}

int subcommand_error(const struct invocation *call, const char *words, struct vitro_error *err)
{
	const char *name = call->command->name;

	if (call->operand_count == 0)
		error_describe(err, VITRO_E_USAGE, 0, "'vitro %s' needs a command", name);
	else
		error_describe(err, VITRO_E_USAGE, 0, "unknown command '%s %s'", name,
			       call->operands[0]);
	return with_hint(VITRO_E_USAGE, err, "write 'vitro %s' and one of %s", name, words);
}
