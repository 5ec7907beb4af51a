#include "command_queue.h"

#include <string.h>

namespace looprig {

void CommandQueue::clear() { memset(waiting_, 0, sizeof waiting_); }

void CommandQueue::put(uint32_t tick, const uint16_t* duties, uint8_t count) {
  const uint8_t slot = tick % kSlots;
  memcpy(duties_[slot], duties, count * sizeof *duties);
  waiting_[slot] = true;
}

const uint16_t* CommandQueue::take(uint32_t tick) {
  const uint8_t slot = tick % kSlots;
  if (!waiting_[slot]) return nullptr;
  waiting_[slot] = false;
  return duties_[slot];
}

}  // namespace looprig
