#include "command_queue.h"

namespace looprig {

static_assert(kMaxQueuedDuties <= 256, "one byte finds a slot");

bool CommandQueue::configure(uint8_t delay_ticks, uint8_t actuators) {
  uint16_t slots = 1;
  while (slots < delay_ticks) slots *= 2;
  if (delay_ticks > kMaxDelayTicks || slots * actuators > kMaxQueuedDuties) return false;
  slot_mask_ = static_cast<uint8_t>(slots - 1);
  actuators_ = actuators;
  clear();
  return true;
}

void CommandQueue::clear() {
  for (uint16_t& duty : duties_) duty = kEmpty;
}

void CommandQueue::put(uint32_t tick, const uint16_t* duties) {
  uint16_t* const slot = slot_of(tick);
  uint16_t* to = slot;
  for (uint8_t left = actuators_; left != 0; --left) *to++ = *duties++;
  if (*slot == kEmpty) *slot = kFullDuty;
}

}  // namespace looprig
