/* Lists what the workload's processes have open. */
#pragma once

struct supervisor;

/* `link` is a path in /proc, which can be followed until the function returns. */
typedef void open_file_visitor(const char *link, void *context);

/* Visits every descriptor and every working directory. */
void open_files_visit(const struct supervisor *sup, open_file_visitor *visit, void *context);
