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
  void receive(uint8_t byte);
  void step();
  const Rig& rig() const { return rig_; }

 private:
  bool dispatch(Reader& reader);
  bool greet(Reader& reader, uint8_t fields);
  template <class Message>
  bool request(Reader& reader, uint8_t fields);
  template <class Message>
  bool answer(Reader& reader, uint8_t fields);
  template <class Message>
  void send(Message& message);
  void acknowledge();
  void report_mode();

  Port& port_;
  Rig rig_;
  FrameReceiver receiver_;
  uint16_t token_ = 0;
  uint8_t sequence_ = 0;
  Result result_ = Result::kDone;
  Mode reported_mode_ = Mode::kSafe;
  uint8_t damaged_frames_ = 0;
};

}  // namespace looprig
