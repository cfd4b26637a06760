// coverage.h as an addon for Node. It declares the little that it uses of Node-API, whose headers not every Node has.
#include <limits.h>

#include "coverage.h"

typedef void *handle;
typedef handle callback(handle env, handle call);

// They are weak, so that Python can load the same file.
#define NODE_API __attribute__((weak)) int
NODE_API napi_get_cb_info(handle, handle, size_t *, handle *, handle *, void **);
NODE_API napi_get_value_string_utf8(handle, handle, char *, size_t, size_t *);
NODE_API napi_get_value_bool(handle, handle, bool *);
NODE_API napi_get_typedarray_info(handle, handle, int *, size_t *, void **, handle *, size_t *);
NODE_API napi_create_uint32(handle, uint32_t, handle *);
NODE_API napi_create_function(handle, const char *, size_t, callback *, void *, handle *);
NODE_API napi_set_named_property(handle, handle, const char *, handle);
NODE_API napi_throw_error(handle, const char *, const char *);

static handle argument(handle env, handle call, size_t at) {
  handle all[2];
  size_t count = 2;
  napi_get_cb_info(env, call, &count, all, NULL, NULL);
  return all[at];
}

struct ids {
  void *data;
  size_t count;
};

// The first argument, a Uint32Array.
static struct ids ids_of(handle env, handle call) {
  struct ids ids = {NULL, 0};
  napi_get_typedarray_info(env, argument(env, call, 0), NULL, &ids.count, &ids.data, NULL, NULL);
  return ids;
}

static handle watch(handle env, handle call) {
  char paths[2][PATH_MAX] = {"", ""};
  for (size_t at = 0; at < 2; at++) napi_get_value_string_utf8(env, argument(env, call, at), paths[at], PATH_MAX, NULL);
  const char *problem = equifuzz_watch(paths[0], paths[1]);
  if (problem) napi_throw_error(env, NULL, problem);
  return NULL;
}

static handle settle(handle env, handle call) {
  struct ids ids = ids_of(env, call);
  equifuzz_settle(ids.data, ids.count);
  return NULL;
}

static handle begin(handle env, handle call) {
  struct ids ids = ids_of(env, call);
  bool repeats = true;
  napi_get_value_bool(env, argument(env, call, 1), &repeats);
  equifuzz_begin(ids.data, ids.count, repeats);
  return NULL;
}

static handle take(handle env, handle call) {
  handle count = NULL;
  napi_create_uint32(env, equifuzz_take(ids_of(env, call).data), &count);
  return count;
}

static void offer(handle env, handle exports, const char *name, callback *function) {
  handle made = NULL;
  napi_create_function(env, name, SIZE_MAX, function, NULL, &made);
  napi_set_named_property(env, exports, name, made);
}

handle napi_register_module_v1(handle env, handle exports) {
  offer(env, exports, "watch", watch);
  offer(env, exports, "settle", settle);
  offer(env, exports, "begin", begin);
  offer(env, exports, "take", take);
  return exports;
}
