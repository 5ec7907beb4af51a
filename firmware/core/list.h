// How many channels this build holds, and a list of fixed capacity for their values.
#pragma once

#include <stdint.h>

#ifndef LOOPRIG_MAX_SENSORS
#define LOOPRIG_MAX_SENSORS 8
#endif
#ifndef LOOPRIG_MAX_ACTUATORS
#define LOOPRIG_MAX_ACTUATORS 8
#endif
#ifndef LOOPRIG_MAX_CURVE_POINTS
#define LOOPRIG_MAX_CURVE_POINTS 128
#endif
#ifndef LOOPRIG_MAX_QUEUED_DUTIES
#define LOOPRIG_MAX_QUEUED_DUTIES 256
#endif

// For the few short functions that run for every byte. A build for size would call them.
#define LOOPRIG_INLINE inline __attribute__((always_inline))
// For long ones. Merged into one, they would need a frame beyond an AVR's short offsets.
#define LOOPRIG_APART __attribute__((noinline))
// For one that runs at every tick: it gets its own copy of all that it calls, but what is apart.
#define LOOPRIG_FLAT __attribute__((noinline, flatten))

namespace looprig {

constexpr uint8_t kMaxSensors = LOOPRIG_MAX_SENSORS;
constexpr uint8_t kMaxActuators = LOOPRIG_MAX_ACTUATORS;
constexpr uint8_t kMaxCurvePoints = LOOPRIG_MAX_CURVE_POINTS;
constexpr uint16_t kMaxQueuedDuties = LOOPRIG_MAX_QUEUED_DUTIES;

template <class T, uint8_t kCapacity>
struct List {
  uint8_t size;
  T items[kCapacity];
};

// For range-based loops. An AVR walks a pointer much faster than it multiplies an index.
template <class T>
struct Span {
  LOOPRIG_INLINE T* begin() const { return first; }
  LOOPRIG_INLINE T* end() const { return beyond; }

  T* first;
  T* beyond;
};

}  // namespace looprig
