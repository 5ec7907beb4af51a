#include "command_queue.h"

#include <string.h>

namespace looprig {

bool CommandQueue::configure(uint8_t delay_ticks, uint8_t actuators) {
  uint16_t slots = 1;
  while (slots < delay_ticks) slots *= 2;
  if (delay_ticks > kMaxDelayTicks || slots * actuators > kMaxQueuedDuties) return false;
  slot_mask_ = static_cast<uint8_t>(slots - 1);
  actuators_ = actuators;
  return true;
}

void CommandQueue::clear() { memset(waiting_, 0, sizeof waiting_); }

void CommandQueue::put(uint32_t tick, const uint16_t* duties) {
  const uint8_t slot = slot_of(tick);
  memcpy(duties_ + slot * actuators_, duties, actuators_ * sizeof *duties);
  waiting_[slot] = true;
}

const uint16_t* CommandQueue::take(uint32_t tick) {
  const uint8_t slot = slot_of(tick);
  if (!waiting_[slot]) return nullptr;
  waiting_[slot] = false;
  return duties_ + slot * actuators_;
}

}  // namespace looprig
