/* Version numbers as users write them. */
#pragma once

/* The release that text such as "0.50", "1.0.0" or "1.1.0-draft" names, or 0. */
int tosa_parse_release(const char *text);
