// An addon for Node that does what breakpoints might get wrong. Each function gives a number, unless it crashes.
#include <node_api.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static int harmless(void) { return 1; }
static int raises_trap(void) { return raise(SIGTRAP); }
static int writes_null(void) { return *(volatile int *)0 = 0; }
static int writes_code(void) { return *(volatile char *)harmless = 0; }

static int has_breakpoint(void) {
  __asm__ volatile("jmp 1f\n1: int3");
  return 0;
}

static volatile int handled;
static void on_trap(int number) { handled = number; }
static int sets_handler(void) { return signal(SIGTRAP, on_trap) != SIG_ERR; }
static int handles_trap(void) { return raise(SIGTRAP) + handled; }

// Its table follows its code, and reads as two sound instructions and a third.
int reads_table(void);
__asm__(
    ".text\n.hidden reads_table\nreads_table: .cfi_startproc\n"
    "lea 1f(%rip), %rax\nmov (%rax), %eax\nret\n1: .long 0x5050c350\n.cfi_endproc");

#define TEN(x) x x x x x x x x x x
static pthread_barrier_t start;

static void *count(void *sum) {
  pthread_barrier_wait(&start);
  TEN(TEN(TEN(if (sum) ++*(volatile int *)sum;)))
  return NULL;
}

static int races(void) {
  enum { THREADS = 8 };
  pthread_t threads[THREADS];
  int sums[THREADS] = {0}, total = 0;
  pthread_barrier_init(&start, NULL, THREADS);
  for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, count, &sums[at]);
  for (int at = 0; at < THREADS; at++) total += pthread_join(threads[at], NULL) + sums[at];
  return total;
}

static int forks(void) {
  int status;
  if (fork() == 0) _exit(harmless() + 6);
  wait(&status);
  return WEXITSTATUS(status);
}

static napi_value call(napi_env env, napi_callback_info info) {
  void *function;
  napi_value result;
  napi_get_cb_info(env, info, NULL, NULL, NULL, &function);
  napi_create_int32(env, ((int (*)(void))function)(), &result);
  return result;
}

#define OFFER(name) {#name, .method = call, .data = name}

NAPI_MODULE_INIT() {
  napi_property_descriptor all[] = {
      OFFER(harmless),     OFFER(raises_trap),  OFFER(writes_null), OFFER(writes_code), OFFER(has_breakpoint),
      OFFER(sets_handler), OFFER(handles_trap), OFFER(reads_table), OFFER(races),       OFFER(forks),
  };
  napi_define_properties(env, exports, sizeof all / sizeof *all, all);
  return exports;
}
