// Straight segments from a converter's reading to a sensor's counts, as a thermistor needs.
#pragma once

#include "messages.h"

namespace looprig {

class CurveTable {
 public:
  // False for a point beyond the table.
  bool configure(const ConfigurePoint& point);
  // Follows the `points`, at least one, from `first`. Beyond its ends a curve is flat.
  LOOPRIG_APART uint16_t convert(uint8_t first, uint8_t points, uint16_t reading) const;

 private:
  struct Point {
    uint16_t reading;
    uint16_t counts;
  };

  Point points_[kMaxCurvePoints] = {};
};

}  // namespace looprig
