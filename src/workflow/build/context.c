#include "workflow/build/context.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text/quantity.h"
#include "fs/mount_table.h"
#include "fs/tar/tar_writer.h"
#include "fs/transfer/sender.h"
#include "host/home.h"
#include "workflow/build/credentials.h"
#include "workflow/build/dockerignore.h"

/* Above the coarsest tick of a kernel's clock for files. */
#define SETTLED_NS (20 * MILLISECOND)
#define MOST_NAMED 20

struct selection {
	const struct strlist *ignored;
	struct stat left_out[2]; /* the directory of the results, and VITRO_HOME */
};

static struct selection select_for(const struct build_job *job)
{
	struct selection selection = { .ignored = &job->recipe.ignored };
	AUTO_FREE char *home = NULL;

	/* One that is not there keeps an inode of 0, which no file has. */
	if (job->build->left_out)
		stat(job->build->left_out, &selection.left_out[0]);
	if (home_path(&home, NULL) == 0)
		stat(home, &selection.left_out[1]);
	return selection;
}

static enum sender_choice choose_by_patterns(const struct selection *selection,
					     const struct walk_entry *entry)
{
	const mode_t mode = entry->st.st_mode;

	for (size_t i = 0; i < ARRAY_SIZE(selection->left_out); i++)
		if (entry->st.st_ino == selection->left_out[i].st_ino &&
		    entry->st.st_dev == selection->left_out[i].st_dev)
			return SEND_NOTHING;
	if (!S_ISDIR(mode) && !S_ISREG(mode) && !S_ISLNK(mode))
		return SEND_NOTHING;
	if (S_ISDIR(mode) && is_kernel_interface(entry->dir, entry->name))
		return SEND_NOTHING;
	if (!is_ignored(selection->ignored, entry->path))
		return SEND_ALL;
	return S_ISDIR(mode) && may_hold_exception(selection->ignored, entry->path) ? SEND_ALL
										    : SEND_NOTHING;
}

static bool is_withheld(const struct selection *selection, const struct walk_entry *entry)
{
	return holds_credentials(entry) && !is_asked_for(selection->ignored, entry->path);
}

static enum sender_choice choose(void *context, const struct walk_entry *entry)
{
	return choose_by_patterns(context, entry) == SEND_ALL && !is_withheld(context, entry)
		       ? SEND_ALL
		       : SEND_NOTHING;
}

struct stamper {
	struct hasher *hasher;
	struct timespec newest;
};

/* A directory's own times also move with the files that are left out. */
static void stamp_entry(struct stamper *stamper, const char *path, const struct stat *st)
{
	const uint64_t facts[] = { st->st_mode, st->st_ino, (uint64_t)st->st_size,
				   (uint64_t)st->st_ctim.tv_sec, (uint64_t)st->st_ctim.tv_nsec };

	hasher_add(stamper->hasher, path, strlen(path) + 1);
	hasher_add(stamper->hasher, facts, S_ISDIR(st->st_mode) ? sizeof(*facts) : sizeof(facts));
	if (!S_ISDIR(st->st_mode) && is_earlier(stamper->newest, st->st_ctim))
		stamper->newest = st->st_ctim;
}

static int stamp_directory(struct build_job *job, struct stamper *stamper)
{
	const char *top = job->outcome->target.path;
	struct selection selection = select_for(job);
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found = walk_start(&walk, AT_FDCWD, top);

	while (found >= 0 && (found = walk_next(&walk, &entry)) > 0) {
		if (entry.event == WALK_UNREADABLE)
			return error_set(job->err, VITRO_E_IO, "cannot read %s/%s: %s", top,
					 entry.path, strerrordesc_np(entry.cause));
		if (entry.event != WALK_ENTRY)
			continue;
		if (choose_by_patterns(&selection, &entry) != SEND_ALL) {
			walk_skip(&walk);
		} else if (is_withheld(&selection, &entry)) {
			if (strlist_add(&job->recipe.credentials, entry.path) < 0)
				return error_no_memory(job->err);
			/* The name alone, for the stored .dockerignore to follow. */
			hasher_add(stamper->hasher, entry.path, strlen(entry.path) + 1);
		} else {
			stamp_entry(stamper, entry.path, &entry.st);
		}
	}
	strlist_sort(&job->recipe.credentials);
	return found < 0 ? error_from_errno(job->err, "cannot read %s", top) : 0;
}

/* A file system that keeps whole seconds may round to two. */
static bool has_settled(struct timespec changed, struct timespec now)
{
	const double age = (double)(now.tv_sec - changed.tv_sec) * SECOND +
			   (double)(now.tv_nsec - changed.tv_nsec);

	return age > (double)(changed.tv_nsec ? SETTLED_NS : 2 * SECOND);
}

