/* Writing a control register takes tens of cycles, so each is written only if it differs. */
#include "os/float_mode.h"

#if defined(__x86_64__)
/* A mode is MXCSR without its sticky flags, and above it the x87 control word, which parts of libc follow. */
enum { STICKY_FLAGS = 0x3f };
static const os_float_mode STANDARD = (os_float_mode)0x37f << 32 | 0x1f80;

static os_float_mode read_mode(void) {
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (os_float_mode)x87 << 32 | (__builtin_ia32_stmxcsr() & ~STICKY_FLAGS);
}

static void write_mode(os_float_mode mode) {
    uint16_t x87 = (uint16_t)(mode >> 32);
    /* An x87 flag that is left set would trap as soon as its exception was unmasked. */
    __asm__ volatile("fnclex; fldcw %0" : : "m"(x87));
    __builtin_ia32_ldmxcsr((uint32_t)mode | (__builtin_ia32_stmxcsr() & STICKY_FLAGS));
}
#else
static const os_float_mode STANDARD = 0;

static os_float_mode read_mode(void) {
    os_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void write_mode(os_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#endif

os_float_mode os_use_standard_float_mode(void) {
    os_float_mode earlier = read_mode();
    if (earlier != STANDARD)
        write_mode(STANDARD);
    return earlier;
}

void os_restore_float_mode(os_float_mode mode) {
    if (mode != read_mode())
        write_mode(mode);
}
