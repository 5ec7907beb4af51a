// The part of msgpack that the protocol uses: integers of up to 32 bits, booleans and arrays.
#pragma once

#include "list.h"

namespace looprig {
namespace msgpack {

// Each value's first byte.
constexpr uint8_t kLargestFixInt = 0x7F;
constexpr uint8_t kFixArray = 0x90;
constexpr uint8_t kFalse = 0xC2;
constexpr uint8_t kTrue = 0xC3;
constexpr uint8_t kUint8 = 0xCC;
constexpr uint8_t kUint16 = 0xCD;
constexpr uint8_t kUint32 = 0xCE;
constexpr uint8_t kInt8 = 0xD0;
constexpr uint8_t kInt16 = 0xD1;
constexpr uint8_t kInt32 = 0xD2;
constexpr uint8_t kInt64 = 0xD3;
constexpr uint8_t kArray16 = 0xDC;
constexpr uint8_t kArray32 = 0xDD;
constexpr uint8_t kNegativeFixInt = 0xE0;

constexpr uint8_t kLongestFixArray = 0x0F;

}  // namespace msgpack
}  // namespace looprig
