// Commands that wait for their tick. Each is handed out once, at that tick or never.
#pragma once

#include "messages.h"

namespace looprig {

class CommandQueue {
 public:
  // False if so many commands of that width do not fit.
  bool configure(uint8_t delay_ticks, uint8_t actuators);
  void clear();
  // `tick` must be 1 to delay_ticks ahead of the last one that was due.
  void put(uint32_t tick, const uint16_t* duties);
  // Null where no command came. Call it at every tick, and drop() a command once it is used.
  const uint16_t* due(uint32_t tick) { return *slot_of(tick) == kEmpty ? nullptr : slot_of(tick); }
  void drop(uint32_t tick) { *slot_of(tick) = kEmpty; }

 private:
  LOOPRIG_INLINE uint16_t* slot_of(uint32_t tick) {
    return duties_ + static_cast<uint8_t>((static_cast<uint8_t>(tick) & slot_mask_) * actuators_);
  }

  // The slots are a power of two, so that they stay aligned when the tick wraps.
  uint8_t slot_mask_ = 0;
  uint8_t actuators_ = 0;
  // A slot is empty while its first duty is kEmpty, which is more than any actuator takes.
  static constexpr uint16_t kEmpty = 0xFFFF;
  uint16_t duties_[kMaxQueuedDuties] = {};
};

}  // namespace looprig
