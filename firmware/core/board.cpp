#include "board.h"

#include "writer.h"

namespace looprig {
namespace {

uint8_t read_tag(Reader& reader, uint8_t& fields) {
  fields = static_cast<uint8_t>(reader.array_size() - 1);
  uint8_t tag;
  reader.field(tag);
  return tag;
}

template <class Message>
bool decode(Reader& reader, uint8_t fields, Message& message) {
  message.visit(reader);
  return fields == Message::kFields && reader.finished();
}

}  // namespace

template <class Message>
void Board::send(Message& message) {
  static_assert(Message::kFields < msgpack::kLongestFixArray, "one byte is counted for the size");
  Sizer sizer = {kFramingBytes + 2};
  message.visit(sizer);
  uint8_t* frame = port_.reserve(sizer.bytes);
  if (!frame) return;
  Writer writer(frame + 1);
  writer.array(Message::kFields + 1);
  writer.field(Message::kTag);
  message.token = token_;
  message.visit(writer);
  port_.send(seal_frame(frame, writer.end()));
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
  if (uint8_t* separator = port_.reserve(1)) {
    *separator = 0;
    port_.send(separator + 1);
  }
  Welcome welcome = {
      0, kProtocolVersion, port_.model(), kMaxSensors, kMaxActuators, rig_.checksum(), rig_.mode()};
  send(welcome);
}

const uint8_t* Board::receive(const uint8_t* next, const uint8_t* end) {
  const FrameReceiver::Status status = receiver_.feed(next, end);
  if (status == FrameReceiver::Status::kIncomplete) return next;
  const bool whole = status == FrameReceiver::Status::kComplete;
  if (!(whole && (take_answer() || take_request()))) ++damaged_frames_;
  if (rig_.mode() != reported_mode_) report_mode();
  return next;
}

void Board::step() {
  const bool tick_ended = rig_.step();
  // At the fastest rates the link has no room for an event beside every sample.
  const bool remind = tick_ended && rig_.mode() == Mode::kFault &&
                      (rig_.steps_per_tick() > 1 || rig_.tick() % 8 == 0);
  if (rig_.mode() != reported_mode_ || remind) report_mode();
  if (tick_ended) report_tick();
}

void Board::report_tick() {
  Sample sample;
  rig_.take_sample(sample);
  sample.damaged = damaged_frames_;
  send(sample);
}

bool Board::take_answer() {
  Reader reader(receiver_.payload(), receiver_.payload_size());
  uint8_t fields;
  const uint8_t tag = read_tag(reader, fields);
  if (tag == Command::kTag) return answer<Command>(reader, fields);
  return tag == Follow::kTag && answer<Follow>(reader, fields);
}

bool Board::take_request() {
  Reader reader(receiver_.payload(), receiver_.payload_size());
  uint8_t fields;
  const uint8_t tag = read_tag(reader, fields);
  switch (tag) {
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
