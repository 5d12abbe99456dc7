/* One HTML page that loads nothing else. Plots are inline SVG, and the script only filters the table. */
#ifndef CLI_PAGE_H
#define CLI_PAGE_H

#include <stdio.h>

void page_start(FILE *stream, const char *title);
/* Users' text stays text. */
void page_text(FILE *stream, const char *text);

/* `top` labels the top of the axis. */
void page_start_plot(FILE *stream, const char *title, const char *caption, const char *top, size_t bars);
/* A link to the row whose id is "t" and `row`. Heights are shares of the plot's; the part that is bad is on top. */
void page_bar(FILE *stream, size_t position, size_t row, const char *name, double good, double bad);
void page_finish_plot(FILE *stream);

/* The page ends with a search box and the body of a table, whose first two cells the box searches. */
void page_finish(FILE *stream);

#endif
