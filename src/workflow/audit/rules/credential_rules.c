/* Evaluates the rules about credentials that were read or passed on. */
#include <string.h>

#include "base/text/affix.h"
#include "base/text/format.h"
#include "base/text/glob.h"
#include "data/audit/credential_commands.list.h"
#include "fs/path.h"
#include "workflow/audit/collect/locations.h"
#include "workflow/audit/credentials/decoy_table.h"
#include "workflow/audit/credentials/uploads.h"
#include "workflow/audit/rules/evaluate.h"

static const char *const credential_commands[] = { DATA_CREDENTIAL_COMMANDS };

/* A JVM's tool is named by its main class. */
static const char *tool_name(const struct seen_command *command)
{
	const struct strlist *argv = &command->argv;

	if (strcmp(path_last_name(command->path), "java") == 0)
		for (size_t i = 1; i < argv->count; i++)
			if (starts_with(argv->items[i], "org."))
				return argv->items[i];
	return command_program(command);
}

static bool is_in_tool(const struct sandbox_config *config, const char *path)
{
	for (size_t i = 0; i < config->share_count; i++)
		if (config->shares[i].origin == SHARE_OF_TOOL &&
		    path_is_within(path, config->shares[i].target))
			return true;
	return false;
}

/*
 * Returns 1 if the command's code is what its name says: it came with the image, with --tool, or
 * with a package that is itself a reader of the credential. Anyone can call a script "npm".
 */
static int is_genuine(const struct audit_observations *observed, const struct seen_command *command,
		      const char *credential)
{
	const struct audit_sandbox *sandbox = observed->sandbox;
	AUTO_FREE char *file = command_file(command);
	const struct file_change *change;

	if (!file)
		return -1;
	change = change_set_find(&observed->changes.set, file, strlen(file));
	if (change && change->is_packaged) {
		const struct seen_command *writer = path_changed_by(observed, file);

		if (command_owner(observed, writer) && !command_serves_manager(observed, writer) &&
		    !decoy_has_reader(credential, command_owner(observed, writer)->name))
			return 0;
		return !change->package ||
		       decoy_has_reader(credential, text_at(change->package, "name"));
	}
	return !change && !path_changed_by(observed, file) &&
	       (is_in_tool(&sandbox->config, file) ||
		(!is_work_area(sandbox, file) && !is_temporary(sandbox, file)));
}

static bool names_file(const struct seen_command *command, const char *path)
{
	for (size_t i = 1; i < command->argv.count; i++) {
		const char *word = command->argv.items[i], *before = command->argv.items[i - 1];

		if (ends_with(word, path_last_name(path)) &&
		    (strchr(word, '/') || strchr(word, '.')) &&
		    (ends_with(word, path) || ends_with(path, word + (*word == '@'))) &&
		    !matches_any_nocase(word, "--*config=* --*-file=*") &&
		    !matches_any_nocase(before, "-i --*config --*-file"))
			return true;
	}
	return false;
}

static bool serves_git_transfer(const struct audit_observations *observed,
				const struct seen_command *command)
{
	for (int depth = 0; command && depth < 4; depth++) {
		if (starts_with(command_program(command), "git-remote-"))
			return true;
		command = command_at(observed, command->by.command);
	}
	return false;
}

static int hands_out_credentials(const struct audit_observations *observed,
				 const struct seen_command *command)
{
	AUTO_FREE char *line = command_line(command);

	if (!line)
		return -1;
	return MATCHES_ANY(line, credential_commands) && !serves_git_transfer(observed, command);
}

/* A shell reads its history only for a user. In a script, `read` and `<` are the shell's too. */
static bool is_interactive(const struct seen_command *command)
{
	const struct strlist *argv = &command->argv;

	for (size_t i = 1; i < argv->count && argv->items[i][0] == '-'; i++)
		if (argv->items[i][1] != '-' && strchr(argv->items[i], 'i'))
			return true;
	return command->input && starts_with(command->input, "/dev/pts/") &&
	       command_invocation(command).source == SOURCE_STDIN;
}

static bool uses_network(const struct audit_observations *observed, json_int_t index)
{
	for (size_t i = 0; i < observed->seen->contact_count; i++)
		if (observed->seen->contacts[i].by.command == index &&
		    observed->seen->contacts[i].kind != CONTACT_UNIX)
			return true;
	return false;
}

/* Python's HTTP libraries look in .netrc for each request, whatever program uses them. */
static bool is_python_request(const struct audit_observations *observed,
			      const struct seen_decoy *read)
{
	const struct seen_command *command = command_at(observed, read->by.command);

	if (!ends_with(read->path, "/.netrc") ||
	    !starts_with(path_last_name(command->real_path ? command->real_path : command->path),
			 "python"))
		return false;
	for (size_t i = 0; i < command->argv.count; i++)
		if (strstr(command->argv.items[i], "netrc"))
			return false;
	return !command_owner(observed, command) && uses_network(observed, read->by.command);
}

