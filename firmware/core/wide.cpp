#include "wide.h"

namespace looprig {

#ifdef __AVR__

// Long multiplication, by columns. A column is summed in three registers, of which the lowest is
// stored and the other two carry over.
#define TERM(i, j, p, q, r) \
  "mul %" #i "[a], %" #j "[b]\n add %[" #p "], r0\n adc %[" #q "], r1\n adc %[" #r "], %[zero]\n"
#define STORE(p, q, r)                                                \
  "ld r0, Z\n add %[" #p "], r0\n adc %[" #q "], %[zero]\n adc %[" #r \
  "], %[zero]\n st Z+, "                                              \
  "%[" #p "]\n clr %[" #p "]\n"

void Wide::add_product(int32_t a, int32_t b) {
  // A negative factor, read as unsigned, is too large by 2^32.
  if (a < 0) high -= b;
  if (b < 0) high -= a;
  Wide* next = this;
  uint8_t u, v, w, zero;
  // clang-format off
  asm volatile(
      "clr %[u]\n clr %[v]\n clr %[w]\n clr %[zero]\n"
      TERM(A, A, u, v, w) STORE(u, v, w)
      TERM(A, B, v, w, u) TERM(B, A, v, w, u) STORE(v, w, u)
      TERM(A, C, w, u, v) TERM(B, B, w, u, v) TERM(C, A, w, u, v) STORE(w, u, v)
      TERM(A, D, u, v, w) TERM(B, C, u, v, w) TERM(C, B, u, v, w) TERM(D, A, u, v, w) STORE(u, v, w)
      TERM(B, D, v, w, u) TERM(C, C, v, w, u) TERM(D, B, v, w, u) STORE(v, w, u)
      TERM(C, D, w, u, v) TERM(D, C, w, u, v) STORE(w, u, v)
      TERM(D, D, u, v, w) STORE(u, v, w)
      "ld r0, Z\n add r0, %[v]\n st Z, r0\n clr __zero_reg__"
      : "+z"(next), [u] "=&r"(u), [v] "=&r"(v), [w] "=&r"(w), [zero] "=&r"(zero)
      : [a] "r"(a), [b] "r"(b)
      : "memory");
  // clang-format on
}

#else

void Wide::add_product(int32_t a, int32_t b) {
  const uint64_t sum = (uint64_t{high} << 32 | low) + static_cast<uint64_t>(int64_t{a} * b);
  low = static_cast<uint32_t>(sum);
  high = static_cast<uint32_t>(sum >> 32);
}

#endif

}  // namespace looprig
