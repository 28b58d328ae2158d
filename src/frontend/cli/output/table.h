/* Aligned columns on stdout. Running out of memory is reported once, by table_print(). */
#pragma once

#include <stdio.h>
#include <vitro.h>

enum { TABLE_COLUMNS_MAX = 8 };

struct table {
	/*
	 * The escaped cells, separated by tabs and newlines. Escaping removes those from the text.
	 */
	FILE *cells;
	char *text;
	size_t size;
};

/* `headings` are separated by tabs. The table must not move until it is printed. */
int table_open(struct table *table, const char *headings, struct vitro_error *err);
/* Escapes `text` and ends its cell. */
void table_add(struct table *table, const char *text);
/* What was written to `cells` since the last table_add() is the row's last cell. */
void table_end_row(struct table *table);
/* Prints the table and releases it. */
int table_print(struct table *table, struct vitro_error *err);
