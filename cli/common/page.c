#include "common/page.h"

#include "common/report.h"

#include <stdlib.h>
#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<style>\n"
    ":root { color-scheme: light dark; font: 14px system-ui, sans-serif }\n"
    "body { max-width: 90rem; margin: 2rem auto; padding: 0 1rem }\n"
    "h1 { font-size: 1.4rem; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin: 1.6rem 0 .2rem }\n"
    "p { margin: .2rem 0 .6rem } small, .axis { opacity: .7 }\n"
    ".plot { display: flex; gap: .5rem; height: 8rem }\n"
    ".plot svg { flex: 1; min-width: 0; border: solid #8888; border-width: 0 0 1px 1px }\n"
    ".axis { display: flex; flex-direction: column; justify-content: space-between; width: 3rem; text-align: right }\n"
    "svg { fill: #4a82c4 } svg .bad { fill: #d9622b } svg a:hover { opacity: .6 } .reach { fill: transparent }\n"
    "input { font: inherit; width: 20rem; margin-bottom: .5rem }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }\n"
    "th, td { padding: .25rem .6rem; border-bottom: 1px solid #8884; text-align: right; white-space: nowrap }\n"
    "th { position: sticky; top: 0; background: Canvas }\n"
    "tr > :nth-child(-n+3) { text-align: left }\n"
    "td:first-child { white-space: normal; overflow-wrap: anywhere; min-width: 12rem }\n"
    "td small { display: block; max-height: 2.6em; overflow: auto }\n"
    "td svg { width: 12rem; height: 2rem; display: block } td.bad { color: #d9622b; font-weight: bold }\n"
    "tr { scroll-margin-top: 3rem } tr:target { background: #4a82c433 }\n"
    "</style>\n";

static const char tail[] =
    "</tbody></table>\n<script>\n"
    "document.querySelector('input').addEventListener('input', event => {\n"
    "  const wanted = event.target.value.toLowerCase();\n"
    "  for (const row of document.querySelectorAll('tbody tr'))\n"
    "    row.hidden = ![0, 1].some(i => row.cells[i].textContent.toLowerCase().includes(wanted));\n"
    "});\n</script>\n</html>\n";

void page_text(FILE *stream, const char *text) {
    char *escaped = escape_text(text);
    for (const char *at = escaped; *at; at++)
        fprintf(stream, strchr("&<>\"'", *at) ? "&#%d;" : "%c", *at);
    free(escaped);
}

void page_start_plot(FILE *stream, const char *title, const char *caption, const char *top, size_t bars) {
    fprintf(stream,
            "<h2>%s</h2>\n<p>%s</p>\n<div class=plot><div class=axis><span>%s</span><span>0</span></div>"
            "<svg role=img aria-label='%s' viewBox='0 0 %zu 1' preserveAspectRatio=none>\n",
            title, caption, top, title, bars < 24 ? 24 : bars);
}

void page_bar(FILE *stream, size_t position, size_t row, const char *name, double good, double bad) {
    fprintf(stream, "<a href=#t%zu><title>", row);
    page_text(stream, name);
    fprintf(stream,
            "</title><path class=reach d='M%zu 0h1v1h-1z'/><path d='M%zu.1 1v-%.4fh.8V1z'/>"
            "<path class=bad d='M%zu.1 %.4fv-%.4fh.8v%.4fz'/></a>\n",
            position, position, good, position, 1 - good, bad, bad);
}

void page_finish_plot(FILE *stream) {
    fputs("</svg></div>\n", stream);
}

void page_start(FILE *stream, const char *title) {
    fprintf(stream, "%s<title>", head);
    page_text(stream, title);
    fputs("</title>\n<h1>", stream);
    page_text(stream, title);
    fputs("</h1>\n", stream);
}

void page_finish(FILE *stream) {
    fputs(tail, stream);
}
