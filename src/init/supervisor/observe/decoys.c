/*
 * Detects reads of watched files. A watched open() names the reader, whichever link it uses, since
 * files are compared by inode. But a thread can change a path after the supervisor has read it, and
 * some processes cannot be read at all. So inotify watches too, and a read that no call explains is
 * reported without a process.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>

#include "base/text/affix.h"
#include "fs/path.h"
#include "init/supervisor/observe/state.h"
#include "init/supervisor/state.h"

/* IN_CLOSE_NOWRITE is the only sign of a file that is read through mmap(). */
#define READS (IN_ACCESS | IN_CLOSE_NOWRITE)

static void watch_file(struct observer *observer, char *path)
{
	struct decoys *decoys = &observer->decoys;
	struct decoy *decoy = &decoys->files[decoys->count];

	*decoy = (struct decoy){ .path = path, .fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) };
	if (decoy->fd >= 0 && fstat(decoy->fd, &decoy->st) == 0 &&
	    (decoy->watch = inotify_add_watch(decoys->events, path,
					      READS | IN_OPEN | IN_DONT_FOLLOW)) >= 0) {
		decoys->count++;
		return;
	}
	event_queue_gap(&observer->queue, TOPIC_DECOYS, 0, "cannot watch %s: %s", path,
			strerror(errno));
	close_fd(&decoy->fd);
}

static void watch_directory(struct observer *observer, const char *path)
{
	struct resolved directory;

	if (resolve_path(getpid(), AT_FDCWD, path, true, &directory) &&
	    strlist_add(&observer->decoys.directories, directory.path) < 0)
		observer->queue.has_lost_one = true;
}

void decoys_open(struct observer *observer, const struct supervisor *sup)
{
	struct decoys *decoys = &observer->decoys;

	if (decoys->paths.count == 0)
		return;
	decoys->sup = sup;
	decoys->copies_before = sup->file_readers;
	decoys->files = calloc(decoys->paths.count, sizeof(*decoys->files));
	decoys->events = decoys->files ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	if (decoys->events < 0)
		event_queue_gap(&observer->queue, TOPIC_DECOYS, EVENT_TOTAL,
				"inotify cannot be used: %s", strerror(errno));
	for (size_t i = 0; i < decoys->paths.count; i++) {
		if (ends_with(decoys->paths.items[i], "/"))
			watch_directory(observer, decoys->paths.items[i]);
		else if (decoys->events >= 0)
			watch_file(observer, decoys->paths.items[i]);
	}
}

static void report_unknown_reader(struct observer *observer, struct decoy *decoy)
{
	const struct decoys *decoys = &observer->decoys;

	decoy->has_unknown_reader = true;
	event_queue_add(&observer->queue, &(struct event){ .topic = TOPIC_DECOYS,
							   .command = NO_COMMAND,
							   .text = decoy->path });
	/* It has nothing more to tell, and a flood of its events could crowd out another's. */
	inotify_rm_watch(decoys->events, decoy->watch);
	if (decoys->sup->file_readers != decoys->copies_before)
		event_queue_gap(&observer->queue, TOPIC_DECOYS, 0,
				"files were copied out or compared while the command ran, "
				"and that may be what read %s",
				decoy->path);
}

static void see_event(struct observer *observer, struct decoy *decoy, uint32_t mask)
{
	if ((mask & IN_OPEN) && decoy->expected_opens == 0)
		decoy->has_unexplained_open = true;
	else if (mask & IN_OPEN)
		decoy->expected_opens--;
	if ((mask & READS) && !decoy->has_unknown_reader &&
	    (decoy->has_unexplained_open || decoy->readers == 0))
		report_unknown_reader(observer, decoy);
	if ((mask & IN_CLOSE_NOWRITE) && decoy->readers > 0)
		decoy->readers--;
}

void decoys_check(struct observer *observer)
{
	struct decoys *decoys = &observer->decoys;
	char bytes[4096];
	ssize_t got;

	/* The bound keeps a flood from holding up the supervisor, and exceeds the kernel's queue.
	 */
	for (int reads = 0; reads < 128 && decoys->events >= 0 &&
			    (got = read(decoys->events, bytes, sizeof(bytes))) > 0;
	     reads++) {
		struct inotify_event event;

		for (size_t at = 0; at < (size_t)got; at += sizeof(event) + event.len) {
			memcpy(&event, bytes + at, sizeof(event));
			decoys->has_overflowed |= (event.mask & IN_Q_OVERFLOW) != 0;
			for (size_t i = 0; i < decoys->count; i++)
				if (decoys->files[i].watch == event.wd)
					see_event(observer, &decoys->files[i], event.mask);
		}
	}
}

static bool is_decoy(struct decoy *decoy, const struct resolved *file)
{
	/* An overlay may give a file another inode number when it copies it up. */
	if (strcmp(decoy->path, file->path) == 0)
		fstat(decoy->fd, &decoy->st);
	return is_same_file(&decoy->st, &file->st);
}

void decoys_see_open(struct observer *observer, struct task *task, const struct resolved *file,
		     bool reads)
{
	for (size_t i = 0; i < observer->decoys.count; i++) {
		struct decoy *decoy = &observer->decoys.files[i];
		struct event event;

		if (!is_decoy(decoy, file))
			continue;
		/* This call must not explain what happened before it. */
		decoys_check(observer);
		event = task_event(task, TOPIC_DECOYS);
		if (!notification_is_waiting(task->listener, task->notification))
			return;
		decoy->expected_opens++;
		decoy->readers += reads;
		event.text = decoy->path;
		if (reads)
			event_queue_add(&observer->queue, &event);
	}
}

void decoys_release(struct decoys *decoys)
{
	close_fd(&decoys->events);
	for (size_t i = 0; i < decoys->count; i++)
		close_fd(&decoys->files[i].fd);
	strlist_release(&decoys->paths);
	strlist_release(&decoys->directories);
	free(take_pointer(&decoys->files));
}
