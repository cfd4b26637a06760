// The points of the watched libraries are numbered from 0, in the order in which they were added.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Adds a library that is loaded. Gives NULL, or what is wrong.
const char *equifuzz_watch(const char *path, const char *plan_path);

// These points need not be reported any more.
void equifuzz_settle(const uint32_t *ids, size_t count);

// Forgets what has run, and watches these points even if they are settled.
// A breakpoint that has been reported is armed again only with `repeats`, or if any point is named.
void equifuzz_begin(const uint32_t *ids, size_t count, bool repeats);

// Writes the points that were reached since, and gives their number. `ids` must have room for all points.
size_t equifuzz_take(uint32_t *ids);
