// Commands that wait for their tick. Each is handed out once, at that tick or never.
#pragma once

#include "messages.h"

namespace looprig {

class CommandQueue {
 public:
  // False if so many commands of that width do not fit.
  bool configure(uint8_t delay_ticks, uint8_t actuators);
  void clear();
  // `tick` must be 1 to delay_ticks ahead of the last one taken.
  void put(uint32_t tick, const uint16_t* duties);
  // Call at every tick. Null where no command came.
  const uint16_t* take(uint32_t tick);

 private:
  uint8_t slot_of(uint32_t tick) const { return static_cast<uint8_t>(tick) & slot_mask_; }

  // The slots are a power of two, so that they stay aligned when the tick wraps.
  uint8_t slot_mask_ = 0;
  uint8_t actuators_ = 0;
  bool waiting_[kMaxDelayTicks + 1] = {};
  uint16_t duties_[kMaxQueuedDuties] = {};
};

}  // namespace looprig
