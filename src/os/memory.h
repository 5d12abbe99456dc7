/* Pages of memory, and files mapped into them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { OS_HUGE_PAGE = 2 << 20 };

/* Asks for huge pages wherever whole ones fit in the range. It is only advice. */
void os_prefer_huge_pages(void *start, size_t bytes);

/* A file, mapped to be read. If another program cuts it short, it reads as zeros instead of ending the process. */
typedef struct os_mapping os_mapping;

/* Returns 0, or the number of the system's problem. */
int os_map(int descriptor, size_t bytes, os_mapping **mapping);
const void *os_mapped_data(const os_mapping *mapping);
/* Whether zeros have taken the file's place. */
bool os_mapping_is_lost(const os_mapping *mapping);
/* Lets the system drop these bytes from memory, if they lie in the mapping. They come back if read again. */
void os_evict(const os_mapping *mapping, const void *data, size_t bytes);
void os_unmap(os_mapping *mapping);