int context_stamp(struct build_job *job, struct digest *stamp)
{
	const struct target *target = &job->outcome->target;
	AUTO_HASHER struct hasher *hasher = NULL;
	struct stamper stamper = { 0 };
	struct timespec now;
	struct stat st;

	clock_gettime(CLOCK_REALTIME, &now);
	TRY(hasher_new(&hasher, job->err));
	stamper.hasher = hasher;
	if (stat(target->path, &st) < 0)
		return error_from_path(job->err, "cannot read %s", target->path);
	stamp_entry(&stamper, target->path, &st);
	if (!target->file)
		TRY(stamp_directory(job, &stamper));
	return has_settled(stamper.newest, now) ? hasher_finish(hasher, stamp, job->err) : 0;
}

/* Passes records on as root's, and digests them on the way. */
struct packer {
	struct sink sink;
	struct sink *tar;
	struct hasher *hasher;
	const struct build_job *job;
	uint64_t size;
};

static int pack_record(struct sink *sink, const struct record *record, struct vitro_error *err)
{
	struct packer *packer = (struct packer *)sink;
	const uint64_t disk = packer->job->spec->blueprint.settings.limits[VITRO_DISK].value;
	const uint64_t facts[] = { record->type, record->mode,
				   record->type == RECORD_FILE ? record->size : 0 };
	const char *link = record->target ? record->target : "";
	struct record adopted = *record;

	TRY(job_check_cancel(packer->job));
	if (record->type == RECORD_FILE && (packer->size += record_data_size(record)) > disk)
		return with_hint(error_set(err, VITRO_E_TOO_LARGE,
					   "the target is larger than the disk limit of %s",
					   describe_size(disk).text),
				 err, "raise --disk, or list what is not needed in " IGNORE_FILE);
	adopted.uid = adopted.gid = 0;
	hasher_add(packer->hasher, record->path, strlen(record->path) + 1);
	hasher_add(packer->hasher, link, strlen(link) + 1);
	hasher_add(packer->hasher, facts, sizeof(facts));
	return packer->tar->add(packer->tar, &adopted, err);
}

static int pack_bytes(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		      struct vitro_error *err)
{
	const struct packer *packer = (struct packer *)sink;

	hasher_add(packer->hasher, &offset, sizeof(offset));
	hasher_add(packer->hasher, bytes, size);
	return packer->tar->write(packer->tar, offset, bytes, size, err);
}

static int pack_end(struct sink *sink, uint64_t size, struct vitro_error *err)
{
	const struct packer *packer = (struct packer *)sink;

	return packer->tar->end_file(packer->tar, size, err);
}

static int pack_finish(struct sink *sink, struct vitro_error *err)
{
	const struct packer *packer = (struct packer *)sink;

	return packer->tar->finish(packer->tar, err);
}

int context_pack(const struct build_job *job, int fd, struct digest *content)
{
	const struct target *target = &job->outcome->target;
	struct selection selection = select_for(job);
	const struct sender_options options = { .label = target->path,
						.choose = choose,
						.context = &selection };
	AUTO_HASHER struct hasher *hasher = NULL;
	AUTO_SINK struct sink *tar = NULL;
	struct packer packer = {
		.sink = { .add = pack_record,
			  .write = pack_bytes,
			  .end_file = pack_end,
			  .finish = pack_finish },
		.job = job,
	};

	TRY(hasher_new(&hasher, job->err));
	TRY(tar_writer_new(fd, &(struct tar_write_options){ .name = target->file }, &tar,
			   job->err));
	packer.tar = tar;
	packer.hasher = hasher;
	TRY(sender_run(AT_FDCWD, target->path, &options, &packer.sink, job->err));
	if (lseek(fd, 0, SEEK_SET) < 0)
		return error_from_errno(job->err, "cannot make an archive of %s", target->path);
	return hasher_finish(hasher, content, job->err);
}

int context_note_credentials(const struct build_job *job)
{
	const struct strlist *paths = &job->recipe.credentials;
	AUTO_BUFFER struct buffer names = { 0 };

	if (paths->count == 0)
		return 0;
	for (size_t i = 0; i < paths->count && i < MOST_NAMED; i++)
		if (buffer_printf(&names, "%s%s", i > 0 ? ", " : "", paths->items[i]) < 0)
			return error_no_memory(job->err);
	if ((paths->count > MOST_NAMED &&
	     buffer_printf(&names, " and %zu more", paths->count - MOST_NAMED) < 0) ||
	    strlist_take(&job->outcome->target.notes,
			 format_text("left out as credentials: %s; a line !PATH in " IGNORE_FILE
				     " copies one",
				     names.data)) < 0)
		return error_no_memory(job->err);
	return 0;
}
