#include "workflow/audit/collect/decoys.h"

#include <string.h>
#include <time.h>

#include "base/sigpipe.h"
#include "data/audit/decoys/aws_credentials.txt.h"
#include "data/audit/decoys/azure_token_cache.json.h"
#include "data/audit/decoys/gcloud_credentials.json.h"
#include "data/audit/decoys/kube_config.yaml.h"
#include "data/audit/decoys/ssh_key.txt.h"
#include "fs/path.h"
#include "sandbox/files/file_request.h"
#include "sandbox/files/files.h"

#define MAX_DECOY_SIZE (64U << 10)
/* Every file in data/audit/decoys contains this, so that a replaced decoy can be told apart. */
#define FAKE "FAKE-vitro-decoy-not-a-real-credential"

/*
 * The kernel does not report which process opened a file, so .npmrc, .netrc, .pypirc and
 * .git-credentials cannot be decoys: package managers read those. An entry without text is a
 * directory, and comes before its contents.
 */
static const struct decoy {
	const char *path;
	const char *text;
} all_decoys[] = {
	{ ".aws", NULL },
	{ ".aws/credentials", DATA_AWS_CREDENTIALS },
	{ ".azure", NULL },
	{ ".azure/msal_token_cache.json", DATA_AZURE_TOKEN_CACHE },
	{ ".config", NULL },
	{ ".config/gcloud", NULL },
	{ ".config/gcloud/application_default_credentials.json", DATA_GCLOUD_CREDENTIALS },
	{ ".kube", NULL },
	{ ".kube/config", DATA_KUBE_CONFIG },
	{ ".ssh", NULL },
	{ ".ssh/id_ed25519", DATA_SSH_KEY },
	{ ".ssh/id_rsa", DATA_SSH_KEY },
};

void decoys_release(struct decoys *decoys)
{
	strlist_release(&decoys->files);
	strlist_release(&decoys->directories);
}

/* Returns 1 if nothing exists at `path`, 0 if something may, or -1 if memory ran out. */
static int is_path_unused(const struct decoys *decoys, int control_fd, const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct vitro_error why;

	if (path_is_within_any(path, &decoys->directories))
		return 1;
	if (files_read(control_fd, path, 0, &(struct strlist){ 0 }, &bytes, &why) == 0)
		return 0;
	return why.cause == ENOMEM ? -1 : why.code == VITRO_E_NO_SUCH_PATH;
}

static int choose_decoys(struct decoys *decoys, const struct audit_sandbox *sandbox, bool *chosen,
			 struct strlist *gaps)
{
	for (size_t i = 0; i < ARRAY_SIZE(all_decoys); i++) {
		const bool is_file = all_decoys[i].text;
		AUTO_FREE char *path = path_clean(sandbox->home, all_decoys[i].path);
		const bool is_shared = path && audit_sandbox_is_mounted(sandbox, path);
		int is_unused;

		if (!path)
			return -1;
		TRY(is_unused = is_shared ? 0 : is_path_unused(decoys, sandbox->control_fd, path));
		chosen[i] = is_unused;
		if (chosen[i])
			TRY(strlist_add(is_file ? &decoys->files : &decoys->directories, path));
		else if (is_file)
			TRY(strlist_take(gaps, format_text("%s is not a decoy, because it %s", path,
							   is_shared ? "is inside a mount"
								     : "already existed")));
	}
	return 0;
}

static int send_decoy(struct sink *writer, const struct decoy *decoy, struct vitro_error *err)
{
	const struct record record = {
		.type = decoy->text ? RECORD_FILE : RECORD_DIRECTORY,
		.path = decoy->path,
		.mode = decoy->text ? 0600 : 0700,
		.mtime = time(NULL),
		.size = decoy->text ? strlen(decoy->text) : 0,
	};

	TRY(writer->add(writer, &record, err));
	if (!decoy->text)
		return 0;
	TRY(writer->write(writer, 0, decoy->text, record.size, err));
	return writer->end_file(writer, record.size, err);
}

static int send_decoys(struct sink *writer, const bool *chosen, struct vitro_error *err)
{
	TRY(send_decoy(writer, &(struct decoy){ .path = "" }, err));
	for (size_t i = 0; i < ARRAY_SIZE(all_decoys); i++)
		if (chosen[i])
			TRY(send_decoy(writer, &all_decoys[i], err));
	return writer->finish(writer, err);
}

static int copy_in(const struct audit_sandbox *sandbox, const bool *chosen, struct vitro_error *err)
{
	const struct put_request put = { .path = sandbox->home, .make_parents = true };
	AUTO_FILE_REQUEST struct file_request transfer = FILE_REQUEST_INIT;
	HOLD_SIGPIPE;

	TRY(file_request_open_put(&transfer, sandbox->control_fd, &put, err));
	return file_request_finish(&transfer, send_decoys(transfer.writer, chosen, err), err);
}

int decoys_plant(struct decoys *decoys, const struct audit_sandbox *sandbox, struct strlist *gaps,
		 struct vitro_error *err)
{
	bool chosen[ARRAY_SIZE(all_decoys)];
	struct vitro_error problem;

	if (choose_decoys(decoys, sandbox, chosen, gaps) < 0)
		return error_no_memory(err);
	if (decoys->files.count == 0 || copy_in(sandbox, chosen, &problem) == 0)
		return 0;
	decoys_release(decoys);
	if (strlist_take(gaps, format_text("no decoy could be planted: %s", problem.message)) < 0)
		return error_no_memory(err);
	return 0;
}

static bool is_still_fake(int control_fd, const char *path)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	return files_read(control_fd, path, MAX_DECOY_SIZE, &(struct strlist){ 0 }, &bytes, NULL) ==
		       0 &&
	       strstr(buffer_text(&bytes), FAKE);
}

int decoys_remove(const struct decoys *decoys, const struct audit_sandbox *sandbox,
		  struct vitro_error *err)
{
	const int control_fd = sandbox->control_fd;

	for (size_t i = 0; i < decoys->files.count; i++)
		if (is_still_fake(control_fd, decoys->files.items[i]))
			TRY(files_remove(control_fd, decoys->files.items[i], err));
	/* This fails if the command has put something in the directory, which should then stay. */
	for (size_t i = decoys->directories.count; i-- > 0;)
		files_remove(control_fd, decoys->directories.items[i], NULL);
	return 0;
}
