// Link this into a library that is built with SanitizerCoverage and with no sanitizer. Such code calls these functions,
// and can't be loaded without them. They have nothing to do, as equifuzz reads the counters where they lie.
#ifdef __cplusplus
extern "C" {
#endif

__attribute__((weak)) void __sanitizer_cov_8bit_counters_init(void) {}
__attribute__((weak)) void __sanitizer_cov_bool_flag_init(void) {}
__attribute__((weak)) void __sanitizer_cov_pcs_init(void) {}
__attribute__((weak)) void __sanitizer_cov_trace_pc_guard_init(void) {}
__attribute__((weak)) void __sanitizer_cov_trace_pc_guard(void) {}

#ifdef __cplusplus
}
#endif
