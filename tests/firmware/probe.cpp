// Lets Python call the parts of the core that no serial message reaches on their own.
#include <string.h>

#include <vector>

#include "arithmetic.h"
#include "framing.h"
#include "quadrature.h"
#include "reader.h"
#include "writer.h"

namespace {

using namespace looprig;

enum Type { kBool, kUint8, kUint16, kUint32, kInt32, kArraySize, kList };

template <class T>
int read_one(Reader& reader, int64_t* values) {
  T value;
  reader.field(value);
  values[0] = value;
  return 1;
}

int read_as(int type, Reader& reader, int64_t* values) {
  switch (type) {
    case kBool: return read_one<bool>(reader, values);
    case kUint8: return read_one<uint8_t>(reader, values);
    case kUint16: return read_one<uint16_t>(reader, values);
    case kUint32: return read_one<uint32_t>(reader, values);
    case kInt32: return read_one<int32_t>(reader, values);
    default: break;
  }
  List<int32_t, 32> list = {};
  reader.field(list);
  for (uint8_t i = 0; i < list.size; ++i) values[i] = list.items[i];
  return list.size;
}

}  // namespace

extern "C" {

// How many values it read, or -1. The copy has no spare byte, so ASan sees any read past it.
int probe_read(int type, const uint8_t* data, int size, int64_t* values) {
  const std::vector<uint8_t> exact(data, data + size);
  Reader reader(exact.data(), static_cast<uint8_t>(size));
  const int count = read_as(type, reader, values);
  return reader.finished() ? count : -1;
}

int probe_write(int type, int64_t value, uint8_t* buffer) {
  Writer writer(buffer);
  if (type == kBool) writer.field(value != 0);
  if (type == kUint8) writer.field(static_cast<uint8_t>(value));
  if (type == kUint16) writer.field(static_cast<uint16_t>(value));
  if (type == kUint32) writer.field(static_cast<uint32_t>(value));
  if (type == kInt32) writer.field(static_cast<int32_t>(value));
  if (type == kArraySize) writer.array(static_cast<uint8_t>(value));
  return static_cast<int>(writer.end() - buffer);
}

int probe_seal(const uint8_t* payload, int size, uint8_t* sealed) {
  std::vector<uint8_t> frame(size + 4);
  memcpy(frame.data() + 1, payload, size);
  const int length = seal_frame(frame.data(), frame.data() + 1 + size) - frame.data();
  memcpy(sealed, frame.data(), length);
  return length;
}

// Writes each good payload after its size, and a size of 0 for each damaged frame.
int probe_receive(const uint8_t* data, int size, uint8_t* found) {
  FrameReceiver receiver;
  uint8_t* next = found;
  for (const uint8_t* end = data + size; data != end;) {
    if (receiver.feed(data, end) == FrameReceiver::Status::kIncomplete) continue;
    *next++ = receiver.payload_size();
    memcpy(next, receiver.payload(), receiver.payload_size());
    next += receiver.payload_size();
  }
  return static_cast<int>(next - found);
}

// Each level holds A in bit 0 and B in bit 1. Returns the count, plus 256 for each loss reported.
int probe_quadrature(const uint8_t* levels, int size) {
  Quadrature encoder;
  encoder.start(levels[0] & 1, levels[0] & 2);
  for (int i = 1; i < size; ++i) encoder.update(levels[i] & 1, levels[i] & 2);
  const int first = encoder.take_lost();
  return encoder.count() % 256 + 256 * (first + encoder.take_lost());
}

uint32_t probe_count_up(uint32_t counter) {
  count_up(counter);
  return counter;
}
}
