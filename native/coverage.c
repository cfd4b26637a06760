// Watches the code of libraries that a host has loaded, by their counters or by breakpoints that spring once.
// It changes this process's memory only. src/executor/native/runtime.ts compiles it.
#define _GNU_SOURCE
#include "coverage.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INT3 = 0xcc, PAGE = 4096, POPULATE_WRITE = 23 };

// A file that src/executor/native/plans.ts writes. Its addresses count from where the library is loaded.
struct plan {
  uint32_t size;
  // The address of a byte for each point. Without one, each point gets a breakpoint.
  uint32_t counters;
  // Whether every job is to report a breakpoint that it reaches.
  uint32_t repeats;
  // Those of breakpoints are ascending.
  uint32_t addresses[];
};

struct point {
  uint8_t original;
  bool is_armed : 1, is_settled : 1;
};

static struct library {
  struct library *next;
  const struct plan *plan;
  uint8_t *base;
  // The id of its first point.
  uint32_t first;
  struct point *points;
  // The points that have sprung and weren't armed again. `taken` of them have been reported.
  uint32_t *sprung, sprung_count, taken;
  bool has_begun, is_writable;
} *libraries;

static uint32_t total;
// This process's own, as a file. Where the system allows it, that is five times as quick as changing a page's rights.
static int memory = -1;
static atomic_flag busy = ATOMIC_FLAG_INIT;

// A mutex may not be used in a signal's handler.
static void lock(void) {
  while (atomic_flag_test_and_set(&busy)) sched_yield();
}

static void unlock(void) { atomic_flag_clear(&busy); }

// The file is still its parent's memory.
static void start_child(void) {
  close(memory);
  memory = -1;
  unlock();
}

static uint8_t *page_of(uint8_t *place) { return place - (uintptr_t)place % PAGE; }

// Code is writable only while we patch it, so a stray write of the compiler's still crashes.
static int protect(uint8_t *first, uint8_t *last, bool is_writable) {
  return mprotect(page_of(first), last + 1 - page_of(first), PROT_READ | PROT_EXEC | (is_writable ? PROT_WRITE : 0));
}

static uint8_t *place_of(const struct library *library, uint32_t at) {
  return library->base + library->plan->addresses[at];
}

static int set_writable(struct library *library, bool is_writable) {
  if (library->is_writable == is_writable) return 0;
  if (protect(place_of(library, 0), place_of(library, library->plan->size - 1), is_writable)) return -1;
  library->is_writable = is_writable;
  return 0;
}

static void arm(struct library *library, uint32_t at) {
  if (library->points[at].is_armed || set_writable(library, true) != 0) return;
  library->points[at].original = *place_of(library, at);
  library->points[at].is_armed = true;
  *place_of(library, at) = INT3;
}

#ifdef __x86_64__
static struct sigaction previous;

static void restore(uint8_t *place, uint8_t byte) {
  if (pwrite(memory, &byte, 1, (off_t)place) == 1) return;
  protect(place, place, true);
  *place = byte;
  protect(place, place, false);
}

// Whether the breakpoint at this place is ours. If it is, the instruction is back.
static bool spring(struct library *library, uint8_t *place) {
  if (library->plan->counters) return false;
  uint32_t at = 0;
  for (uint32_t end = library->plan->size - 1; at < end;) {
    uint32_t middle = at + (end - at) / 2;
    if (place_of(library, middle) < place) at = middle + 1;
    else end = middle;
  }
  if (place_of(library, at) != place) return false;
  lock();
  // Another thread may have met it at the same time.
  if (library->points[at].is_armed) {
    restore(place, library->points[at].original);
    library->points[at].is_armed = false;
    library->sprung[library->sprung_count++] = at;
  }
  bool is_ours = *place != INT3 || library->points[at].is_armed;
  unlock();
  return is_ours;
}

static void on_trap(int number, siginfo_t *info, void *context) {
  greg_t *next = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  bool is_instruction = info->si_code > 0, is_ours = false;
  int error = errno;
  for (struct library *library = libraries; library && is_instruction && !is_ours; library = library->next)
    is_ours = spring(library, (uint8_t *)*next - 1);
  errno = error;
  if (is_ours) {
    --*next;
  } else if (previous.sa_handler == SIG_DFL || (previous.sa_handler == SIG_IGN && is_instruction)) {
    signal(number, SIG_DFL);
    raise(number);
  } else if (previous.sa_handler != SIG_IGN) {
    if (previous.sa_flags & SA_SIGINFO) previous.sa_sigaction(number, info, context);
    else previous.sa_handler(number);
  }
}

