#include "fs/lower_stack.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/descriptor.h"
#include "fs/transfer/overlay.h"

/* Takes ownership of `fd`. */
static int push(struct lower_stack *stack, int fd)
{
	int *slot = fd < 0 ? NULL : ARRAY_ADD(stack->directories, stack->count);

	if (!slot) {
		close_fd(&fd);
		return -1;
	}
	*slot = fd;
	return 0;
}

int lower_stack_open(struct lower_stack *stack, const int *tops, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(push(stack, fcntl(tops[i], F_DUPFD_CLOEXEC, 0)));
	return 0;
}

int lower_stack_enter(const struct lower_stack *stack, const char *name, struct lower_stack *child)
{
	for (size_t i = 0; i < stack->count && !child->is_closed; i++) {
		int fd = openat(stack->directories[i], name,
				O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (fd < 0 && (errno == ENOENT || errno == EACCES))
			continue;
		/* Anything but a directory hides the directories below it. */
		child->is_closed = fd < 0 ? errno == ENOTDIR || errno == ELOOP : is_opaque(fd);
		if (fd >= 0 || !child->is_closed)
			TRY(push(child, fd));
	}
	return 0;
}

void lower_stack_release(struct lower_stack *stack)
{
	close_fds(stack->directories, stack->count);
	free(stack->directories);
	*stack = (struct lower_stack){ 0 };
}

int lower_stack_find(const struct lower_stack *stack, const char *name, int *directory,
		     struct stat *st)
{
	for (size_t i = 0; i < stack->count; i++) {
		*directory = stack->directories[i];
		if (fstatat(*directory, name, st, AT_SYMLINK_NOFOLLOW) == 0)
			return !is_whiteout(st);
		if (errno != ENOENT && errno != EACCES)
			return -1;
	}
	return 0;
}

bool lower_stack_has(const struct lower_stack *stack, const char *name)
{
	struct stat st;

	for (size_t i = 0; i < stack->count; i++)
		if (fstatat(stack->directories[i], name, &st, AT_SYMLINK_NOFOLLOW) == 0)
			return true;
	return false;
}
