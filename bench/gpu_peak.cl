/* Loops of multiply-adds that wait for nothing but arithmetic. out[0] tells how many a work item does in one turn. */
#define PASTE(a, b) a##b
#define VECTOR(type, lanes) PASTE(type, lanes)
#define CHAINS 8

#if NVIDIA
int dp4a(int a, int b, int sum) {
    __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}
#define add_dot dp4a
#elif defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
#define add_dot(a, b, sum) (sum + dot_4x8packed_ss_int(as_uint(a), as_uint(b)))
#elif defined(cl_arm_integer_dot_product_int8)
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#define add_dot(a, b, sum) (sum + arm_dot(as_char4(a), as_char4(b)))
#endif

#if !INTEGERS
typedef VECTOR(float, LANES) number;
#define PRODUCTS LANES
#define next(x, k) (x * k + k)
#elif defined(add_dot)
typedef int number;
#define PRODUCTS 4
#define next(x, k) add_dot(x, k, x)
#else
typedef VECTOR(uint, LANES) number;
#define PRODUCTS LANES
#define next(x, k) (x * k + k)
#endif

__kernel void run(__global int *out, int turns) {
    __global number *results = (__global number *)out + 1 + get_global_id(0);
    number k = *results, chains[CHAINS], total = 0;
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
        chains[c] = k + (number)c;
    for (int turn = 0; turn < turns; turn++)
#pragma unroll
        for (int c = 0; c < CHAINS; c++)
            chains[c] = next(chains[c], k);
#pragma unroll
    for (int c = 0; c < CHAINS; c++)
        total += chains[c];
    *results = total * k;
    *out = CHAINS * PRODUCTS;
}
