// The whole firmware but the chip: bytes in, frames out, and the rig between them.
#pragma once

#include "framing.h"
#include "reader.h"
#include "rig.h"

namespace looprig {

// Call every method from one context, never from an interrupt that can cut into another.
class Board {
 public:
  explicit Board(Port& port, uint32_t first_tick = 0) : port_(port), rig_(port, first_tick) {}

  // Tells a host that is still connected that the board has restarted.
  void announce();
  // Stops after one frame, so that no step waits for more. Returns the first byte that is left.
  const uint8_t* receive(const uint8_t* next, const uint8_t* end);
  void step();
  const Rig& rig() const { return rig_; }

 private:
  // False for a frame that is not of that kind.
  LOOPRIG_FLAT bool take_answer();
  LOOPRIG_APART bool take_request();
  bool greet(Reader& reader, uint8_t fields);
  template <class Message>
  LOOPRIG_APART bool request(Reader& reader, uint8_t fields);
  template <class Message>
  bool answer(Reader& reader, uint8_t fields);
  template <class Message>
  void send(Message& message);
  LOOPRIG_APART void acknowledge();
  LOOPRIG_APART void report_mode();
  LOOPRIG_FLAT void report_tick();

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
