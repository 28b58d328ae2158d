/* Implements the `vitro image` subcommands and `vitro commit`. */
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/lookup.h"
#include "frontend/cli/output/format.h"
#include "frontend/cli/output/message.h"
#include "frontend/cli/output/output_file.h"
#include "frontend/cli/output/progress.h"
#include "frontend/cli/output/report.h"
#include "frontend/cli/output/table.h"
#include "json/members.h"

enum { SECONDS_SIZE = sizeof("2000-01-01T00:00:00") - 1 };

/*
 * Unlike a sandbox listing, these commands use one engine, so "auto" is passed on to override
 * VITRO_ENGINE.
 */
static int find_engine(const struct invocation *call, const char **engine, struct vitro_error *err)
{
	int code = configure_engine(call, engine, err);

	*engine = invocation_value(call, FLAG_ENGINE);
	return code;
}

int cmd_image(const struct invocation *call, struct vitro_error *err)
{
	return subcommand_error(call, "pull, import, export, ls, rm and prune", err);
}

int cmd_image_pull(const struct invocation *call, struct vitro_error *err)
{
	struct progress progress = { 0 };
	const char *engine;

	TRY(find_engine(call, &engine, err));
	return vitro_image_pull(engine, call->operands[0], progress_show, &progress, err);
}

int cmd_image_import(const struct invocation *call, struct vitro_error *err)
{
	struct progress progress = { 0 };
	const char *engine;

	TRY(find_engine(call, &engine, err));
	return vitro_image_import(engine, call->operands[0], call->operands[1], progress_show,
				  &progress, err);
}

static int export_to(const struct invocation *call, int fd, struct vitro_error *err)
{
	const char *engine;

	TRY(find_engine(call, &engine, err));
	if (isatty(fd))
		return with_hint(
			error_set(err, VITRO_E_USAGE, "will not write a tar archive to a terminal"),
			err, "name a file, or redirect stdout");
	return report_streamed(vitro_image_export(engine, call->operands[0], fd, err));
}

int cmd_image_export(const struct invocation *call, struct vitro_error *err)
{
	AUTO_OUTPUT_FILE struct output_file *file = NULL;

	if (strcmp(call->operands[1], "-") == 0)
		return export_to(call, STDOUT_FILENO, err);

	TRY(output_file_open(call->operands[1], &file, err));
	TRY(export_to(call, output_file_fd(file), err));
	return output_file_commit(file, err);
}

static void add_image_row(struct table *table, const json_t *image)
{
	const char *id = strchr(text_at(image, "id"), ':');
	const char *created = text_at(image, "created");
	const char *zone = created + strnlen(created, SECONDS_SIZE);
	char text[64];

	table_add(table, text_at(image, "name"));
	snprintf(text, sizeof(text), "%.*s", SHORT_ID_SIZE, id ? id + 1 : "-");
	table_add(table, text);
	snprintf(text, sizeof(text), "%.*s%s", SECONDS_SIZE, *created ? created : "-",
		 zone + strspn(zone, ".0123456789"));
	table_add(table, text);
	table_add(table, format_member(image, "size_bytes", format_size).text);
	table_end_row(table);
}

static int render_images(const json_t *images, struct vitro_error *err)
{
	struct table table;

	TRY(table_open(&table, "NAME\tID\tCREATED\tSIZE", err));
	FOR_EACH (image, images) {
		add_image_row(&table, image);
		if (*text_at(image, "error"))
			print_message("%s: %s", text_at(image, "name"), text_at(image, "error"));
	}
	return table_print(&table, err);
}

int cmd_image_ls(const struct invocation *call, struct vitro_error *err)
{
	const char *engine;
	char *json;

	TRY(find_engine(call, &engine, err));
	TRY(vitro_image_list(engine, &json, err));
	return report_print(call, json, render_images, err);
}

int cmd_image_rm(const struct invocation *call, struct vitro_error *err)
{
	const char *engine;
	int status = find_engine(call, &engine, err);

	for (int i = 0; status >= 0 && i < call->operand_count; i++)
		if (vitro_image_remove(engine, call->operands[i], err) < 0)
			status = report_error(call, err);
	return status;
}

static int render_pruned(const json_t *pruned, struct vitro_error *err)
{
	(void)err;
	if (integer_at(pruned, "freed_bytes") > 0)
		printf("freed %s\n", format_member(pruned, "freed_bytes", format_size).text);
	return 0;
}

int cmd_image_prune(const struct invocation *call, struct vitro_error *err)
{
	const char *engine;
	char *json;

	TRY(find_engine(call, &engine, err));
	TRY(vitro_image_prune(engine, &json, err));
	return report_print(call, json, render_pruned, err);
}

int cmd_commit(const struct invocation *call, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;

	TRY(lookup_sandbox(call, call->operands[0], &sandbox, err));
	return vitro_sandbox_commit(sandbox, call->operands[1], err);
}