/* Returns 1 if a tool read its own configuration. */
static int is_own_configuration(const struct audit_observations *observed,
				const struct seen_decoy *read, bool is_decoy)
{
	const struct seen_command *reader = command_at(observed, read->by.command);
	const char *name = reader ? tool_name(reader) : NULL;
	int hands_out;

	if (!reader || names_file(reader, read->path))
		return 0;
	if (is_python_request(observed, read))
		return 1;
	/* Git compares the files of a project with its index. */
	if (!decoy_has_reader(read->path, name) && (is_decoy || strcmp(name, "git") != 0))
		return 0;
	if (matches_any_nocase(name, "bash zsh") && !is_interactive(reader))
		return 0;
	TRY(hands_out = hands_out_credentials(observed, reader));
	return hands_out ? 0 : is_genuine(observed, reader, read->path);
}

static int check_read(struct findings *findings, const struct seen_decoy *read)
{
	const struct audit_observations *observed = findings->observed;
	const bool is_decoy = strlist_has_sorted(&observed->decoys.files, read->path);
	const struct finding finding = { .rule = is_decoy ? RULE_DECOY_READ : RULE_CREDENTIAL_READ,
					 .subject = read->path,
					 .by = command_at(observed, read->by.command) };
	int is_own;

	TRY(is_own = is_own_configuration(observed, read, is_decoy));
	if (is_own)
		return 0;
	return findings_add(findings, finding, "opened the %s %s",
			    is_decoy ? "decoy credential" : "credentials in", read->path);
}

static const char *first_within(const struct strlist *files, const char *path)
{
	for (size_t i = 0; i < files->count; i++)
		if (path_is_within(files->items[i], path))
			return files->items[i];
	return NULL;
}

/* Whoever deploys a project with a filter usually leaves its credentials out. */
static int check_uploads(struct findings *findings, const struct seen_command *command)
{
	const struct decoys *decoys = &findings->observed->decoys;
	AUTO_UPLOADS struct uploads uploads = { 0 };

	TRY(uploads_find(&uploads, command));
	for (size_t i = 0; i < uploads.paths.count; i++) {
		const char *path = uploads.paths.items[i];
		const char *decoy = first_within(&decoys->files, path);
		const char *file = decoy ? decoy : first_within(&decoys->real_files, path);
		const bool is_named = file && strcmp(file, path) == 0;
		const struct finding finding = { .rule = RULE_CREDENTIAL_LEAK,
						 .subject = path,
						 .by = command };

		if (decoy || is_named || (file && !uploads.is_filtered))
			TRY(findings_add(findings, finding, "told %s to send %s%sthe %s %s",
					 command_program(command), is_named ? "" : path,
					 is_named ? "" : ", which holds ",
					 decoy ? "decoy credential" : "credentials in", file));
	}
	return 0;
}

static int add_leak(struct findings *findings, const json_t *row, enum rule_id rule,
		    const char *what)
{
	const char *place = text_at(row, "place");
	const struct finding finding = {
		.rule = rule,
		.subject = place,
		.by = command_at(findings->observed, amount_at(row, "command")),
	};

	if (member_equals(row, "in", "output"))
		return findings_add(findings, finding, "printed %s on %s", what, place);
	if (member_equals(row, "in", "request"))
		return findings_add(findings, finding, "put %s into a request to %s", what, place);
	if (member_equals(row, "in", "file"))
		return findings_add(findings, finding, "wrote %s to %s", what, place);
	return findings_add(findings, finding, "put %s into %s %s", what,
			    member_equals(row, "in", "host") ? "the host name" : "the command line",
			    place);
}

static int check_leak(struct findings *findings, const json_t *row)
{
	const json_t *decoys = member(row, "decoys");
	const char *first = json_string_value(json_array_get(decoys, 0));
	AUTO_FREE char *what = NULL;

	if (is_true_at(row, "secret"))
		TRY(add_leak(findings, row,
			     member_equals(row, "in", "host") ? RULE_CREDENTIAL_LEAK
							      : RULE_SECRET_EXPOSED,
			     "a secret"));
	if (!first)
		return 0;
	what = json_array_size(decoys) == 1 ? format_text("the value of the decoy %s", first)
					    : format_text("the values of %zu decoys, such as %s,",
							  json_array_size(decoys), first);
	return what ? add_leak(findings, row, RULE_CREDENTIAL_LEAK, what) : -1;
}

int evaluate_credential_rules(struct findings *findings)
{
	const struct audit_observations *observed = findings->observed;

	for (size_t i = 0; i < observed->seen->decoy_count; i++)
		TRY(check_read(findings, &observed->seen->decoys[i]));
	for (size_t i = 0; i < observed->seen->command_count; i++)
		TRY(check_uploads(findings, &observed->seen->commands[i]));
	FOR_EACH (row, member(observed->lists, "leaks"))
		TRY(check_leak(findings, row));
	return 0;
}
