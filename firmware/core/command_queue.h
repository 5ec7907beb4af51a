// Commands that wait for their tick. Each is handed out once, at that tick or never.
#pragma once

#include "messages.h"

namespace looprig {

class CommandQueue {
 public:
  void clear();
  // `tick` must be 1 to kMaxDelayTicks ahead of the last one taken.
  void put(uint32_t tick, const uint16_t* duties, uint8_t count);
  // Call at every tick. Null where no command came.
  const uint16_t* take(uint32_t tick);

 private:
  static constexpr uint8_t kSlots = kMaxDelayTicks + 1;
  static_assert((kSlots & (kSlots - 1)) == 0, "slots must stay aligned when the tick wraps");

  bool waiting_[kSlots] = {};
  uint16_t duties_[kSlots][kMaxActuators] = {};
};

}  // namespace looprig
