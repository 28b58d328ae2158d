#include "frontend/cli/output/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text/utf8.h"
#include "frontend/cli/output/text.h"

enum { GAP = 2 };

int table_open(struct table *table, const char *headings, struct vitro_error *err)
{
	*table = (struct table){ 0 };
	table->cells = open_memstream(&table->text, &table->size);
	if (!table->cells)
		return error_no_memory(err);
	fprintf(table->cells, "%s\n", headings);
	return 0;
}

void table_add(struct table *table, const char *text)
{
	text_write(table->cells, text);
	fputc('\t', table->cells);
}

void table_end_row(struct table *table)
{
	fputc('\n', table->cells);
}

static void measure(const char *text, size_t widths[TABLE_COLUMNS_MAX])
{
	for (size_t column = 0, size; *text; text += size + 1) {
		size = strcspn(text, "\t\n");

		size_t width = utf8_length(text, size);

		if (width > widths[column])
			widths[column] = width;
		column = text[size] == '\n' ? 0 : (column + 1) % TABLE_COLUMNS_MAX;
	}
}

static void print_cells(const char *text, const size_t widths[TABLE_COLUMNS_MAX])
{
	/* Padding waits for the next cell that has text, so that no line ends in spaces. */
	size_t padding = 0;

	for (size_t column = 0, size; *text; text += size + 1) {
		size = strcspn(text, "\t\n");
		if (size > 0) {
			printf("%*s%.*s", (int)padding, "", (int)size, text);
			padding = 0;
		}
		if (text[size] == '\n') {
			putchar('\n');
			column = padding = 0;
		} else {
			padding += widths[column] - utf8_length(text, size) + GAP;
			column = (column + 1) % TABLE_COLUMNS_MAX;
		}
	}
}

int table_print(struct table *table, struct vitro_error *err)
{
	size_t widths[TABLE_COLUMNS_MAX] = { 0 };
	bool whole = !ferror(table->cells);

	whole = fclose(table->cells) == 0 && whole && table->text;
	if (whole) {
		measure(table->text, widths);
		print_cells(table->text, widths);
	}
	free(table->text);
	return whole ? 0 : error_no_memory(err);
}
