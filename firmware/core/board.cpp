#include "board.h"

namespace looprig {
namespace {

// A sample is the longest message: 19 bytes and its channels, with 4 more for the frame.
constexpr uint8_t kLongestSentFrame = 23 + 5 * kMaxSensors + 3 * kMaxActuators;
static_assert(kLongestSentFrame <= kMaxFrameBytes, "too many channels for one frame");

template <class Message>
bool decode(Reader& reader, uint8_t fields, Message& message) {
  message.visit(reader);
  return fields == Message::kFields && reader.finished();
}

}  // namespace

template <class Message>
void Board::send(Message& message) {
  uint8_t frame[kLongestSentFrame];
  Writer writer(frame + 1);
  writer.array(Message::kFields + 1);
  writer.field(Message::kTag);
  message.token = token_;
  message.visit(writer);
  port_.send(frame, seal_frame(frame, static_cast<uint8_t>(writer.end() - frame - 1)));
}

template <class Message>
bool Board::request(Reader& reader, uint8_t fields) {
  Message message;
  if (!decode(reader, fields, message)) return false;
  const bool current = token_ != 0 && message.token == token_;
  // A repeat means that the Ack was lost. Stop is harmless from anyone, any number of times.
  if (Message::kTag == Stop::kTag || (current && message.sequence != sequence_)) {
    const Result result = rig_.handle(message);
    if (current) result_ = result;
  }
  if (current) {
    sequence_ = message.sequence;
    acknowledge();
  }
  return true;
}

template <class Message>
bool Board::answer(Reader& reader, uint8_t fields) {
  Message message;
  if (!decode(reader, fields, message)) return false;
  if (token_ != 0 && message.token == token_) rig_.handle(message);
  return true;
}

void Board::announce() {
  // The lone zero ends whatever half frame the host holds from before.
  const uint8_t separator = 0;
  port_.send(&separator, 1);
  Welcome welcome = {
      0, kProtocolVersion, port_.model(), kMaxSensors, kMaxActuators, rig_.checksum(), rig_.mode()};
  send(welcome);
}

const uint8_t* Board::receive(const uint8_t* next, const uint8_t* end) {
  const FrameReceiver::Status status = receiver_.feed(next, end);
  if (status == FrameReceiver::Status::kIncomplete) return next;
  Reader reader(receiver_.payload(), receiver_.payload_size());
  if (status == FrameReceiver::Status::kDamaged || !dispatch(reader)) ++damaged_frames_;
  if (rig_.mode() != reported_mode_) report_mode();
  return next;
}

void Board::step() {
  Sample sample;
  const bool tick_ended = rig_.step(sample);
  // At the fastest rates the link has no room for an event beside every sample.
  const bool remind = tick_ended && rig_.mode() == Mode::kFault &&
                      (rig_.steps_per_tick() > 1 || rig_.tick() % 8 == 0);
  if (rig_.mode() != reported_mode_ || remind) report_mode();
  if (!tick_ended) return;
  sample.damaged = damaged_frames_;
  send(sample);
}

bool Board::dispatch(Reader& reader) {
  const uint8_t fields = static_cast<uint8_t>(reader.array_size() - 1);
  uint8_t tag;
  reader.field(tag);
  switch (tag) {
    case Command::kTag: return answer<Command>(reader, fields);
    case Follow::kTag: return answer<Follow>(reader, fields);
    case Hello::kTag: return greet(reader, fields);
    case Configure::kTag: return request<Configure>(reader, fields);
    case ConfigurePoint::kTag: return request<ConfigurePoint>(reader, fields);
    case ConfigureSensor::kTag: return request<ConfigureSensor>(reader, fields);
    case ConfigureResponse::kTag: return request<ConfigureResponse>(reader, fields);
    case ConfigureActuator::kTag: return request<ConfigureActuator>(reader, fields);
    case ConfigureFallback::kTag: return request<ConfigureFallback>(reader, fields);
    case Start::kTag: return request<Start>(reader, fields);
    case Arm::kTag: return request<Arm>(reader, fields);
    case Stop::kTag: return request<Stop>(reader, fields);
    case Clear::kTag: return request<Clear>(reader, fields);
    case Trip::kTag: return request<Trip>(reader, fields);
    case Zero::kTag: return request<Zero>(reader, fields);
    case Release::kTag: return request<Release>(reader, fields);
    default: return tag == Advance::kTag;
  }
}

bool Board::greet(Reader& reader, uint8_t fields) {
  Hello hello = {};
  if (!decode(reader, fields, hello)) return false;
  if (hello.token != token_) {
    token_ = hello.token;
    sequence_ = 0;
    rig_.drop_commands();
  }
  announce();
  return true;
}

void Board::acknowledge() {
  Ack ack = {0, sequence_, result_, rig_.channel(), rig_.mode()};
  send(ack);
}

void Board::report_mode() {
  reported_mode_ = rig_.mode();
  Event event = {0, rig_.tick(), rig_.mode(), rig_.fault(), rig_.channel()};
  send(event);
}

}  // namespace looprig
