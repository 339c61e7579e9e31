// What every kernel starts with: tensors of any type, and quick division.
//
// Launch (launch.hpp) puts macros ahead of a kernel's source. A tensor `x` has
//   x_STORED  the type of an element in memory,
//   x_VALUE   the type to compute in, which is float for 16-bit floats and for quantised numbers,
//   x_CODE    how one becomes the other.
// Sizes are arguments and never macros, so that one program serves all shapes. Indices fit an int.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b
#define GROUP_OF(size) __attribute__((reqd_work_group_size(size, 1, 1)))

// A tensor as a parameter. Its place is its offset in units of 16 bytes, its row stride, its scale and its zero point.
#define INPUT(x) global const uchar* restrict x##_memory, int4 x##_place
#define OUTPUT(x) global uchar* restrict x##_memory, int4 x##_place
#define PASS(x) x##_memory, x##_place
#define ELEMENTS(x) ((global x##_STORED*)(x##_memory + 16 * (size_t)(uint)x##_place.s0))
#define STRIDE(x) x##_place.s1
#define SCALE(x) as_float(x##_place.s2)
#define ZERO_POINT(x) x##_place.s3

// From x_STORED to x_VALUE, and back.
#define DECODE(x, stored) JOIN(DECODE_, x##_CODE)(x, stored)
#define ENCODE(x, value) JOIN(ENCODE_, x##_CODE)(x, value)

#define DECODE_PLAIN(x, stored) (stored)
#define DECODE_BOOL(x, stored) ((stored) != 0)
#define DECODE_HALF(x, stored) from_half(stored)
#define DECODE_BFLOAT(x, stored) as_float((uint)(stored) << 16)
#define DECODE_TIES_EVEN(x, stored) ((float)((int)(stored) - ZERO_POINT(x)) * SCALE(x))
#define DECODE_TIES_AWAY DECODE_TIES_EVEN

#define ENCODE_PLAIN(x, value) ((x##_STORED)(value))
#define ENCODE_BOOL(x, value) ((uchar)((value) != 0))
#define ENCODE_HALF(x, value) to_half(value)
#define ENCODE_BFLOAT(x, value) to_bfloat(value)
#define ENCODE_TIES_EVEN(x, value) FROM_STEPS(x, rint(quotient(value, SCALE(x))))
#define ENCODE_TIES_AWAY(x, value) FROM_STEPS(x, round(quotient(value, SCALE(x))))

// A whole float of steps from the zero point as a quantised element, saturated. NaN gives the lowest.
#define FROM_STEPS(x, steps) SATURATED(x##_STORED, (int)fmin(fmax(steps, -0x1p20f), 0x1p20f) + ZERO_POINT(x))
#define SATURATED(type, value) JOIN(JOIN(convert_, type), _sat)(value)

INLINE float from_half(ushort bits) { return vload_half(0, (const half*)&bits); }

INLINE ushort to_half(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}

INLINE ushort to_bfloat(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? (bits >> 16) | 0x40 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

// OpenCL's own division may be 2.5 units off, which would move ties. The inverse of a huge b is subnormal, and a
// device may flush those to zero.
INLINE float quotient(float a, float b) {
  const float inverse = 1.0f / b;
  const float first = a * inverse;
  const float better = fma(fma(-first, b, a), inverse, first);
  return isfinite(better) && fabs(b) < 0x1p126f ? better : a / b;
}

// NaN passes through. Where lo > hi, all gives hi.
INLINE float clamped(float value, float lo, float hi) {
  const float raised = value < lo ? lo : value;
  return raised > hi ? hi : raised;
}

#define VECTOR(type, lanes) JOIN(VECTOR_, lanes)(type)
#define VECTOR_1(type) type
#define VECTOR_2(type) JOIN(type, 2)
#define VECTOR_4(type) JOIN(type, 4)
#define VECTOR_8(type) JOIN(type, 8)
#define VECTOR_16(type) JOIN(type, 16)

// These move `lanes` elements, as stored, between a tensor and a private array. `index` is a multiple of `lanes`.
// Tensors are aligned to 16 bytes, so a wider vector goes element by element.
#define READ(x, lanes, index, array)                                                                         \
  do {                                                                                                       \
    global const x##_STORED* from_ = ELEMENTS(x) + (index);                                                  \
    union {                                                                                                  \
      VECTOR(x##_STORED, lanes) all;                                                                         \
      x##_STORED each[lanes];                                                                                \
    } bits_;                                                                                                 \
    if (sizeof(bits_) <= 16) bits_.all = *(global const VECTOR(x##_STORED, lanes)*)from_;                    \
    UNROLL for (int i_ = 0; i_ < lanes; ++i_)(array)[i_] = sizeof(bits_) <= 16 ? bits_.each[i_] : from_[i_]; \
  } while (0)

#define WRITE(x, lanes, index, array)                                       \
  do {                                                                      \
    global x##_STORED* to_ = ELEMENTS(x) + (index);                         \
    union {                                                                 \
      VECTOR(x##_STORED, lanes) all;                                        \
      x##_STORED each[lanes];                                               \
    } bits_;                                                                \
    UNROLL for (int i_ = 0; i_ < lanes; ++i_) bits_.each[i_] = (array)[i_]; \
    if (sizeof(bits_) <= 16) {                                              \
      *(global VECTOR(x##_STORED, lanes)*)to_ = bits_.all;                  \
    } else {                                                                \
      UNROLL for (int i_ = 0; i_ < lanes; ++i_) to_[i_] = bits_.each[i_];   \
    }                                                                       \
  } while (0)

// As READ, but decoded into an array of x_VALUE.
#define LOAD(x, lanes, index, array)                                               \
  do {                                                                             \
    x##_STORED stored_[lanes];                                                     \
    READ(x, lanes, index, stored_);                                                \
    UNROLL for (int j_ = 0; j_ < lanes; ++j_)(array)[j_] = DECODE(x, stored_[j_]); \
  } while (0)
#define LOAD_ONE(x, index) DECODE(x, ELEMENTS(x)[index])

// A positive number, with the factor and the shift that divide by it. From Launch::divisor.
typedef int4 Divisor;
#define SIZE(divisor) (divisor).s0

// For a number from 0.
INLINE int divide(int number, Divisor by) { return (int)(mul_hi((uint)number << 1, (uint)by.s1) >> by.s2); }

// Returns the remainder, and leaves the quotient in `number`.
INLINE int split_off(int* number, Divisor by) {
  const int whole = *number;
  *number = divide(whole, by);
  return whole - *number * SIZE(by);
}

// The parameters that Launch::watch adds. After FAULT, the run ends in an error.
#define WATCH global int *fault, int fault_number
#define FAULT atomic_max(fault, fault_number)