// For each job, as the compiler may have set a handler of its own since the last.
static void catch_traps(void) {
  struct sigaction ours = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER}, theirs;
  sigfillset(&ours.sa_mask);
  // Their handler may run code that has breakpoints.
  sigdelset(&ours.sa_mask, SIGTRAP);
  sigaction(SIGTRAP, &ours, &theirs);
  if (theirs.sa_sigaction != on_trap) previous = theirs;
}
#else
static void catch_traps(void) {}
#endif

static const char *problem(const char *path, const char *what) {
  static char text[PAGE];
  snprintf(text, sizeof text, "%s: %s", path, what);
  return text;
}

static const struct plan *read_plan(const char *path) {
  struct stat status;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return NULL;
  const struct plan *plan =
      fstat(file, &status) ? MAP_FAILED : mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return plan != MAP_FAILED && status.st_size == (off_t)sizeof(uint32_t) * (3 + (off_t)plan->size) ? plan : NULL;
}

const char *equifuzz_watch(const char *path, const char *plan_path) {
  struct link_map *loaded;
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &loaded)) return problem(path, "it isn't loaded as a shared library");
  const struct plan *plan = read_plan(plan_path);
  if (!plan) return problem(plan_path, "it can't be read. Remove it, and it is made again");
  struct library *library = calloc(1, sizeof *library);
  struct point *points = calloc(plan->size, sizeof *points);
  uint32_t *sprung = calloc(plan->size, sizeof *sprung);
  if (!library || !points || !sprung) return problem(path, strerror(ENOMEM));
  uint8_t *base = (uint8_t *)loaded->l_addr;
  *library = (struct library){
      .next = libraries, .plan = plan, .base = base, .first = total, .points = points, .sprung = sprung};
  if (!plan->counters && (set_writable(library, true) || set_writable(library, false)))
    return problem(path, "this system doesn't let a process set breakpoints in its own code");
  if (!libraries) pthread_atfork(lock, unlock, start_child);
  if (!plan->counters && memory < 0) memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
  libraries = library;
  total += plan->size;
  return NULL;
}

static bool has(const struct library *library, uint32_t id) { return id - library->first < library->plan->size; }

void equifuzz_settle(const uint32_t *ids, size_t count) {
  lock();
  for (struct library *library = libraries; library; library = library->next)
    for (size_t each = 0; each < count; each++)
      if (has(library, ids[each])) library->points[ids[each] - library->first].is_settled = true;
  unlock();
}

static void arm_all(struct library *library) {
  uint8_t *start = page_of(place_of(library, 0));
  set_writable(library, true);
  // Every page is about to be copied, which is quicker in one go. An old kernel refuses, and that does no harm.
  madvise(start, place_of(library, library->plan->size - 1) + 1 - start, POPULATE_WRITE);
  for (uint32_t at = 0; at < library->plan->size; at++)
    if (!library->points[at].is_settled) arm(library, at);
}

static void arm_again(struct library *library, const uint32_t *ids, size_t count, bool repeats) {
  if (!library->has_begun) arm_all(library);
  library->has_begun = true;
  // `sprung` must not hold a point that is armed, or it could come to hold it twice.
  if (repeats || library->plan->repeats || count > 0) library->taken = 0;
  while (library->sprung_count > library->taken) {
    uint32_t at = library->sprung[--library->sprung_count];
    if (!library->points[at].is_settled) arm(library, at);
  }
  for (size_t each = 0; each < count; each++)
    if (has(library, ids[each])) arm(library, ids[each] - library->first);
  set_writable(library, false);
}

void equifuzz_begin(const uint32_t *ids, size_t count, bool repeats) {
  lock();
  for (struct library *library = libraries; library; library = library->next)
    if (library->plan->counters) {
      memset(library->base + library->plan->counters, 0, library->plan->size);
      for (size_t each = 0; each < count; each++)
        if (has(library, ids[each])) library->points[ids[each] - library->first].is_settled = false;
    } else {
      catch_traps();
      arm_again(library, ids, count, repeats);
    }
  unlock();
}

size_t equifuzz_take(uint32_t *ids) {
  size_t count = 0;
  lock();
  for (struct library *library = libraries; library; library = library->next) {
    const uint8_t *counters = library->base + library->plan->counters;
    for (uint32_t at = 0, size = library->plan->counters ? library->plan->size : 0; at < size; at++) {
      uint64_t eight = 1;
      if (size - at >= sizeof eight) memcpy(&eight, counters + at, sizeof eight);
      if (!eight) at += sizeof eight - 1;
      else if (counters[at] && !library->points[at].is_settled) ids[count++] = library->first + at;
    }
    while (library->taken < library->sprung_count) ids[count++] = library->first + library->sprung[library->taken++];
  }
  unlock();
  return count;
}
