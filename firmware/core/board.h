// The whole firmware but the chip: bytes in, frames out, and the rig between them.
#pragma once

#include "framing.h"
#include "msgpack.h"
#include "rig.h"

namespace looprig {

// Call every method from one context, never from an interrupt that can cut into another.
class Board {
 public:
  explicit Board(Port& port, uint32_t first_tick = 0) : port_(port), rig_(port, first_tick) {}

  // Tells a host that is still connected that the board has restarted.
  void announce();
  // Stops after one frame, so that no step waits for more. Returns the first byte that is left.
  LOOPRIG_APART const uint8_t* receive(const uint8_t* next, const uint8_t* end);
  LOOPRIG_APART void step();
  const Rig& rig() const { return rig_; }

 private:
  bool dispatch(Reader& reader);
  bool greet(Reader& reader, uint8_t fields);
  template <class Message>
  LOOPRIG_APART bool request(Reader& reader, uint8_t fields);
  template <class Message>
  LOOPRIG_APART bool answer(Reader& reader, uint8_t fields);
  template <class Message>
  LOOPRIG_APART void send(Message& message);
  void acknowledge();
  void report_mode();

  Port& port_;
  uint16_t token_ = 0;
  uint8_t sequence_ = 0;
  Result result_ = Result::kDone;
  Mode reported_mode_ = Mode::kSafe;
  uint8_t damaged_frames_ = 0;
  FrameReceiver receiver_;
  Rig rig_;
};

}  // namespace looprig
