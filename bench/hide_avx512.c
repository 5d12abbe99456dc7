/* Preloaded, it makes CPUID deny AVX-512. OpenVINO's own setting does not reach its MLAS kernels, which ask the
 * processor. The kernel traps each CPUID, where the processor lets it, and the handler gives the answer. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(long allowed) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed);
}

static void answer_cpuid(int number, siginfo_t *fault, void *context) {
    static const unsigned char opcode[] = {0x0f, 0xa2};
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const void *instruction = (const void *)registers[REG_RIP]; // NOLINT(performance-no-int-to-ptr)
    if (fault->si_code != SI_KERNEL || memcmp(instruction, opcode, sizeof opcode) != 0) {
        signal(number, SIG_DFL); /* a real fault, which happens again on return */
        return;
    }
    unsigned leaf = (unsigned)registers[REG_RAX], subleaf = (unsigned)registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0)
        b &= ~(unsigned)(bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
    registers[REG_RAX] = a;
    registers[REG_RBX] = b;
    registers[REG_RCX] = c;
    registers[REG_RDX] = d;
    registers[REG_RIP] += sizeof opcode;
}

__attribute__((constructor)) static void trap_cpuid(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer_cpuid, .sa_flags = SA_SIGINFO}, NULL);
    allow_cpuid(0);
}

int cpuid_shows_avx512(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX512F;
}
